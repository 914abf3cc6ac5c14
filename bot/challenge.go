package bot

import (
	"context"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/verify"
)

const codeInput = "code"

var challengeWords = map[verify.Role]struct{ title, submit string }{
	verify.RoleRequest: {"Confirm your request", "Confirm"},
	verify.RoleApprove: {"Approve this request", "Approve"},
	verify.RoleEnroll:  {"Answer with the new key", "Confirm"},
}

func (b *Bot) challengeModal(p gate.Prompt, remark string) modal {
	v := p.Request
	blocks := []slack.Block{header(v.Title)}
	if remark != "" {
		blocks = append(blocks, refusalBlock(&gate.Refusal{Message: remark}))
	}
	blocks = append(blocks, rich(b.terms(v, withFingerprint)...))
	var outlook []paragraph
	if p.Role == verify.RoleRequest && !policy.IsBuiltin(v.Operation) {
		outlook = append(outlook, line(bold("Needs "), text(describe.Quorum(v.Quorum))))
	}
	if !p.Earliest.IsZero() {
		outlook = append(outlook, line(bold("Can start "), date(p.Earliest), text(" at the earliest")))
	}
	outlook = slices.Concat(outlook, obstacle(v), ruleChange(v))
	if v.Target != nil {
		outlook = slices.Concat(outlook, progress(*v.Target), despiteGlass(*v.Target))
	}
	if len(outlook) > 0 {
		blocks = append(blocks, rich(outlook...))
	}
	blocks = append(blocks, slack.NewDividerBlock())

	command, then, hint := "countersign respond ", "type its code", "The eight digits from your responder, or its long answer."
	if b.policy.Signed(v.Request) {
		command, then, hint = "countersign respond --sign ", "paste its long answer", "This operation is signed, so it takes your responder's long answer (csa1.…)."
	}
	how, buttons := "Run this on your device", []slack.BlockElement{button("Get a new challenge", openChallenge, v.ID)}
	if b.policy.ResponderURL != "" {
		open := button("Open the responder", openResponder, "").WithURL(responder.ChallengeLink(b.policy.ResponderURL, p.Challenge, p.Keys...))
		how, buttons = "Open the responder, or run this on your device", append([]slack.BlockElement{open.WithStyle(slack.StylePrimary)}, buttons...)
	}
	steps := how + ". Check what it shows, then " + then + " here."
	byLink := p.Role == verify.RoleRequest && b.policy.Postable(v.Request)
	if byLink {
		steps = "Open the responder, check what it shows, and confirm there. This dialog then follows by itself. " +
			"Or run this on your device, and " + then + " here."
	}
	blocks = withButtons(append(blocks, rich(
		line(text(steps+" The challenge lasts until "), date(p.Expires), text(".")),
		listing(command+p.Challenge),
	)), buttons...)
	if note := dateNote(b.now(), p.Zone); note != "" {
		blocks = append(blocks, footnote(note))
	}
	// A new block id clears a code that was typed for an earlier challenge.
	blocks = append(blocks, field(codeInput+"-"+p.Ticket.Challenge, "Code",
		hint+" Never type the daily password here.", textInput(codeInput, "", false)))

	words := challengeWords[p.Role]
	return modal{
		title: words.title, submit: words.submit, purpose: submitCode, blocks: blocks, follows: asChallenge,
		memo: memo{Request: p.Ticket.Request, Challenge: p.Ticket.Challenge, ByLink: byLink},
	}
}

// dateNote warns a person whose calendar disagrees with the password's. It
// names no date, since that would spell the password out.
func dateNote(now time.Time, zoneName string) string {
	zone, err := time.LoadLocation(zoneName)
	if err != nil || zoneName == "" {
		return ""
	}
	theirs, losAngeles := now.In(zone).Format(time.DateOnly), verify.LosAngeles(now).Format(time.DateOnly)
	switch {
	case losAngeles < theirs:
		return "In Los Angeles it is still your yesterday, and the daily password follows the date there."
	case losAngeles > theirs:
		return "In Los Angeles it is already your tomorrow, and the daily password follows the date there."
	}
	return ""
}

