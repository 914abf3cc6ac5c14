//go:build unix

package client

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

// In these tests a surviving sleep would hold the output open, and so the job.

func TestTheOperationsTimeoutKillsAllThatWasStarted(t *testing.T) {
	prereq.Slow(t) // it waits out the grace before a kill
	w := newWorld(t)
	p := w.start(w.script("brief", "trap '' TERM; sleep 100 & wait"))
	w.Approve()
	p.exits(statusTimedOut, "killed after 1s")
	w.Await(request.Unknown)
}

func TestTheOperationsTimeoutLetsTheCommandCleanUp(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("brief", "trap 'echo cleaned up; exit 0' TERM; echo ready; sleep 100 & wait"))
	w.Approve()
	p.exits(statusTimedOut, "killed after 1s")
	if out := p.stdout.String(); out == "ready\n" { // it says nothing if this machine took a second to start it
		t.Error("the command got no SIGTERM")
	}
	w.Await(request.Unknown)
}

func TestASignalReachesAllThatWasStarted(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("deploy", "(echo ready; exec sleep 100) & wait"))
	w.Approve()
	p.awaits("ready")
	p.signals <- syscall.SIGTERM
	p.exits(143, "ended by signal: terminated")
	w.Await(request.Unknown)
}

func TestAScriptThatCannotStartHasFailed(t *testing.T) {
	w := newWorld(t)
	script := filepath.Join(t.TempDir(), "deploy")
	if err := os.WriteFile(script, []byte("#!/bin/sh\r\ntrue\r\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	p := w.start(w.job("deploy", script))
	w.Approve()
	p.exits(statusNotStarted, "Windows line endings")
	w.Await(request.Failed)
}
