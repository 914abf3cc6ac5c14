//go:build unix

package runner

import (
	"os/exec"
	"sync/atomic"
	"syscall"
)

var baseEnvironment = []string{"PATH"}

// A processGroup is a command and all that it starts.
type processGroup struct{ killed atomic.Bool }

// startGroup starts cmd so that the end of its context kills the whole group.
func startGroup(cmd *exec.Cmd) (*processGroup, error) {
	group := &processGroup{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		group.killed.Store(true)
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	return group, cmd.Start()
}

func (*processGroup) release() {}
