package gate_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
)

// TestMain fixes rapid's seed. Explore with -rapid.seed=0 -rapid.checks=1000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20251130", "rapid.checks": "30", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// A move is one thing that happens. Each kind uses the fields that it needs.
type move struct {
	Kind    string
	Server  int
	User    gate.UserID
	Stolen  bool // the account is used without its device
	Pick    int  // chooses among requests, operations or durations
	Fault   string
	FaultAt int   // how many updates pass before the fault
	Between *move // happens on the other server before a step's update, in place of a fault
}

// uniform undoes rapid's liking for small numbers, which would starve most moves.
func uniform[T any](t *rapid.T, label string, choices ...T) T {
	var n int
	for _, bit := range rapid.SliceOfN(rapid.Bool(), 10, 10).Draw(t, label) {
		if n *= 2; bit {
			n++
		}
	}
	return choices[n%len(choices)]
}

var kinds = strings.Fields(strings.Repeat("ask help help help help work work work ", 5) +
	"builtin builtin builtin builtin builtin builtin token token claim claim answer answer answer answer wait wait wait wait deny cancel " +
	"freeze revoke suspend leave demote outage repair repair repair repair restart reconfigure mail mail quiet quiet")

func drawMove(t *rapid.T, kinds ...string) move {
	return move{
		Kind: uniform(t, "kind", kinds...), Server: uniform(t, "server", 0, 1),
		User: uniform(t, "user", rae, ray, ada, sam, sue, abe, bystander), Stolen: uniform(t, "stolen", false, true),
		Pick: uniform(t, "tens", 0, 10, 20, 30, 40, 50, 60) + uniform(t, "units", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9),
	}
}

var moves = rapid.Custom(func(t *rapid.T) move {
	m := drawMove(t, kinds...)
	m.Fault = uniform(t, "fault", append(make([]string, 14), "lost", "unacknowledged", "unacknowledged", "audit", "outbox")...)
	m.FaultAt = uniform(t, "fault at", 0, 0, 1)
	if m.Kind == "work" && uniform(t, "interleaved", false, false, true) {
		m.Between = new(drawMove(t, "work", "work", "work", "work", "help", "wait", "cancel", "freeze", "revoke", "suspend"))
		m.Between.Server = 1 - m.Server
	}
	return m
})

// rapidTB sends a world's failures and cleanups to one of rapid's runs.
type rapidTB struct {
	testing.TB
	run *rapid.T
}

func (t rapidTB) Fatal(args ...any)                 { t.run.Fatal(args...) }
func (t rapidTB) Fatalf(format string, args ...any) { t.run.Fatalf(format, args...) }
func (t rapidTB) Cleanup(fn func())                 { t.run.Cleanup(fn) }

func TestRandomHistoriesKeepTheInvariants(t *testing.T) {
	t.Parallel()
	histories, seen := 0, map[string]int{}
	rapid.Check(t, func(run *rapid.T) {
		g := newGame(rapidTB{t, run})
		for _, m := range rapid.SliceOfN(moves, 100, 130).Draw(run, "moves") {
			g.play(m)
		}
		g.finish()
		histories++
		seen["checks of messages"] += g.checks
		for _, wi := range g.wishes {
			seen["reverts"] += wi.reverts
			if wi.uncertain {
				seen["uncertain starts"]++
			} else if !wi.started.IsZero() {
				seen["runs"]++
			}
		}
		for _, c := range g.changes {
			if c.done {
				seen[string(c.op)]++
			}
		}
	})
	t.Logf("%d histories had %v", histories, seen)
	missed := slices.ContainsFunc(builtinOperations, func(op config.OperationName) bool { return seen[string(op)] == 0 })
	if histories >= 30 && (seen["runs"] < 3*histories/2 || seen["reverts"] < histories/4 || seen["uncertain starts"] == 0 || seen["checks of messages"] < 2*histories || missed) {
		t.Error("the histories reach execution too seldom to show anything")
	}
}
