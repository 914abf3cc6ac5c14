package gate

import (
	"context"
	"errors"
	"reflect"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Subject is what one message about a request is drawn from.
type Subject struct {
	View
	Where outbox.Position // without a place if the message has yet to be posted
	// Doubt is why the recipient's groups are not all known. The view may then offer too little.
	Doubt error

	groups directory.Roster
}

// Subject returns what a queued message about a request is to show.
func (g *Gate) Subject(ctx context.Context, m outbox.Message) (Subject, error) {
	subjects, err := g.subjects(ctx, m.Request, func(*readTx) ([]outbox.Position, error) { return []outbox.Position{{Message: m}}, nil })
	if err != nil {
		return Subject{}, err
	}
	return subjects[0], nil
}

// Subjects returns what each of a request's posted messages is to show, apart from its card.
func (g *Gate) Subjects(ctx context.Context, id request.ID) ([]Subject, error) {
	return g.subjects(ctx, id, func(tx *readTx) ([]outbox.Position, error) { return tx.db.Positions(id) })
}

func (g *Gate) subjects(ctx context.Context, id request.ID, list func(*readTx) ([]outbox.Position, error)) (subjects []Subject, err error) {
	var roster directory.Roster
	var wanted []config.GroupName
	draw := func(tx *readTx) error {
		r, err := tx.requestFor("", id)
		if err != nil {
			return err
		}
		positions, err := list(tx)
		var recipients []UserID
		for _, p := range positions {
			recipients = append(recipients, p.To)
		}
		tx.readPeople(recipients)
		roster := roster.For(r.Answers)
		subjects = nil
		for _, p := range positions {
			if p.To != "" && !r.Due().IsZero() { // once a request is over, nobody's groups matter
				wanted = tx.policy.GroupsOf(r)
			}
			s := Subject{Where: p, groups: roster, Doubt: roster.Doubt(p.To)}
			s.View = tx.viewFor(r, s)
			subjects = append(subjects, s)
		}
		return err
	}
	// The first reading says which groups to look up, which cannot be done in a transaction.
	if err = g.read(ctx, draw); err != nil || wanted == nil {
		return subjects, err
	}
	roster = g.directory.Roster(ctx, directory.ToStop, wanted...)
	err = g.read(ctx, draw)
	return subjects, err
}

func (tx *readTx) viewFor(r *request.Request, s Subject) View {
	v := tx.view(r, s.Where.To, s.groups)
	if s.Where.Kind == outbox.Outcome && s.Where.To != "" {
		v.Output = tx.outputFor(s.Where.To, r)
	}
	return v
}

// Posted is [outbox.Outbox.Sent] for a message that follows its request from now on.
func (g *Gate) Posted(ctx context.Context, item outbox.Item, s Subject) error {
	queue := g.Outbox()
	return g.writeAnyway(ctx, withRequest(item.Request, func(tx *writeTx, r *request.Request) error {
		if s.Final() {
			return queue.Finish(tx.db, item)
		}
		if s.Doubt != nil || !reflect.DeepEqual(tx.viewFor(r, s), s.View) { // it has moved on while the message was on its way
			tx.redrawMessages(r)
		}
		return errors.Join(tx.db.SavePosition(s.Where), queue.Finish(tx.db, item))
	}))
}

// Final reports whether the request is over for good, so that its messages never change again.
func (v View) Final() bool { return v.Due().IsZero() }
