//go:build unix

package tests

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

func TestUnreachableDatabase(t *testing.T) {
	t.Parallel()
	runSideBySide(t, map[string]func(*testing.T){
		"stopped": func(t *testing.T) {
			postgres := pgtest.Start(t)
			o := beforeOutage(t, config.HTTPMode, postgres.Database(t))
			check(t, postgres.Stop())
			o.endure()
			o.server.awaitReadiness(false)
			check(t, postgres.Restart())
			o.recover()
		},
		"hung": func(t *testing.T) {
			database, proxy := proxiedDatabase(t, pgtest.Start(t))
			o := beforeOutage(t, config.SocketMode, database)
			proxy.hang()
			o.endure()
			o.server.awaitReadiness(false)
			proxy.resume()
			o.recover()
		},
	})
}

const outageOperation = `
  lengthy: {title: A long job, requesters: ops, approvals: 0, run: {command: [./linger], timeout: 5m}}
`

// lingerScript runs until it is released, or the test has removed it.
const lingerScript = `#!/bin/sh
echo linger >> runs.log
while [ -e linger ] && [ ! -e released ]; do sleep 0.1; done
`

// An outage is a server that is about to lose its database, with three requests under way.
type outage struct {
	*site
	server                  *server
	running, held, awaiting string // super1 has the challenge of the last one open
}

func beforeOutage(t *testing.T, mode config.SlackMode, database string) *outage {
	s := newSite(t, siteOptions{mode: mode, database: database, edit: withMetrics, operations: outageOperation, files: map[string]string{"linger": lingerScript}})
	s.excused = []slacksim.Rule{slacksim.LateAck} // see refuses
	o := &outage{site: s, server: s.start()}
	o.running = o.ask("lengthy")
	s.eventually("the long job to start", func() bool { return len(s.runs()) == 1 })
	o.held, o.awaiting = o.ask("account_deletion account_id=1"), o.ask("account_deletion account_id=2")
	o.openApproval(s.super1, o.awaiting)

	// Nothing starts while Slack cannot confirm people, which keeps this one for the outage.
	o.openApproval(s.super2, o.held)
	s.sim.SetOutage(true)
	time.Sleep(5 * time.Second) // until the answers so far are too old for a start
	o.answer(s.super2)
	s.eventually("the start to be held", func() bool { return strings.Contains(o.server.log(), "request.held") })
	return o
}

// These steps are tried again, since a starved database looks like a lost one.

func (o *outage) ask(command string) (id string) {
	o.openChallenge(o.requester, func() (slacksim.Ack, error) {
		return o.requester.Command(o.ctx(), approvals, command+" reason=outage")
	})
	return o.answer(o.requester)
}

func (o *outage) openApproval(p *person, id string) {
	o.openChallenge(p, func() (slacksim.Ack, error) { return p.Click(o.ctx(), p.sees(id, saysWaitingForApproval), "Approve") })
}

func (o *outage) openChallenge(p *person, act func() (slacksim.Ack, error)) {
	o.eventually("a challenge", func() bool {
		_, _ = act() // only the modal counts
		ctx, cancel := context.WithTimeout(o.ctx(), 3*time.Second)
		defer cancel()
		_, err := p.WaitModal(ctx, "cs1.")
		return err == nil
	})
}

// answer leaves it to later steps to notice a code that was refused permanently.
func (o *outage) answer(p *person) (id string) {
	code, payload := p.challenge()
	o.eventually("an answer to the code", func() bool {
		ack, err := p.Submit(o.ctx(), slacksim.Form{"Code": code})
		return err == nil && ack.Errors == nil
	})
	return payload.Request
}

// endure checks what people are told, and that nothing runs, once the database has gone.
func (o *outage) endure() {
	const heldFor = 5 * time.Second
	due := time.After(heldFor + time.Second)
	o.sim.SetOutage(false)
	o.write("released", "")
	o.refuses(func() (slacksim.Ack, error) {
		return o.requester.Command(o.ctx(), approvals, "account_deletion account_id=3 reason=outage")
	})
	code, _ := o.super1.challenge()
	o.refuses(func() (slacksim.Ack, error) { return o.super1.Submit(o.ctx(), slacksim.Form{"Code": code}) })
	<-due
	o.eventually("the server to try its work", func() bool {
		log := o.server.log()
		return strings.Contains(log, "cannot record a result") && (strings.Contains(log, "cannot look for due work") || strings.Contains(log, "cannot move a request on"))
	})
	o.wantRuns("linger")
}

// refuses wants a clear refusal within Slack's three seconds. A busy machine
// can make one try late, but a bot that waits for its database makes all late.
func (o *outage) refuses(act func() (slacksim.Ack, error)) {
	o.t.Helper()
	o.eventually("an answer in time", func() bool {
		ack, err := act()
		if err != nil || strings.Contains(ack.String(), "Slack did not confirm") {
			return false
		}
		wantText(o.t, ack, "cannot use its database right now")
		return true
	})
}

// recover checks that the same process finishes all three requests.
func (o *outage) recover() {
	o.server.awaitReadiness(true)
	o.requester.hears(o.running, "Succeeded")
	o.bystander.sees(o.held, "Succeeded")
	o.bystander.sees(o.awaiting, "0 of 1")
	o.wantRuns("linger", "delete 1")
	o.answer(o.super1)
	o.bystander.sees(o.awaiting, "Succeeded")
	o.wantRuns("linger", "delete 1", "delete 2")
	o.cli("audit", "verify")
}

func TestAVetoWindowDoesNotRunWhileTheDatabaseHangs(t *testing.T) {
	t.Parallel()
	const window = 10 * time.Second
	database, proxy := proxiedDatabase(t, pgtest.Start(t))
	s := newSite(t, siteOptions{
		mode: config.SocketMode, database: database, operations: supervised("slow", "delay: "+window.String()+", run: {command: [./record, slow]}"),
	})
	s.start()
	id := s.approved("slow reason=tidy")
	s.allSent()
	proxy.hang()
	time.Sleep(window)
	proxy.reset()

	s.requester.hears(id, "Succeeded")
	steps := s.logged(audit.Scheduled, audit.Started)
	prolonged, started := steps[len(steps)-2], steps[len(steps)-1]
	if !strings.Contains(prolonged.Detail, "outage") || started.Time.Sub(prolonged.Time) < window {
		t.Errorf("want a whole window after the outage, got %+v", steps)
	}
}
