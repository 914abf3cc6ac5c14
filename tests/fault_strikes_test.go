//go:build unix

package tests

import (
	"strings"
	"syscall"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

// A fault strikes from the test's own goroutine, and is over when it returns.
type fault struct {
	name   string
	strike func(*drill)
}

// otherFaults returns so many rounds of the faults that the site can have, beside kills.
func (d *drill) otherFaults(rounds int) (faults []fault) {
	for round := range rounds {
		spell := time.Second
		if round%6 == 1 {
			spell = 22 * time.Second // past a lock's limit, a message's lease and a run's time to report
		}
		faults = append(faults,
			fault{"dropped sockets", (*drill).dropSockets},
			fault{"reloads", (*drill).reload},
			fault{"redefinitions", (*drill).redefine},
			fault{"pauses", func(d *drill) { d.pause(spell) }},
			fault{"cuts from Slack", func(d *drill) { cutFor(spell, d.anyReplica().slack) }},
			fault{"freezes", (*drill).freeze},
			fault{"rolling changes", (*drill).roll},
			fault{"random kills of the executor", func(d *drill) { d.executor.kill() }},
		)
		if d.postgres != nil {
			faults = append(faults,
				fault{"database crashes", (*drill).crash},
				fault{"cuts from the database", func(d *drill) { cutFor(spell, d.anyReplica().database) }},
				fault{"failovers", (*drill).failOver},
				fault{"database restarts", func(d *drill) { check(d.t, d.postgres.Restart()) }},
			)
		}
	}
	return faults
}

func (d *drill) anyReplica() *replica { return d.replicas[d.random.IntN(len(d.replicas))] }

// kill kills a replica at random. It also has Slack fail once in each way, which chance alone may not do in a short drill.
func (d *drill) kill() {
	d.sim.Fail("chat.postMessage", slacksim.Applied, 1)
	d.sim.Fail("chat.update", slacksim.Applied, 1)
	d.sim.Fail("chat.update", slacksim.Lost, 1)
	d.sim.Fail(slacksim.AnyMethod, slacksim.RateLimited, 1)
	d.anyReplica().kill()
}

// dropSockets drops Slack's sockets again and again, until a server reconnects before anything kills it.
func (d *drill) dropSockets() {
	for reconnected := d.opt.mode != config.SocketMode; !reconnected; d.replaceKilled() {
		r := d.replicas[0]
		d.eventually("a connection to drop", func() bool { return !r.alive() || r.connections() > 0 })
		earlier := r.connections()
		d.sim.DropSockets()
		d.eventually("a new connection", func() bool { return !r.alive() || r.connections() > earlier })
		reconnected = r.connections() > earlier
	}
}

// connections counts the sockets that the server has opened.
func (srv *server) connections() int { return strings.Count(srv.log(), `"connected to Slack"`) }

// signal ignores the error, since a story may just have killed the server.
func (srv *server) signal(sig syscall.Signal) { _ = srv.cmd.Process.Signal(sig) }

func (d *drill) pause(spell time.Duration) {
	r := d.anyReplica()
	r.signal(syscall.SIGSTOP)
	time.Sleep(spell)
	r.signal(syscall.SIGCONT)
}

func cutFor(spell time.Duration, way *hangingProxy) {
	way.hang()
	time.Sleep(spell)
	way.reset()
}

func (d *drill) reload() {
	d.revise()
	for _, r := range d.replicas {
		reloads := func() int { return strings.Count(r.log(), "reloaded the configuration") }
		earlier := reloads()
		r.signal(syscall.SIGHUP)
		d.eventually("a reload", func() bool { return !r.alive() || reloads() > earlier })
	}
}

// redefine changes an operation as one of its requests is approved, and before another is.
func (d *drill) redefine() {
	edition := d.edition
	approve := func(s *story, pause func()) {
		s.edition = edition
		s.ask()
		view := s.challengeFor(s.approvers[0])
		pause()
		s.giveCode(s.approvers[0], view)
	}
	late := d.playToPause(interruptedPlot{plot{name: "voided", operation: "fickle", endings: []request.State{request.Cancelled}}, approve})
	racing := d.playToPause(interruptedPlot{plot{name: "approval races redefinition", operation: "fickle", endings: append(ran, request.Cancelled)}, approve})
	raced := racing.resume()
	d.edition++
	d.reload()
	d.replaceKilled()
	d.tend(late.resume(), nil)
	d.tend(raced, nil)
}

// roll starts each server's successor, and only then lets it drain.
func (d *drill) roll() {
	d.revise()
	for _, r := range d.replicas {
		old := r.server
		d.launchReplica(r)
		old.signal(syscall.SIGTERM)
	}
}

// freeze has a request approved while it lasts.
func (d *drill) freeze() {
	admin := &story{d: d, ctx: d.t.Context(), id: wholeSite, requester: d.admin}
	d.tend(d.playExtra(plot{name: "approved in a freeze", operation: "one", endings: ran, play: func(s *story) {
		s.ask()
		view := s.challengeFor(s.approvers[0])
		admin.freeze()
		s.giveCode(s.approvers[0], view)
	}}), nil)
	time.Sleep(time.Second) // time for a wrong start
	admin.note(freezeEnding, d.admin)
	d.cli("admin", "unfreeze")
}

func (d *drill) crash() {
	check(d.t, d.postgres.Crash())
	check(d.t, d.postgres.Restart())
}

// failOver loses the standby, has somebody cancel a request, and loses the primary.
// If the cancellation was acknowledged before the standby had it, it is gone.
func (d *drill) failOver() {
	standby := d.postgres.Standby(d.t)
	d.postgres.Synchronise(d.t)
	asked := d.playToPause(interruptedPlot{plot{name: "cancelled in a failover", operation: "one", endings: []request.State{request.Cancelled}}, func(s *story, pause func()) {
		s.ask()
		pause()
		s.cancel()
	}})
	check(d.t, standby.Stop())
	cancelled := asked.resume()
	time.Sleep(1500 * time.Millisecond)
	d.promote(standby)
	d.tend(cancelled, nil)
}

// promote crashes the primary, and puts a stopped standby in its place.
func (d *drill) promote(standby *pgtest.Server) {
	check(d.t, d.postgres.Crash())
	check(d.t, standby.Restart())
	check(d.t, standby.Promote())

	d.postgres, d.opt.database = standby, strings.Replace(d.opt.database, d.postgres.Addr(), standby.Addr(), 1)
	d.writeConfiguration()
	for _, r := range d.replicas {
		r.database.leadTo(standby.Addr())
	}
}
