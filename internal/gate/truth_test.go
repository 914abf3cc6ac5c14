package gate_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// The game plays Slack here: it remembers what each message was last drawn from,
// and redraws one only when the gate asks for that.

type drawing struct {
	outbox.Message
	shows string
}

// shown is all of a view that a message can show. Only dialogs show obstacles.
func shown(v gate.View) string {
	v.Status.Obstacle, v.Status.ObstacleEnds = "", request.Never
	var grant request.GrantState
	if v.Grant != nil {
		grant = v.Grant.State
	}
	return string(request.Marshal([]any{v.Status, v.State, v.Result, v.Approvals, v.Overlap, grant, v.Expires}))
}

func (g *game) drawing(m outbox.Message) *drawing {
	if i := slices.IndexFunc(g.posted, func(d *drawing) bool { return d.Kind == m.Kind && d.Request == m.Request && d.To == m.To }); i >= 0 {
		return g.posted[i]
	}
	return nil
}

// deliver sends every message that can be sent, and reports whether that was all.
func (g *game) deliver(w *world) (all bool) {
	for progress := true; progress; {
		progress, all = false, true
		for _, item := range w.outbox() {
			sent := g.send(w, item)
			progress, all = progress || sent, all && sent
		}
	}
	return all
}

func (g *game) send(w *world, item outbox.Item) (sent bool) {
	switch {
	case item.Kind == outbox.Approvers || item.Kind == outbox.Reviewers:
		return w.FanOut(ctx, item) == nil
	case item.Kind == outbox.Redraw:
		for _, s := range must(w.Subjects(ctx, item.Request)) {
			g.posted[must(strconv.Atoi(s.Where.TS))].shows = shown(s.View)
		}
	case item.Kind == outbox.Card:
		s := must(w.Subject(ctx, item.Message))
		if g.cards[s.ID] = s.State; g.drawing(item.Message) == nil {
			g.posted = append(g.posted, &drawing{Message: item.Message})
		}
		g.drawing(item.Message).shows = shown(s.View)
	case item.Request != "" && item.Kind != outbox.Event:
		s := must(w.Subject(ctx, item.Message))
		s.Where.TS, g.posted = strconv.Itoa(len(g.posted)), append(g.posted, &drawing{item.Message, shown(s.View)})
		g.told[s.ID] = g.told[s.ID] || (item.Kind == outbox.Outcome && item.To != "")
		w.ok(w.Posted(ctx, item, s))
		return true
	}
	w.ok(w.db.Update(ctx, func(tx gate.Tx) error { return errOf(tx.RemoveMessage(item)) }))
	return true
}

// judgeMessages lets things get quiet. Then no message and no Home may contradict the
// stored state, offer what would be refused, or hide what waits for its reader.
func (g *game) judgeMessages(w *world) {
	if g.slackDown || w.Ready(ctx) != nil {
		return
	}
	w.CheckMembers(ctx)
	for range 3 { // a card that is shown begins a veto window
		w.work(func() { g.observe(w) })
		g.mail(w)
	}
	g.require(g.deliver(w), "some messages cannot be sent: %+v", w.outbox())
	g.checks++
	for _, d := range g.posted {
		if now := must(w.Subject(ctx, d.Message)); !now.Final() || d.To == "" {
			g.require(d.shows == shown(now.View), "%+v shows\n%s, but should show\n%s", d.Message, d.shows, shown(now.View))
		} else { // who the reader is no longer matters, so only the ending is compared
			g.require(strings.Contains(d.shows, string(request.Marshal(now.Result))), "%+v shows\n%s, but it ended as %+v", d.Message, d.shows, now.Result)
		}
	}
	for _, user := range enrolled {
		if !g.guests[user] {
			g.judgeHome(w, user)
		}
	}
}

func (g *game) judgeHome(w *world, user gate.UserID) {
	o := must(w.Overview(ctx, user))
	views := slices.Concat(o.Requests, o.Others)
	for _, v := range views {
		for _, action := range v.Status.Actions {
			err := g.rehearse(w, user, action, v.Request)
			// Somebody who has left the requesters' group keeps the button for a request that they have yet to confirm.
			g.require(err == nil || (action == request.Confirm && g.left[user]), "%s is offered to %s for %+v, and refused: %v", action, user, v.Request, err)
		}
	}
	for _, r := range read(w, func(db gate.Reader) ([]*request.Request, error) { return db.OpenRequests("") }) {
		if r.State != request.Pending || r.AskedBy(user) || g.rehearse(w, user, request.Approve, r) != nil {
			continue
		}
		g.require(slices.ContainsFunc(views, func(v gate.View) bool { return v.ID == r.ID && v.Status.Can(request.Approve) }), "the Home of %s hides %+v", user, r)
		g.require(g.drawing(outbox.Message{Kind: outbox.Call, Request: r.ID, To: user}) != nil, "%s was never called for %+v", user, r)
	}
}

// rehearse presses a button in a transaction that is then lost, and returns any refusal.
func (g *game) rehearse(w *world, user gate.UserID, action request.Action, r *request.Request) (err error) {
	w.faults.Plan(gatetest.Lost, gatetest.Lost) // the second would record the refusal
	defer w.faults.Plan()
	ask := func(op config.OperationName) error { return w.tryAsk(user, about(op, r.ID)) }
	switch action {
	case request.Confirm, request.Approve:
		err = errOf(w.Challenge(ctx, as(user), r.ID, r.Params[policy.FingerprintParam]))
	case request.Deny:
		err = w.Deny(ctx, as(user), r.ID, "")
	case request.Cancel:
		err = w.Cancel(ctx, as(user), r.ID)
	case request.BreakGlass:
		err = ask(policy.BreakGlass)
	case request.Accept:
		err = ask(policy.Review)
	case request.Flag:
		err = w.Flag(ctx, as(user), r.ID, "why")
	case request.RevertEarly, request.RetryRevert:
		err = ask(policy.Revert)
	case request.Settle:
		outcome := map[bool]string{true: "failed", false: policy.Reverted}[r.State == request.Unknown]
		err = w.tryAsk(user, with(about(policy.Settle, r.ID), policy.OutcomeParam, outcome))
	case request.ShowOnce: // no operation here has a secret output
	case request.Extend, request.AskAgain: // the bot opens a form, and asks the gate nothing that could refuse
	}
	if errors.Is(err, gatetest.ErrInjected) || gate.KindOf(err) == gate.TooSoon { // a rate limit says when to press it again
		return nil
	}
	return err
}
