package bot

import (
	"context"
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func (b *Bot) denyClicked(ctx context.Context, e *event) (reply, error) {
	v, err := b.gate.BeginDenial(ctx, e.actor(), e.request())
	if err != nil {
		return reply{}, err
	}
	parts := []paragraph{line(text("Denying "), code(e.value), text(" ends it permanently. It needs no code."))}
	if v.Request != nil {
		deadline := []span{text("While you keep this dialog open, the request will not start before "), date(request.Later(v.RunAt, v.Pauses[e.user])), text(".")}
		if v.Status.Phase == request.AwaitingTime && v.RunAt.Before(v.Pauses[e.user]) {
			deadline = append(deadline, text(" If you close it, the request can start from "), date(v.RunAt), text("."))
		}
		parts = slices.Concat([]paragraph{line(bold(v.Title))}, b.gist(v), parts, []paragraph{line(deadline...)})
	}
	r := show(modal{title: "Deny this request", submit: "Deny", purpose: denyRequest, memo: memo{Request: e.request()}, tellsOfClosing: true, blocks: []slack.Block{
		rich(parts...), noteField("The requester and the channel see this.").WithOptional(true),
	}})
	// The dialog needs Slack's API, and the denial must not.
	r.instead = func(ctx context.Context) (reply, error) {
		return b.deny(ctx, gate.Actor{User: e.user}, e.request(), "")
	}
	return r, nil
}

func noteField(hint string) *slack.InputBlock {
	hint += fmt.Sprintf(" At most %d characters.", policy.MaxReason)
	return field(policy.ReasonField, "Note", hint, textInput(policy.ReasonField, "", true))
}

func (b *Bot) denyClosed(ctx context.Context, e *event) (reply, error) {
	if err := b.gate.DropDenial(ctx, e.user, e.memo.Request); err != nil {
		b.log.Warn("cannot end a pause, which will run out by itself", "request", e.memo.Request, "error", err)
	}
	return reply{}, nil
}

func (b *Bot) denySubmitted(ctx context.Context, e *event) (reply, error) {
	return b.deny(ctx, e.actor(), e.memo.Request, plain.Spaces(e.input(policy.ReasonField)))
}

func (b *Bot) deny(ctx context.Context, actor gate.Actor, id request.ID, note string) (reply, error) {
	err := b.gate.Deny(ctx, actor, id, note)
	if gate.KindOf(err) == gate.Held {
		return b.stopped(err.Error(), note), nil
	}
	return b.stopped("You denied request "+string(id)+".", note), err
}

// stopped confirms a stop, and says if its note was cut or dropped.
func (b *Bot) stopped(done, note string) reply {
	_, uncutErr := b.policy.Note(note, b.now())
	if _, err := b.policy.StopNote(note, b.now()); err != nil {
		done += " Your note was left out. " + err.Error()
	} else if uncutErr != nil {
		done += fmt.Sprintf(" Your note was cut to %d characters.", policy.MaxReason)
	}
	return sayText(done)
}

func (b *Bot) cancelClicked(ctx context.Context, e *event) (reply, error) {
	err := b.gate.Cancel(ctx, e.actor(), e.request())
	if err == nil && e.surface == inModal { // the answer takes the place of a dialog that showed the request
		if details, err := b.showClicked(ctx, e); err == nil {
			return details, nil
		}
	}
	return sayText("You cancelled request " + e.value + "."), err
}

func (b *Bot) freeze(ctx context.Context, e *event, note string) (reply, error) {
	const done = "Frozen. Nothing new will run until an admin ends the freeze with /countersign unfreeze."
	if looksLikePassword(note) {
		return sayText(done + " Never type the daily password into Slack."), b.gate.Freeze(ctx, e.actor(), "")
	}
	return b.stopped(done, note), b.gate.Freeze(ctx, e.actor(), note)
}

func suspendButton(name string) slack.BlockElement {
	return dangerous(button(name, suspendSelf, ""), "Suspend your account?",
		"Your open requests and approvals are cancelled, and you can do nothing in Countersign until another admin restores you.", "Suspend")
}

func (b *Bot) offerSuspension(ctx context.Context, e *event) (reply, error) {
	_, err := b.gate.Devices(ctx, e.user, e.user)
	question := sayText("If somebody else may be using your Slack account, suspend it here.")
	return say(withButtons(question.words, suspendButton("Suspend my account"))...), err
}

func (b *Bot) suspendClicked(ctx context.Context, e *event) (reply, error) {
	const done = "Your account is suspended. Tell an admin, outside Slack, what happened."
	return sayText(done), b.gate.SuspendOwn(ctx, e.actor())
}
