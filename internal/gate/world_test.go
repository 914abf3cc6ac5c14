package gate_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// The sample people. Each but newcomer has the device named after their id.
const (
	ada       gate.UserID = "UADA" // admin, ops and supervisor
	abe       gate.UserID = "UABE" // admin
	rae       gate.UserID = "URAE" // ops
	ray       gate.UserID = "URAY" // ops, by a user group
	sam       gate.UserID = "USAM" // supervisor
	sue       gate.UserID = "USUE" // supervisor, by a user group
	bystander gate.UserID = "UBYSTANDER"
	newcomer  gate.UserID = "UNEW" // ops, by a user group
)

var (
	//go:embed testdata/countersign.yaml
	sampleConfig []byte
	//go:embed testdata/step.sh
	stepScript []byte

	ctx       = context.Background()
	noon      = time.Date(2025, 6, 10, 19, 0, 0, 0, time.UTC) // in Los Angeles
	masterKey = secret.New([32]byte{1})
	enrolled  = []gate.UserID{ada, abe, rae, ray, sam, sue, bystander}
)

// A world is a real gate on SQLite, whose commands are real processes.
type world struct {
	*gate.Gate
	t      testing.TB
	cfg    *config.Config
	db     *store.Store
	faults *gatetest.Store
	clock  *gatetest.Clock
	slack  *gatetest.Directory
	host   gate.Host
}

// template is a database with everybody enrolled, which is slow to make.
var template struct {
	sync.Once
	data []byte
}

// newWorld also makes the test parallel.
func newWorld(t *testing.T, edits ...func(*config.Config)) *world {
	t.Parallel()
	return buildWorld(t, edits...)
}

func buildWorld(t testing.TB, edits ...func(*config.Config)) *world {
	template.Do(func() {
		w := openWorld(t, nil)
		for _, id := range enrolled {
			w.ok(w.host.Enroll(ctx, id, publicKey(id)))
		}
		w.mail()
		w.ok(w.db.Close())
		template.data = must(os.ReadFile(w.cfg.Database))
	})
	return openWorld(t, template.data, edits...)
}

func openWorld(t testing.TB, database []byte, edits ...func(*config.Config)) *world {
	w := &world{t: t, clock: &gatetest.Clock{}, slack: &gatetest.Directory{}}
	w.cfg = must(config.Parse("countersign.yaml", sampleConfig, t.TempDir()))
	w.ok(os.WriteFile(w.cfg.Database, database, 0o600))
	w.script("step", string(stepScript))
	w.clock.Set(noon)
	w.slack.SetMembers("SOPS", ray, newcomer)
	w.slack.SetMembers("SLEADS", sue)
	w.connect(0, edits...)
	return w
}

// replica returns another server on the same file, whose clock is ahead by skew.
func (w *world) replica(skew time.Duration) *world {
	other := *w
	other.connect(skew)
	return &other
}

func (w *world) connect(skew time.Duration, edits ...func(*config.Config)) {
	db := must(store.Open(ctx, w.cfg.Database))
	w.t.Cleanup(func() { _ = db.Close() }) // a test may have closed it
	w.db, w.faults = db, &gatetest.Store{Store: db}
	w.restart(skew, edits...)
}

// restart forgets all but the database.
func (w *world) restart(skew time.Duration, edits ...func(*config.Config)) {
	cfg := *w.cfg
	cfg.Operations = slices.Clone(cfg.Operations)
	for _, edit := range edits {
		edit(&cfg)
	}
	w.cfg = &cfg
	opt := w.options()
	opt.Now = func() time.Time { return w.clock.Now().Add(skew) }
	w.Gate = must(gate.Open(ctx, opt))
	w.host = w.Host("root")
}

func (w *world) options() gate.Options {
	return gate.Options{Config: w.cfg, Store: w.faults, MasterKey: masterKey, Directory: w.slack, Now: w.clock.Now}
}

func editOperation(name config.OperationName, edit func(*config.Operation)) func(*config.Config) {
	return func(cfg *config.Config) {
		op, _ := cfg.Operation(name)
		edit(op)
	}
}

// script sets what the commands of a phase do from now on.
func (w *world) script(phase, body string) {
	w.ok(os.WriteFile(filepath.Join(w.cfg.Dir, phase+".sh"), []byte(body), 0o600))
}

// work does all that is due.
func (w *world) work(afterEach ...func()) {
	w.t.Helper()
	for range 10 {
		due, err := w.Step(ctx, afterEach...)
		w.ok(err)
		if due == 0 {
			return
		}
	}
	w.t.Fatal("the work never ends")
}

func (w *world) pass(d time.Duration) {
	w.t.Helper()
	w.clock.Advance(d)
	w.work()
}

// A start is a line that a command wrote to the journal.
type start struct {
	phase   string
	request request.ID
	args    string
}

func (w *world) journal() (starts []start) {
	data, err := os.ReadFile(filepath.Join(w.cfg.Dir, "journal"))
	if !errors.Is(err, fs.ErrNotExist) {
		w.ok(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		starts = append(starts, start{fields[0], request.ID(fields[1]), fields[2]})
	}
	return starts
}

func read[T any](w *world, fn func(gate.Reader) (T, error)) (value T) {
	w.t.Helper()
	w.ok(w.db.View(ctx, func(db gate.Reader) (err error) {
		value, err = fn(db)
		return err
	}))
	return value
}

func (w *world) request(id request.ID) *request.Request {
	return read(w, func(db gate.Reader) (*request.Request, error) { return db.Request(id) })
}

func (w *world) person(id gate.UserID) *gate.Person {
	return read(w, func(db gate.Reader) (*gate.Person, error) { return db.Person(id) })
}

// entries returns the audit log's entries of the given events, or all of them.
func (w *world) entries(events ...audit.Event) []audit.Entry {
	return read(w, func(db gate.Reader) (found []audit.Entry, _ error) {
		for record, err := range db.Records() {
			var e audit.Entry
			if err := errors.Join(err, json.Unmarshal(record.Data, &e)); err != nil {
				return nil, err
			}
			if len(events) == 0 || slices.Contains(events, e.Event) {
				found = append(found, e)
			}
		}
		return found, nil
	})
}

// outbox returns every queued message, due or not.
func (w *world) outbox() []outbox.Item {
	return read(w, func(db gate.Reader) ([]outbox.Item, error) { return gatetest.Queued(db) })
}

// lease takes the messages that are due, the most urgent first.
func (w *world) lease() (batch []outbox.Item) {
	for _, level := range priority.Levels {
		batch = append(batch, must(w.Outbox().Take(ctx, level, 1000))...)
	}
	return batch
}

// mail delivers all that is due, and returns it as "kind to" in sorted order.
func (w *world) mail() (sent []string) {
	for batch := w.lease(); len(batch) > 0; batch = w.lease() {
		for _, d := range batch {
			if d.Kind == outbox.Approvers || d.Kind == outbox.Reviewers {
				w.ok(w.FanOut(ctx, d))
				continue
			}
			w.ok(w.Outbox().Sent(ctx, d))
			what := string(d.Kind)
			if d.Entry != nil {
				what = string(d.Entry.Event)
			} else if d.Reminder {
				what = "reminder"
			}
			sent = append(sent, strings.TrimSpace(what+" "+string(d.To)))
		}
	}
	slices.Sort(sent)
	return sent
}

func operation(p *policy.Policy, name config.OperationName) *config.Operation {
	op, _ := p.Find(name)
	return op
}
