package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

var lingering = siteOptions{
	operations: `
  linger:
    title: Linger
    requesters: ops
    approvals: 0
    run: {command: [./linger], timeout: 10m}
`,
	// The wait is in a grandchild, which ends with the test's folder at the latest.
	files: map[string]string{"linger": `#!/bin/sh
./record linger
sh -c 'echo $$ > waiter.pid; while [ -e linger ] && [ ! -e release ]; do sleep 0.05; done'
echo released
`},
}

// startLingering returns a request that is running, and the process that waits in it.
func (s *site) startLingering() (id string, pid int) {
	id = s.requester.ask(`linger reason="a long job"`)
	s.eventually("the command to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(s.dir, "waiter.pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return id, pid
}

func TestSIGTERMLetsARunningCommandFinish(t *testing.T) {
	onBothTransports(t, lingering, func(t *testing.T, s *site) {
		srv := s.servers[0]
		id, _ := s.startLingering()
		check(t, srv.cmd.Process.Signal(syscall.SIGTERM))
		s.eventually("the drain to begin", func() bool { return len(srv.records("stopping")) > 0 })

		s.write("release", "")
		s.eventually("the server to stop", func() bool { return !srv.alive() })
		if events := srv.eventsOf(id); !slices.Contains(events, "request.succeeded") {
			t.Errorf("the server stopped after only %v", events)
		}
		s.restart()
		s.requester.hears(id, "Succeeded", "released")
		s.bystander.sees(id, "Succeeded")
		s.wantRuns("linger")
	})
}

func TestSIGTERMKillsACommandThatOutlastsTheDrain(t *testing.T) {
	t.Parallel()
	s := newSite(t, lingering)
	srv := s.start("--drain=100ms")
	id, pid := s.startLingering()
	srv.stop()
	if events := srv.eventsOf(id); !slices.Contains(events, "request.unknown") {
		t.Errorf("the server stopped after only %v", events)
	}
	s.eventually("the command's whole group to die", func() bool {
		// Where nothing reaps orphans, it stays as a zombie.
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		process, err := os.FindProcess(pid)
		return err != nil || process.Signal(syscall.Signal(0)) != nil || strings.Contains(string(stat), ") Z ")
	})

	s.start()
	s.requester.hears(id, "interrupted and was killed")
	s.wantRuns("linger")
	s.cli("audit", "verify")
}
