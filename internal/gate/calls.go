package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// FanOut replaces a message to the approvers, or to the reviewers, with one to each of
// them who has yet to hear that the request waits for them. It also finds out whether enough of them could approve.
func (g *Gate) FanOut(ctx context.Context, item outbox.Item) error {
	seen, err := g.load(ctx, item.Request)
	if err != nil {
		return err
	}
	kind, quorum := outbox.Call, seen.Quorum
	if item.Kind == outbox.Reviewers && seen.Glass != nil {
		kind, quorum = outbox.Glass, config.Quorum{{Group: g.policy.Reviewers(seen), Count: 1}}
	}
	members := g.directory.Roster(ctx, directory.ToNotify, request.GroupsOf(quorum)...)
	members, queue := g.directory.Active(members.For(seen.Answers)), g.Outbox()
	return g.writeRequest(ctx, item.Request, func(tx *writeTx, r *request.Request) error {
		if removed, err := tx.db.RemoveMessage(item); !removed { // another replica was first, or the request has changed
			return cmp.Or(err, queue.Finish(tx.db, item))
		}
		if (kind == outbox.Glass) == (r.Glass != nil) { // once glass is broken, no approver is wanted
			tx.call(r, outbox.Message{Kind: kind, Request: r.ID, Reminder: item.Reminder}, quorum, members)
		}
		return nil
	})
}

// call queues a message for each of the people whom the request awaits, and whose time has come. Somebody
// who is locked out is called too, since they can still deny or flag, and again once they can answer.
func (tx *writeTx) call(r *request.Request, m outbox.Message, quorum config.Quorum, members directory.Roster) {
	for _, group := range members {
		tx.readPeople(group.Members)
	}
	due, called := tx.planCalls(r, quorum, members), map[UserID]request.Barrier{}
	if members.Err() != nil { // those who are missing from it have not forgotten their call
		maps.Copy(called, r.Called)
	}
	for _, a := range due.Candidates(quorum) {
		s := tx.view(r, a.ID, members).Status
		if !s.Awaits() || (s.Barrier != request.NoBarrier && s.Barrier != request.LockedOut) {
			continue
		}
		if before, known := r.Called[a.ID]; !known || m.Reminder || (before != request.NoBarrier && s.Barrier == request.NoBarrier) {
			m.To = a.ID
			tx.queue(m)
			m.Turn++
		}
		called[a.ID] = s.Barrier
	}
	r.Called = called
	tx.saveRequest(r)
}

// planCalls returns the people whose time has come, and stores who is to follow. It tells
// the requester when those who are called are too few to approve before the request expires.
func (tx *writeTx) planCalls(r *request.Request, quorum config.Quorum, members directory.Roster) directory.Roster {
	able := func(id UserID) bool {
		return !r.Barred(id) && (r.ApprovedBy(id) || tx.person(id).Barrier(r.Expires.Add(-time.Second)) == request.NoBarrier)
	}
	knows := func(id UserID) bool {
		_, called := r.Called[id]
		return called || r.ApprovedBy(id)
	}
	before, calls := r.Calls, request.Calls{First: cmp.Or(r.Calls.First, tx.now)}
	due, uncalled := members.Due(quorum, tx.now.Sub(calls.First), knows, able)
	open := request.GroupsOf(quorum)
	if r.Glass == nil {
		open = r.OpenGroups()
	}
	later := members.Next(open, due, able)
	if calls.Next = cmp.Or(uncalled, later); later != nil {
		calls.Again = calls.First.Add(later.After)
	}
	for _, name := range request.GroupsOf(quorum) {
		if err := members[name].Err(); err != nil {
			calls.Again = request.Earlier(cmp.Or(calls.Again, request.Never), tx.now.Add(request.RecheckAfter))
			if !errors.Is(err, directory.ErrPending) && slices.Contains(open, name) {
				calls.Unlisted = append(calls.Unlisted, name)
			}
		}
	}
	if r.State == request.Pending && !policy.IsBuiltin(r.Operation) { // a requester can vouch for their own device
		calls.Stranded = members.Unfilled(quorum, func(id UserID) bool { return !able(id) }) > 0
	}
	r.Calls = calls
	if calls.Stranded != before.Stranded || !reflect.DeepEqual(calls.Next, before.Next) || !slices.Equal(calls.Unlisted, before.Unlisted) {
		tx.redraw(r)
	}
	if r.State == request.Pending && calls.Stuck() && !before.Stuck() {
		tx.tellRequester(r, outbox.Outcome)
	}
	return due
}

// reconsider follows a change in whether a person can give a code. Their messages are
// redrawn, and each request that waits looks again at whom it can call.
func (tx *writeTx) reconsider(p *Person) {
	if p.Recall = (time.Time{}); p.Attempts.Locked(tx.now) && !p.Attempts.NeedsAdmin() {
		p.Recall = p.Attempts.LockedUntil
	}
	tx.savePerson(p)
	shown, err := tx.db.ShownTo(p.ID)
	tx.fail(err)
	for _, id := range shown {
		tx.queue(outbox.Message{Kind: outbox.Redraw, Request: id})
	}
	tx.callAgain(tx.live())
}

// callAgain has each request that waits for people look for any who have yet to hear of it.
func (tx *writeTx) callAgain(live []*request.Request) {
	for _, r := range live {
		if r.State == request.Pending && !r.AwaitsPreview() {
			tx.queue(outbox.Message{Kind: outbox.Approvers, Request: r.ID})
		}
		if r.Glass.AwaitsReview() {
			tx.queue(outbox.Message{Kind: outbox.Reviewers, Request: r.ID})
		}
	}
}