func (b *Bot) challengeClicked(ctx context.Context, e *event) (reply, error) {
	prompt, err := b.gate.Challenge(ctx, e.actor(), e.request(), "")
	if gate.KindOf(err) == gate.NeedsFingerprint {
		return show(vouchModal(e.request())), nil
	} else if err != nil {
		return reply{}, err
	}
	if prompt.Ticket.Challenge == e.memo.Challenge {
		return show(b.challengeModal(prompt, "This challenge is still good. Ask again once it has expired.")), nil
	}
	return show(b.challengeModal(prompt, "")), nil
}

func vouchModal(id request.ID) modal {
	return modal{title: "Vouch for a device", submit: "Continue", purpose: submitVouch, memo: memo{Request: id}, blocks: []slack.Block{
		rich(line(text("Ask the person for their key's fingerprint "), bold("outside Slack"),
			text(": face to face, or on a call where you know their voice. Whoever has stolen their Slack account can send you one too."))),
		field(policy.FingerprintParam, "Fingerprint", "Five groups of four hex digits.", textInput(policy.FingerprintParam, "", false)),
	}}
}

func (b *Bot) vouchSubmitted(ctx context.Context, e *event) (reply, error) {
	prompt, err := b.gate.Challenge(ctx, e.actor(), e.memo.Request, e.input(policy.FingerprintParam))
	if err != nil {
		return reply{}, err
	}
	return show(b.challengeModal(prompt, "")), nil
}

func (b *Bot) codeSubmitted(ctx context.Context, e *event) (reply, error) {
	v, err := b.gate.Answer(ctx, e.actor(), gate.Ticket{Request: e.memo.Request, Challenge: e.memo.Challenge}, e.input(codeInput))
	if gate.KindOf(err) == gate.StaleChallenge {
		remark := err.Error() + " Here is the present one."
		var prompt gate.Prompt
		if prompt, err = b.gate.Challenge(ctx, e.actor(), e.memo.Request, ""); err == nil {
			return show(b.challengeModal(prompt, remark)), nil
		}
	}
	switch gate.KindOf(err) {
	case gate.Locked, gate.Conflict, gate.Forbidden, gate.NoDevice, gate.NotFound: // no other code would help
		if v, ok := b.confirmedByLink(ctx, e); ok {
			return show(b.details(v)), nil
		}
		return say(refusalBlock(b.refusalOf(e, err))), nil
	}
	if err != nil {
		return reply{}, err
	}
	return show(b.accepted(v)), nil
}

// confirmedByLink reports whether the person's device has already confirmed the dialog's
// request. A page whose reply was lost shows a code, which is then of no use.
func (b *Bot) confirmedByLink(ctx context.Context, e *event) (gate.View, bool) {
	if !e.memo.ByLink {
		return gate.View{}, false
	}
	v, err := b.gate.Show(ctx, e.user, e.memo.Request)
	return v, err == nil && v.Proof != nil
}

// accepted is the dialog that follows a right code. After a built-in operation on another request, it shows that request.
func (b *Bot) accepted(v gate.View) modal {
	about := v
	if v.Target != nil {
		about = *v.Target
	}
	parts := []paragraph{line(bold("✅ Code accepted"), text(" for "), code(string(about.ID)), text("."))}
	switch {
	case v.Target != nil && v.Status.Phase == request.Starting:
		return asAccepted.modal("Countersign", v, message{rich(append(parts, line(text("Countersign is acting on it.")))...)})
	case v.Target != nil && v.State != request.Succeeded:
		parts = append(parts, line(bold(v.Title)))
		about = v
	}
	if v.Operation == policy.Revert && about.Grant != nil { // how the run ended would pass for how its revert did
		parts = append(parts, line(grantState(about)...))
	} else {
		parts = slices.Concat(parts, progress(about), obstacle(about))
	}
	switch asker := about.Status.Part == request.Asker; {
	case about.Origin == request.NewDevice && about.State == request.Pending && asker:
		parts = append(parts, line(text("Now the key needs somebody to vouch for it. Use a device that you have enrolled already, "+
			"or read an admin the fingerprint that your responder shows, outside Slack.")))
	case about.Origin == request.NewDevice && about.State == request.Succeeded && asker:
		parts = append(parts, youAreEnrolled())
	case about.Result == nil && asker:
		parts = append(parts, line(text("You will get the outcome by direct message.")))
	}
	blocks := message{rich(parts...)}
	if about.Status.Phase != request.Starting { // nobody could press a button in time
		blocks = withButtons(blocks, buttons(about)...)
	}
	return asAccepted.modal("Countersign", v, blocks)
}
