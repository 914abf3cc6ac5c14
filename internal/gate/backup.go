package gate

import (
	"context"

	"github.com/countersign-bot/countersign/internal/audit"
)

// RecordBackup logs that a copy of the database is about to be taken.
func (h Host) RecordBackup(ctx context.Context) error {
	return h.g.update(ctx, func(c *change) error {
		c.announce(h.by, audit.Entry{Event: audit.BackedUp})
		_, err := c.signer.Seal(c.tx)
		return err
	})
}

// VoidUnfinished does for any copy what [Open] does for one that is marked as a
// backup. It takes the place of Open, so that a marked copy is voided only once.
func VoidUnfinished(ctx context.Context, opt Options, osUser string) error {
	_, err := open(ctx, opt, func(c *change) { c.voidUnfinished(c.Host(osUser).by) })
	return err
}

// voidUnfinished keeps a copy from starting again what the original may have
// started since the copy was taken.
func (c *change) voidUnfinished(by author) {
	c.site.Backup = false
	c.saveSite()
	c.announce(by, audit.Entry{Event: audit.BackupOpened})
	const why = "The database was restored from a backup, which does not know what happened afterwards."
	for _, r := range c.live(everyone) {
		if r.State.Open() {
			c.void(r, why)
		} else if r.State == Running {
			c.end(r, Unknown, server, Ending{Detail: why})
		}
		if r.Grant.Outstanding() && !c.retriesRevert(r) {
			c.stick(r, "it may have run since the backup was taken, and is not idempotent")
		}
	}
}

// Move logs a move, calls transfer to copy the database, and then retires this
// one, so that no request can run from both. Nothing else changes in between.
func (h Host) Move(ctx context.Context, transfer func(ctx context.Context) error) error {
	var before int64
	err := h.g.update(ctx, func(c *change) error {
		for _, r := range c.live(everyone) {
			if r.State == Running || (r.Grant != nil && r.Grant.State == GrantReverting) {
				return refuse(Conflict, "Request "+string(r.ID)+" is running. Stop the server, or wait for it.")
			}
		}
		c.announce(h.by, audit.Entry{Event: audit.Moved})
		checkpoint, err := c.signer.Seal(c.tx)
		before = checkpoint.Size
		return err
	})
	if err != nil {
		return err
	}
	// The copy reads what is committed while this transaction keeps writers out.
	return h.g.update(ctx, func(c *change) error {
		if size, err := c.db.LogSize(); err != nil || size != before {
			c.fail(err)
			return refuse(Conflict, "A server is still using the database. Stop it first.")
		}
		c.site.Retired = true
		c.saveSite()
		return transfer(ctx)
	})
}
