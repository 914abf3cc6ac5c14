package gate_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// cardOnly returns a request whose card is the only notice that waits.
func (w *world) cardOnly() request.ID {
	id := w.submit(rae, draft("pair", "1"))
	w.mail()
	w.ok(w.approve(sam, id))
	return id
}

func TestALeaseKeepsANoticeFromOtherServers(t *testing.T) {
	w := newWorld(t)
	w.cardOnly()
	other := w.replica(0)
	equal(w, "leased", len(w.lease()), 1)
	w.clock.Advance(outbox.Lease - 1)
	equal(w, "leased twice", len(other.lease()), 0)
	w.clock.Advance(1) // the first server has crashed
	d := other.lease()[0]

	d.Failures++
	w.ok(other.Outbox().Postpone(ctx, 5*time.Second, d))
	w.clock.Advance(5*time.Second - 1)
	equal(w, "leased early", len(w.lease()), 0)
	w.clock.Advance(1)
	equal(w, "the backlog", must(w.Outbox().Backlog(ctx)), outbox.Backlog{Messages: 1, Oldest: outbox.Lease + 5*time.Second})
	d = w.lease()[0]
	equal(w, "failures", d.Failures, 1)
	w.ok(w.Outbox().Sent(ctx, d))
	equal(w, "left", len(w.outbox()), 0)
}

func TestACardThatChangesWhileItIsDrawnIsDrawnAgain(t *testing.T) {
	w := newWorld(t)
	id := w.cardOnly()
	drawing := w.lease()[0]
	w.ok(w.approve(sue, id))
	equal(w, "drawn by two at once", len(w.lease()), 0)
	w.ok(w.Outbox().Sent(ctx, drawing))

	where := outbox.Position{Message: outbox.Message{Kind: outbox.Card, Request: id}, In: "C0APPROVALS", TS: "1.2"}
	drawing = must(w.Outbox().PlaceCard(ctx, w.lease()[0], where))
	equal(w, "the card's place", must(w.Outbox().Card(ctx, id)), where)
	w.ok(w.Cancel(ctx, as(rae), id))
	w.ok(w.Outbox().Sent(ctx, drawing))
	w.wantMail("card")
}

func TestACardIsPostedAndDrawnUnderOneLease(t *testing.T) {
	w := newWorld(t)
	id := w.cardOnly()
	where := outbox.Position{Message: outbox.Message{Kind: outbox.Card, Request: id}, In: "C0APPROVALS", TS: "1.2"}
	drawing := must(w.Outbox().PlaceCard(ctx, w.lease()[0], where))
	equal(w, "drawn by two at once", len(w.lease()), 0)
	w.ok(w.Outbox().Sent(ctx, drawing))
	equal(w, "left", len(w.outbox()), 0)
}

func TestACardDrawnAfterItsLeaseIsDrawnAgain(t *testing.T) {
	w := newWorld(t)
	id := w.cardOnly()
	slow := w.lease()[0]
	w.clock.Advance(2 * time.Minute)
	w.ok(w.Cancel(ctx, as(rae), id))
	w.replica(0).wantMail("card")
	w.ok(w.Outbox().Sent(ctx, slow)) // which has put the older state back on the card
	w.wantMail("card")
}

func TestApproversAreCalledOnce(t *testing.T) {
	w := newWorld(t)
	w.submit(ada, draft("delete", "1"))
	batch := w.lease()
	call := batch[slices.IndexFunc(batch, func(d outbox.Item) bool { return d.Kind == outbox.Approvers })]
	w.slack.SetOutage(gatetest.Down)
	w.ok(w.FanOut(ctx, call))
	w.ok(w.FanOut(ctx, call))
	w.wantMail("review USAM") // whom the file lists
	w.slack.SetOutage(gatetest.Up)
	w.pass(request.RecheckAfter)
	w.wantMail("review USUE")
}

// personCounter counts the queries for a single person.
type personCounter struct {
	gate.Tx
	queries *int
}

func (c personCounter) Person(id gate.UserID) (*gate.Person, error) {
	*c.queries++
	return c.Tx.Person(id)
}

