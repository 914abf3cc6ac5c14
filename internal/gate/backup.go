package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// RecordBackup logs that a copy of the database is about to be taken.
func (h Host) RecordBackup(ctx context.Context) error {
	return h.g.writeAnyway(ctx, func(tx *writeTx) error {
		tx.announce(h.by, audit.Entry{Event: audit.BackedUp})
		_, err := tx.signer.Seal(tx.db)
		return err
	})
}

// VoidUnfinished does for any copy what [Open] does for one that is marked as a
// backup. It takes the place of Open, so that a marked copy is voided only once.
func VoidUnfinished(ctx context.Context, opt Options, osUser string) error {
	_, err := open(ctx, opt, func(tx *writeTx) { tx.voidUnfinished(hostAuthor(osUser)) })
	return err
}

// voidUnfinished keeps a copy from starting again what the original may have
// started since the copy was taken.
func (tx *writeTx) voidUnfinished(by author) {
	entry, why := audit.Entry{Event: audit.BackupOpened}, "The database was restored from a backup, which does not know what happened afterwards."
	if tx.intact() != nil {
		entry.Detail, why = audit.AfterLoss, "The database lost its latest changes, and does not know what happened in them."
	}
	tx.site().Backup, tx.site().Lost = false, time.Time{}
	tx.saveSite()
	tx.announce(by, entry)
	tx.endInvitations(by)
	for _, r := range tx.live() {
		tx.forgetMessages(r) // they may show what really happened, which this copy must not overwrite
		tx.doubtSecret(r)
		switch result := (request.Result{Detail: why, Restored: true}); {
		case r.State == request.Unverified || (r.State.Open() && policy.IsBuiltin(r.Operation)):
			tx.end(r, request.Cancelled, server, result)
		case r.State.Open() || r.State == request.Running:
			tx.end(r, request.Unknown, server, result)
		}
		if r.Grant.Outstanding() && !tx.retriesRevert(r) {
			tx.failRevert(r, "it may have run since the backup was taken, and is not idempotent")
		}
	}
}

// Move logs a move, calls transfer to copy the database, and then retires this
// one, so that no request can run from both. Nothing else changes in between.
func (h Host) Move(ctx context.Context, transfer func(ctx context.Context) error) error {
	var before int64
	err := h.g.writeAnyway(ctx, func(tx *writeTx) error {
		for _, r := range tx.live() {
			if r.Busy() {
				return refuse(Conflict, "Request "+string(r.ID)+" is running. Stop the server, or wait for it.")
			}
		}
		tx.announce(h.by, audit.Entry{Event: audit.Moved})
		checkpoint, err := tx.signer.Seal(tx.db)
		before = checkpoint.Size
		return err
	})
	if err != nil {
		return err
	}
	// The copy reads what is committed while this transaction keeps writers out.
	return h.g.writeAnyway(ctx, func(tx *writeTx) error {
		if size, err := tx.db.LogSize(); err != nil || size != before {
			tx.fail(err)
			return refuse(Conflict, "A server is still using the database. Stop it first.")
		}
		tx.site().Retired = true
		tx.saveSite()
		return transfer(ctx)
	})
}
