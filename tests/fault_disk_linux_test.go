package tests

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/countersign-bot/countersign/config"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	runSideBySide(t, map[string]func(*testing.T){"tmpfs": fillSmallDisk, "size_limit": limitFileSize})
}

func fillSmallDisk(t *testing.T) {
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		t.Skipf("cannot mount a disk to fill (%v); size_limit stands in", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(disk, unix.MNT_DETACH)) })
	o := beforeOutage(t, config.SocketMode, filepath.Join(disk, "countersign.db"))
	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	o.endure()
	check(t, os.Remove(filler))
	o.recover()
}

// limitFileSize leaves the server room for its own log, but none at the end of SQLite's.
func limitFileSize(t *testing.T) {
	o := beforeOutage(t, config.HTTPMode, "countersign.db")
	pid := o.server.cmd.Process.Pid
	wal, err := os.Stat(filepath.Join(o.dir, "countersign.db-wal"))
	check(t, err)
	var usual unix.Rlimit
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(wal.Size()), Max: usual.Max}, nil))
	o.endure()
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil))
	o.recover()
}
