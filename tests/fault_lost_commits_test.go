//go:build unix

package tests

import (
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// loseCommits promotes a standby that lags, and has people approve what the database has
// forgotten. It follows the verdict on the other stories, since 'admin void' ends every open
// request, and leaves the messages about them as they are.
func (d *drill) loseCommits() {
	d.sim.SetFaultRate(drillFaultRate)
	earlier := len(d.stories)

	// Each story pauses twice: while the standby is made, and while it is promoted.
	forgotten := func(name string, lostStep func(s *story, approval slacksim.View)) interruptedPlot {
		return interruptedPlot{plot{name: name, operation: "one", endings: []request.State{request.Unknown}}, func(s *story, pause func()) {
			s.ask()
			approval := s.challengeFor(s.approvers[0])
			pause()
			lostStep(s, approval)
			pause()
			s.giveCode(s.approvers[0], approval)
			s.follow(s.challenge, "a hold", func(now api.Status) bool { return now.Hold == request.CommitsLost || now.Ending != nil })
		}}
	}
	run := forgotten("run forgotten", func(s *story, approval slacksim.View) {
		s.giveCode(s.approvers[0], approval)
		s.outcome()
	})
	plots := []interruptedPlot{run}
	for _, r := range d.replicas { // only a server that has seen a lost commit can notice, so each makes one
		plots = append(plots, forgotten("denial forgotten", func(s *story, _ slacksim.View) {
			s.denyOnPage(s.approvers[1], s.openLink(s.approvers[1]), func() string { return r.url })
		}))
	}
	atOnce, afterRestarts := d.playToPause(plots...), d.playToPause(run)
	affected := d.stories[earlier:]

	standby := d.postgres.Standby(d.t)
	check(d.t, standby.Stop())
	d.tend(atOnce.resume(), nil)
	d.tend(afterRestarts.resume(), nil)
	d.promote(standby)
	if d.tend(atOnce.resume(), nil); d.t.Failed() {
		return
	}
	d.awaitAlarms(affected)

	// The new servers know of the loss only from the database.
	for _, r := range d.replicas {
		r.kill()
	}
	d.replaceKilled()
	d.tend(afterRestarts.resume(), nil)

	d.cli("admin", "void")
	d.tend(d.playExtra(plot{name: "approved after the loss", operation: "one", endings: []request.State{request.Succeeded}, play: (*story).approved}), nil)
	if d.sim.SetFaultRate(0); !d.t.Failed() {
		d.judgeLoss(affected)
	}
}

// awaitAlarms demands that the channel and each admin learn of every acknowledged denial that was lost.
func (d *drill) awaitAlarms(affected []*story) {
	for _, s := range affected {
		alarm := []string{"has lost its latest changes"}
		if s.did(stopAccepted) {
			alarm = append(alarm, s.id)
		}
		d.admin.sees(alarm...)
		d.admin.hears(alarm...)
		d.admin2.hears(alarm...)
	}
}

func (d *drill) judgeLoss(affected []*story) {
	all := d.gather()
	for _, s := range d.stories {
		c := all.about(s)
		c.want(len(happened(c.journal, commandStarted)) <= 1, "it started again after the loss")
		c.want(slices.Contains(s.plot.endings, c.state), "that is not how it should end")
		c.checkStops(nil)
		if slices.Contains(affected, s) {
			c.want(len(c.actors(audit.Approved)) == 1, "it does not have the one approval from after the loss")
			c.want(len(c.actors(audit.Denied, audit.Started)) == 0, "its denial or start was not lost, or it started after the loss")
		}
	}
}
