package tests

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAnExecutorWithAFullDiskIsNotHealthy(t *testing.T) {
	_, executor := sampleExecutor(t)
	executor.wantHealth(http.StatusOK, "ok")
	check(t, unix.Prlimit(executor.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 64 << 10, Max: 64 << 10}, nil))
	executor.wantHealth(http.StatusServiceUnavailable, "cannot be written")
}
