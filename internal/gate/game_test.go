package gate_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// A game plays moves on two servers that share a database, and tells the model
// what people did and what the commands wrote.
type game struct {
	*model
	servers  [2]*world
	editions [2]int
	bearer   secret.Value[string]
	judged   int // lines of the journal
	keys     int // devices made
	cards    map[request.ID]request.State
	told     map[request.ID]bool
	posted   []*drawing
	checks   int // of the messages, once all was quiet
}

// edition changes what two operations run, and how many approvals one needs.
func edition(n int) func(*config.Config) {
	return func(cfg *config.Config) {
		for i := range cfg.Operations {
			op := &cfg.Operations[i]
			if !op.Run.Caller {
				op.Run.Command = []string{"/bin/sh", "step.sh", "run", strconv.Itoa(editionOf(op.Name, n)), "{id}"}
			}
			if op.Name == "pair" {
				op.Approvals = 2 - n
			}
		}
	}
}

func editionOf(op config.OperationName, n int) int {
	if op == "pair" || op == "grant" {
		return n
	}
	return 0
}

func newGame(t testing.TB) *game {
	w := buildWorld(t, edition(0))
	w.script("run", `[ "$2" != `+failing+` ]`)
	g := &game{
		model: &model{
			t: t, devices: map[gate.UserID][]gate.UserID{}, changes: map[request.ID]*change{}, wishes: map[request.ID]*wish{}, lastRun: map[gate.UserID]time.Time{},
			left: map[gate.UserID]bool{}, guests: map[gate.UserID]bool{}, suspended: map[gate.UserID]bool{},
		},
		servers: [2]*world{w, w.replica(0)},
		bearer:  must(w.host.CreateToken(ctx, "ci", []config.OperationName{"solo", "deploy"}, []gate.UserID{tokenHolder}, 0)),
		cards:   map[request.ID]request.State{}, told: map[request.ID]bool{},
	}
	for _, id := range enrolled {
		g.devices[id] = []gate.UserID{id}
	}
	return g
}

// spy hears of each entry that a transaction writes.
type spy struct {
	gate.Tx
	entries *[]audit.Entry
}

func (s spy) AddRecord(record audit.Record) error {
	var e audit.Entry
	err := json.Unmarshal(record.Data, &e)
	*s.entries = append(*s.entries, e)
	return cmp.Or(err, s.Tx.AddRecord(record))
}

// errSaved tells the game, and not the gate, that a failed update was saved.
var errSaved = fmt.Errorf("saved: %w", gatetest.ErrInjected)

func (g *game) unacknowledged(ctx context.Context, db gate.Store, fn func(gate.Tx) error) error {
	var entries []audit.Entry
	if err := db.Update(ctx, func(tx gate.Tx) error { return fn(spy{tx, &entries}) }); err != nil {
		return err
	}
	for _, e := range entries {
		if wi := g.wishes[request.ID(e.Request)]; e.Event == audit.Started && wi != nil {
			wi.uncertain, wi.started = true, e.Time
		}
	}
	return errSaved
}

// arm plans the move's fault for a later update of its server.
func (g *game) arm(m move, after int) {
	w := g.servers[m.Server]
	fault := map[string]gatetest.Fault{
		"": gatetest.Sound, "lost": gatetest.Lost, "unacknowledged": g.unacknowledged, "audit": gatetest.NoAudit, "outbox": gatetest.NoOutbox,
	}[m.Fault]
	if m.Between != nil {
		fault = gatetest.After(func() {
			g.observe(w)
			g.play(*m.Between)
		})
	}
	w.faults.Plan(append(slices.Repeat([]gatetest.Fault{gatetest.Sound}, after), fault)...)
}

// did does something under the move's fault, and reports whether it was saved.
func (g *game) did(m move, act func() error) bool {
	g.arm(m, 0)
	err := act()
	g.servers[m.Server].faults.Plan()
	g.expected(err)
	return err == nil || errors.Is(err, errSaved)
}

func (g *game) expected(err error) {
	g.require(err == nil || gate.KindOf(err) != "" || errors.Is(err, gatetest.ErrInjected), "unexpected error: %v", err)
}

// observe judges what has started since it was last called.
func (g *game) observe(by *world) {
	g.judgeChanges(by)
	for _, s := range by.journal()[g.judged:] {
		g.judged++
		g.judge(s, by.Now())
	}
}

func pick[T any](m move, choices ...T) T { return choices[m.Pick%len(choices)] }

// recent picks one of the last few requests that matches.
func (g *game) recent(m move, matches func(*wish) bool) (request.ID, *wish) {
	ids := slices.DeleteFunc(slices.Clone(g.order), func(id request.ID) bool { return !matches(g.wishes[id]) })
	if len(ids) == 0 {
		return "", nil
	}
	id := pick(m, ids[max(0, len(ids)-3):]...)
	return id, g.wishes[id]
}

func (g *game) play(m move) {
	w := g.servers[m.Server]
	switch m.Kind {
	case "ask", "token":
		g.ask(m, w)
	case "help":
		g.help(m, w)
	case "answer", "deny", "cancel":
		g.meddle(m, w)
	case "builtin":
		g.change(m, w)
	case "claim":
		g.claim(m, w)
	case "work":
		g.arm(m, m.FaultAt)
		g.expected(errOf(w.Step(ctx, func() { g.observe(w) })))
		w.faults.Plan()
	case "wait":
		w.clock.Advance(pick(m, 6*time.Second, 6*time.Second, 2*time.Minute, 6*time.Minute, 11*time.Minute, 11*time.Minute, 2*time.Hour))
	case "mail":
		g.mail(w)
	case "quiet":
		g.judgeMessages(w)
	case "repair":
		g.repair(w)
	case "restart", "reconfigure":
		if m.Kind == "reconfigure" {
			g.editions[m.Server] = 1 - g.editions[m.Server]
		}
		w.restart(pick(m, 0, 30*time.Second, maxSkew), edition(g.editions[m.Server]))
		g.did(m, func() error { return w.AdoptConfig(ctx) })
	default:
		g.upset(m, w)
	}
	g.observe(w)
}

// mail plays Slack, which remembers what each card last showed.
func (g *game) mail(w *world) {
	for id, wi := range g.wishes {
		r := w.request(id)
		if err := w.CardShown(ctx, r); err == nil && r.Unseen > 0 {
			wi.shown = w.Now()
		}
	}
	g.deliver(w)
	g.judgeRecords(w, g.cards, g.told)
}

func (g *game) finish() {
	w := g.servers[0]
	w.ok(w.AdoptConfig(ctx))
	g.mail(w)
	g.repair(w)
	for _, wait := range []time.Duration{6 * time.Second, 11 * time.Minute, 3 * time.Hour, time.Hour} {
		w.clock.Advance(wait)
		w.work(func() { g.observe(w) })
	}
	g.judgeMessages(w)
	g.judgeEnd(w)
}
