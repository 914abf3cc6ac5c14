package tests

import (
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

func withoutUserGroup(text string) string {
	return strings.Replace(withMetrics(text), "[S0SUPERVISORS]", "[U0SUPER2]", 1)
}

func (srv *server) reload(wantLogged string) {
	srv.site.t.Helper()
	before := strings.Count(srv.log(), wantLogged)
	check(srv.site.t, srv.cmd.Process.Signal(syscall.SIGHUP))
	srv.site.eventually(wantLogged, func() bool { return strings.Count(srv.log(), wantLogged) > before })
}

func TestReload(t *testing.T) {
	opt := siteOptions{
		operations: supervised("long", "run: {command: [./long]}"),
		edit:       withMetrics,
		files:      map[string]string{"long": "#!/bin/sh\n./record long\nuntil [ -e go-on ]; do sleep 0.1; done"},
	}
	onBothTransports(t, opt.lenient(), func(_ *testing.T, s *site) {
		srv, long, open := s.running()[0], s.approved("long reason=1"), s.requester.ask(deletionOf("1"))
		s.eventually("the command to start", func() bool { return len(s.runs()) == 1 })
		for _, bad := range []func(string) string{withSettings("nonsense: 1"), nil} { // the second drops metrics_listen
			s.configure(bad)
			srv.reload("keeping the old one")
			srv.awaitReadiness(true)
		}

		s.configure(func(text string) string { return strings.Replace(withoutUserGroup(text), "Delete an", "Erase an", 1) })
		srv.reload("reloaded the configuration")
		s.bystander.sees("configuration changed", "adds @u0super2", "removes S0SUPERVISORS")
		srv.awaitReadiness(true)
		s.eventually("the old socket to close", func() bool { return s.sim.Connections() <= 1 })
		s.super1.pressRefused(s.super1.sees(open, "Waiting for approval"), "Approve", "supervisors")
		s.super2.approve(open)
		s.requester.hears(open, "Succeeded")
		s.write("go-on", "")
		s.requester.hears(long, "Succeeded")
		wantAbsent(s.t, printed(srv.log()), "stepping aside")
	})
}

func TestAReplicaWithTheOldFileStepsAside(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{mode: config.SocketMode, edit: withMetrics}.lenient())
	old := s.start()
	s.configure(withoutUserGroup)
	for _, bad := range []string{"SLACK_BOT_TOKEN=xoxb-wrong", "SLACK_APP_TOKEN=xapp-wrong"} {
		doomed := s.command("serve")
		doomed.Env = append(doomed.Env, bad)
		out, _ := doomed.CombinedOutput()
		wantText(t, printed(out), "was rejected")
		old.awaitReadiness(true)
	}
	newer := s.launch()
	newer.awaitReadiness(true)
	old.awaitReadiness(false)
	s.eventually("the old replica to leave its socket", func() bool { return s.sim.Connections() == 1 })
	s.eventually("the old replica to say so", func() bool { return strings.Contains(old.log(), "stepping aside") })

	s.configure(withMetrics) // the deploy is rolled back
	newer.reload("reloaded the configuration")
	old.awaitReadiness(true)
}
