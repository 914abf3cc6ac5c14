// Package gate applies the rules of package request. It knows neither Slack nor SQL.
//
// Each change is plain Go inside one [Store] transaction. Those run one at a time
// across all replicas, so what was read still holds at the commit, and the
// change, its audit entries and its messages commit together. Whatever is slow
// (asking the directory, running a command) happens between transactions, and
// the next one checks again what it depends on. A transaction holds the policy and
// the keys but no [Gate], so its methods cannot make a slow call or begin another.
//
// People act through the methods of [Gate], pipelines through [Pipeline], and
// host commands through [Host]. [Gate.Work] does what falls due.
package gate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/jobtoken"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
)

// ErrWrongMasterKey means that the database belongs to another master key.
var ErrWrongMasterKey = errors.New("the database belongs to another master key; use that key, or replace it with 'countersign admin rekey'")

// Options are what a gate is made of.
type Options struct {
	Config    *config.Config
	Store     Store
	MasterKey secret.MasterKey
	Directory directory.Source  // may be nil if only Host is used
	Now       func() time.Time  // defaults to time.Now
	Log       *slog.Logger      // defaults to silence
	Observe   func(audit.Entry) // optional: hears of each entry once it is committed
	// Reachable says whether people could deny something through this process now. Without
	// it the gate assumes that they always could, and never prolongs a veto window.
	Reachable func() bool
	// Replaces is the gate that this process has used so far, with the same store and master key.
	// The two share what they have seen of the audit log, so that a reload hides no loss of commits.
	Replaces *Gate
}

// A Gate is safe for concurrent use, also beside others on the same store.
type Gate struct {
	opt       Options
	policy    *policy.Policy
	keys      *keys
	directory *directory.Directory

	trusted       map[string]*jobtoken.Issuer    // by address
	issuerWarning rate.Sometimes                 // anybody can cause it
	adopted       atomic.Pointer[request.Digest] // of the configuration; nil for a host command
	witness       *atomic.Pointer[witness]
	superseded    atomic.Bool
	runs, reverts *semaphore.Weighted
	searches      *searches
	work, mail    signal
	watching      rate.Sometimes // see recentLogSize
	logSize       atomic.Int64
}

// Open returns the gate of a database, which it claims for the master key if
// it is new. Opening a backup voids its unfinished requests.
func Open(ctx context.Context, opt Options) (*Gate, error) {
	return open(ctx, opt, func(tx *writeTx) {
		if tx.site().Backup {
			tx.voidUnfinished(server)
		}
	})
}

// open calls first in the transaction that claims and checks the database.
func open(ctx context.Context, opt Options, first func(*writeTx)) (*Gate, error) {
	g, err := newGate(opt)
	if err != nil {
		return nil, err
	}
	err = g.transact(ctx, func(tx *writeTx) error {
		if opt.Replaces == nil { // otherwise this transaction may hold that gate's writes, which are not committed yet
			tx.fail(tx.signer.Witness(tx.db))
		}
		if tx.site().AuditKey == "" {
			tx.site().AuditKey, tx.site().Posted = tx.keys.auditKey, Posted{At: tx.now}
			tx.saveSite()
			tx.record(server, audit.Entry{Event: audit.LogCreated, Key: tx.site().AuditKey, Detail: "site " + tx.policy.Site})
		}
		if err := tx.checkSite(); err != nil {
			return err
		}
		first(tx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func newGate(opt Options) (*Gate, error) {
	if opt.Now == nil {
		opt.Now = time.Now
	}
	if opt.Log == nil {
		opt.Log = slog.New(slog.DiscardHandler)
	}
	if opt.Observe == nil {
		opt.Observe = func(audit.Entry) {}
	}
	signer, err := audit.NewSigner(opt.MasterKey)
	if err != nil {
		return nil, err
	}
	keys, err := newKeys(opt.MasterKey, signer.PublicKey())
	if err != nil {
		return nil, err
	}
	g := &Gate{
		opt: opt, policy: policy.New(opt.Config), keys: keys, directory: directory.New(opt.Config.Groups, opt.Directory, opt.Log),
		runs: semaphore.NewWeighted(maxCommands), reverts: semaphore.NewWeighted(maxCommands),
		work: make(signal, 1), mail: make(signal, 1), issuerWarning: rate.Sometimes{Interval: time.Minute},
		watching: rate.Sometimes{Interval: watchEvery},
	}
	g.trusted, g.searches = g.issuers(), newSearches()
	if opt.Replaces != nil {
		g.witness, g.opt.Replaces = opt.Replaces.witness, nil // so that the old gate can be freed
	} else {
		g.witness = new(atomic.Pointer[witness])
		g.witness.Store(&witness{signer: signer})
	}
	return g, nil
}

// Now returns the time by the gate's clock.
func (g *Gate) Now() time.Time { return g.opt.Now().UTC() }

// Policy returns the policy that the gate goes by.
func (g *Gate) Policy() *policy.Policy { return g.policy }

// Directory returns the directory that the gate asks.
func (g *Gate) Directory() *directory.Directory { return g.directory }

// Ready reports whether the database answers, and this gate may decide things in it.
func (g *Gate) Ready(ctx context.Context) error {
	return g.read(ctx, func(tx *readTx) error { return cmp.Or(tx.checkSite(), tx.mayDecide()) })
}

func (tx *readTx) checkSite() error {
	switch site := tx.site(); {
	case site.AuditKey != tx.keys.auditKey:
		return ErrWrongMasterKey
	case site.Retired:
		return errors.New("this installation has moved to another database; change 'database' in the configuration")
	}
	return nil
}

// A signal wakes a loop early. Other processes' changes are found by polling.
type signal chan struct{}

const pollInterval = 500 * time.Millisecond

func (s signal) wake() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) wait(ctx context.Context) {
	select {
	case <-s:
	case <-time.After(pollInterval):
	case <-ctx.Done():
	}
}
