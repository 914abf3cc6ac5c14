package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A database can lose commits, as when a standby that lags is promoted. It then holds requests
// as open that were denied or have run. Only a process that saw those commits can tell.

// A witness is what one process has seen of the committed audit log. After a loss
// has been recorded, a new one takes its place.
type witness struct {
	signer    *audit.Signer // it refuses to sign a log that does not extend its last checkpoint
	replacing sync.Mutex

	mu    sync.Mutex
	last  audit.Mark
	stops []markedEntry // the latest that this process made, to name them if they are lost
	// contradicted means that the log was found to lack something. That stands even if the log
	// grows again, since a later mark says nothing about the entries before it.
	contradicted bool
}

type markedEntry struct {
	audit.Entry
	mark audit.Mark
}

const stopsKept = 100

var stopEvents = []audit.Event{
	audit.Denied, audit.Objected, audit.Cancelled, audit.Frozen, audit.Suspended, audit.Offboarded, audit.Locked,
	audit.Revoked, audit.TokenRevoked, audit.InvitationRevoked, audit.PolicyChanged, audit.ReviewFlagged, audit.RevertAdvanced,
}

// see takes an entry that is certainly committed.
func (w *witness) see(e markedEntry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.mark.Index >= w.last.Index {
		w.last = e.mark
	}
	if slices.Contains(stopEvents, e.Event) && (e.Event != audit.Cancelled || e.Actor != audit.Server) {
		w.stops = append(w.stops[max(0, len(w.stops)-stopsKept+1):], e)
	}
}

func (w *witness) contradict() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.contradicted = true
}

// check reports whether the log still holds what was seen in it, and returns its last entry.
func (w *witness) check(db Reader) (intact bool, end audit.Mark, err error) {
	w.mu.Lock()
	last, contradicted := w.last, w.contradicted // before the query, so that the log has had time to hold it
	w.mu.Unlock()
	size, hashes, err := db.LogEnd(last.Index)
	if err != nil {
		return false, end, err
	}
	if len(hashes[size-1]) > 0 {
		end = audit.Mark{Index: size - 1, Leaf: hashes[size-1][0]}
	}
	if !last.In(hashes) {
		w.contradict()
	}
	return last.In(hashes) && !contradicted, end, nil
}

// lostStops returns the stops that are no longer in the log.
func (w *witness) lostStops(db Reader) (lost []audit.Entry, err error) {
	w.mu.Lock()
	stops := slices.Clone(w.stops)
	w.mu.Unlock()
	for _, stop := range stops {
		hashes, err := db.LogHashes(stop.mark.Index)
		if err != nil {
			return nil, err
		}
		if !stop.mark.In(hashes) {
			lost = append(lost, stop.Entry)
		}
	}
	return lost, nil
}

// watchLog looks for a loss outside any write, and remembers how far the log goes. So a
// server also notices when another's commits are lost, or those of a host command.
func (g *Gate) watchLog(ctx context.Context) error {
	w := g.witness.Load()
	intact, err := fetch(ctx, g, func(tx *readTx) (bool, error) {
		intact, end, err := w.check(tx.db)
		if intact {
			w.see(markedEntry{mark: end})
		}
		return intact, err
	})
	if err != nil || intact {
		return err
	}
	return g.recordLoss(ctx, w)
}

// recordLoss logs what a witness has found, once, and replaces it with one for the log as it now is.
func (g *Gate) recordLoss(ctx context.Context, old *witness) error {
	old.replacing.Lock()
	defer old.replacing.Unlock()
	if g.witness.Load() != old {
		return nil
	}
	checkpoint, signer, err := old.signer.Concede()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	fresh := &witness{signer: signer}
	err = g.update(ctx, fresh, func(tx *writeTx) error {
		stops, err := old.lostStops(tx.db)
		if err := cmp.Or(err, tx.checkSite()); err != nil {
			return err
		}
		return tx.commitsLost(checkpoint, stops)
	})
	if err == nil {
		g.opt.Log.Error("the database has lost commits, so nothing starts until 'countersign admin void' is run")
		g.witness.Store(fresh)
	}
	return err
}

// commitsLost stops all starts until an admin has voided the database, and raises the alarm.
func (tx *writeTx) commitsLost(checkpoint audit.Checkpoint, stops []audit.Entry) error {
	var named []string
	for _, stop := range stops {
		about := strings.Join(strings.Fields(fmt.Sprintln(stop.Event, stop.Request, stop.Person, stop.Device, stop.Params[tokenParam])), " ")
		named = append(named, fmt.Sprintf("%s, by %s at %s", about, stop.Actor, stop.Time.Format(time.RFC3339)))
	}
	entry := tx.record(server, audit.Entry{Event: audit.CommitsLost, Params: map[string]string{"checkpoint": string(checkpoint.Note)}, Changes: named})
	tx.queue(outbox.Message{Kind: outbox.Event, Entry: entry})
	tx.tellAdmins(entry)
	if tx.intact() == nil {
		tx.site().Lost = tx.now
		tx.saveSite()
		for _, r := range tx.live() {
			tx.forgetMessages(r) // they may show what really happened
			tx.doubtSecret(r)
		}
		tx.recheckHolds(tx.open(everyone)...)
	}
	tx.doubtReverts(stops)
	_, err := tx.signer.Seal(tx.db)
	return err
}

// doubtReverts leaves to an admin each revert that must not run twice, and that may have
// run in the lost commits: because it is due, or because one of the lost stops made it due.
func (tx *writeTx) doubtReverts(stops []audit.Entry) {
	for _, r := range tx.live() {
		advanced := slices.ContainsFunc(stops, func(e audit.Entry) bool { return e.Event == audit.RevertAdvanced && e.Request == string(r.ID) })
		if r.Grant.Is(request.GrantActive) && (advanced || !r.Grant.Due.After(tx.now)) && !tx.retriesRevert(r) {
			tx.failRevert(r, "it may have run in the changes that the database lost, and is not idempotent")
		}
	}
}

var errLost = refuse(Frozen, "The database has lost recent changes, so nothing starts until an admin has run 'countersign admin void'.")

// Intact refuses from when a loss of commits is recorded until the database has been voided.
func (g *Gate) Intact(ctx context.Context) error {
	return g.read(ctx, func(tx *readTx) error { return tx.intact() })
}

func (tx *readTx) intact() error {
	if !tx.site().Lost.IsZero() {
		return errLost
	}
	return nil
}

// heldByLoss spares the built-in operations that only stop a person, since those may be the very stops that were lost.
func (tx *readTx) heldByLoss(name config.OperationName) bool {
	return tx.intact() != nil && !slices.Contains([]config.OperationName{policy.Suspend, policy.Revoke, policy.Offboard}, name)
}