func TestCallingHundredsTakesNoQueryForEach(t *testing.T) {
	w := newWorld(t)
	leads := []gate.UserID{sue}
	for i := range 300 {
		leads = append(leads, gate.UserID(fmt.Sprint("ULEAD", i)))
	}
	w.slack.SetMembers("SLEADS", leads...)
	w.submit(ada, draft("delete", "1"))
	batch, queries := w.lease(), 0
	w.faults.Plan(func(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
		return store.Update(ctx, func(tx gate.Tx) error { return fn(personCounter{tx, &queries}) })
	})
	w.ok(w.FanOut(ctx, batch[slices.IndexFunc(batch, func(d outbox.Item) bool { return d.Kind == outbox.Approvers })]))
	equal(w, "queries for one person", queries, 0)
	w.wantMail("review USAM", "review USUE") // the others have no device
}

func TestAWrongClockDelaysNoMessage(t *testing.T) {
	w := newWorld(t)
	w.cardOnly()
	equal(w, "its age by a slow clock", must(w.replica(-time.Second).Outbox().Backlog(ctx)).Oldest, 0)
	batch := w.replica(-time.Second).lease()
	equal(w, "queued by a faster clock, and due", len(batch), 1)
	w.ok(w.Outbox().Postpone(ctx, time.Hour, batch...))
	equal(w, "due by a clock that is a little slow", len(w.replica(-2*time.Second).lease()), 0)
	equal(w, "due after the clock stepped back", len(w.replica(-time.Minute).lease()), 1)
}

func TestMessagesGoInOrderOfUrgency(t *testing.T) {
	w := newWorld(t)
	stopped := w.cardOnly()
	w.ok(w.Host("test").RecordBackup(ctx))
	w.submit(rae, draft("delete", "1"))
	w.ok(w.Cancel(ctx, as(rae), stopped))
	w.ok(w.Freeze(ctx, as(ada), ""))
	var got []string
	for _, item := range w.lease() {
		got = append(got, fmt.Sprint(item.Priority, " ", item.Kind))
	}
	equal(w, "the order", strings.Join(got, ", "), "-1 card, -1 event, 0 card, 1 approvers, 2 event")
}

func TestAMessageThatIsOutOfDateAsItIsPostedIsRedrawn(t *testing.T) {
	w := newWorld(t)
	id := w.cardOnly()
	post := func(ts string, meanwhile func()) {
		item := outbox.Item{Message: outbox.Message{Kind: outbox.Call, Request: id, To: sue}}
		s := must(w.Subject(ctx, item.Message))
		meanwhile()
		w.mail()
		s.Where.In, s.Where.TS = "D1", ts
		w.ok(w.Posted(ctx, item, s))
	}
	post("1.1", func() {})
	w.wantMail()
	post("1.2", func() { w.ok(w.Cancel(ctx, as(rae), id)) })
	w.wantMail("redraw")
	post("1.3", func() {}) // it is final, so nothing is kept
	equal(w, "the messages that follow it", len(must(w.Subjects(ctx, id))), 2)
}

func TestALoneApproverIsNotCalledLast(t *testing.T) {
	w := newWorld(t)
	many := w.submit(rae, draft("pair", "1"))
	w.clock.Advance(time.Second)
	lone := w.submit(newcomer, builtin(policy.Enroll, policy.KeyParam, publicKey(newcomer)))
	for _, item := range w.lease() {
		if item.Kind == outbox.Approvers {
			w.ok(w.FanOut(ctx, item))
			w.clock.Advance(time.Second)
		}
	}
	var order []request.ID
	for _, item := range w.lease() {
		order = append(order, item.Request)
	}
	equal(w, "the order of the calls", fmt.Sprint(order), fmt.Sprint([]request.ID{many, lone, many, lone, many}))
}

func TestACheckpointIsPostedDailyIfTheLogHasGrown(t *testing.T) {
	w := newWorld(t)
	w.pass(24*time.Hour - 1)
	w.wantMail()
	w.pass(1)
	w.replica(0).work()
	equal(w, "the checkpoint's size", strings.Split(w.outbox()[0].Checkpoint, "\n")[1], strconv.Itoa(len(w.entries())))
	w.wantMail("checkpoint")
	w.pass(72 * time.Hour)
	w.wantMail()
	w.ask(rae, draft("solo", "1"))
	w.work()
	w.wantMail("checkpoint")
}
