package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/retry"
)

const checkpointEvery = 24 * time.Hour

// followChores does what falls due apart from requests, until ctx ends. It has a loop
// of its own so that no start waits for its queries.
func (g *Gate) followChores(ctx context.Context) {
	for ; ctx.Err() == nil; retry.Sleep(ctx, pollInterval) {
		if err := g.checkChores(ctx); err != nil && KindOf(err) == "" && ctx.Err() == nil {
			g.opt.Log.Error("cannot do the chores that are due", "error", err)
		}
	}
}

// checkChores looks for lost commits, and takes the writers' lock only if a chore is due.
func (g *Gate) checkChores(ctx context.Context) error {
	if err := g.watchLog(ctx); err != nil {
		return err
	}
	due, err := fetch(ctx, g, func(tx *readTx) (bool, error) {
		return len(tx.duePeople()) > 0 || tx.checkpointDue(), tx.mayDecide()
	})
	if err != nil || !due {
		return err
	}
	return g.write(ctx, (*writeTx).doChores)
}

func (tx *readTx) duePeople() []*Person {
	people, err := tx.db.DuePeople(tx.now)
	tx.fail(err)
	return people
}

func (tx *readTx) checkpointDue() bool {
	site := tx.site()
	if tx.now.Sub(site.Posted.At) < checkpointEvery {
		return false
	}
	size, err := tx.db.LogSize()
	tx.fail(err)
	return size > site.Posted.Size
}

func (tx *writeTx) doChores() error {
	for _, p := range tx.duePeople() {
		p = tx.person(p.ID)
		tx.sumRefusals(p)
		if !p.Recall.IsZero() && !tx.now.Before(p.Recall) {
			tx.reconsider(p)
		}
	}
	if tx.checkpointDue() {
		tx.postCheckpoint()
	}
	return nil
}

// postCheckpoint puts a copy of the log's state out of the database's reach.
func (tx *writeTx) postCheckpoint() {
	checkpoint, err := tx.signer.Seal(tx.db)
	tx.fail(err)
	tx.site().Posted = Posted{tx.now, checkpoint.Size}
	tx.saveSite()
	tx.queue(outbox.Message{Kind: outbox.Checkpoint, Checkpoint: string(checkpoint.Note)})
}
