package bot

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// inChannel gives a card that everybody sees the buttons that somebody could use.
var inChannel = gate.Permissions{Answer: true, Deny: true, Cancel: true, Revert: true, Settle: true, Review: true}

// card draws a request as it stands now, from the gate's state alone.
func (b *Bot) card(r *request.Request, may gate.Permissions) []slack.Block {
	blocks := []slack.Block{header(r.Title), rich(b.terms(r, withoutFingerprint)...), rich(b.progress(r)...)}
	return withButtons(blocks, cardButtons(r, may)...)
}

// briefCard stands in for a card that Slack finds too long.
func (b *Bot) briefCard(r *request.Request, may gate.Permissions) []slack.Block {
	blocks := []slack.Block{header(r.Title), rich(line(headline(r)...), line(b.state(r)...))}
	return withButtons(blocks, append(cardButtons(r, may), button("Details", showRequest, r.ID))...)
}

// placeholderCard is what gets posted; the card proper is always an update. A
// post whose answer is lost is made again, and the copy that the bot does not
// know about must not show a state that will go stale.
func placeholderCard(r *request.Request) []slack.Block {
	return []slack.Block{rich(line(append(headline(r), text(". See "), code("/countersign status "+string(r.ID)))...))}
}

func headline(r *request.Request) []span {
	spans := []span{mention(r.Requester), text(" asks for "), code(string(r.Operation)), text(" · "), code(string(r.ID))}
	if r.Risk != "" {
		spans = append(spans, text(" · "), bold(string(r.Risk)+" risk"))
	}
	return spans
}

// An enrolment's fingerprint appears only in a challenge: an admin must get it
// from the person, not from Slack.
type fingerprintRule bool

const (
	withFingerprint    fingerprintRule = true
	withoutFingerprint fingerprintRule = false
)

// terms shows all that was asked for.
func (b *Bot) terms(r *request.Request, fingerprint fingerprintRule) []paragraph {
	parts := []paragraph{line(headline(r)...)}
	if len(r.Holders) > 0 {
		parts = append(parts, line(append([]span{bold("Token held by ")}, mentions(r.Holders)...)...))
	}
	parts = append(parts, behind(r)...)
	var params []paragraph
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		if r.Operation != policy.Enroll || name != policy.FingerprintParam || fingerprint == withFingerprint {
			params = append(params, line(append([]span{bold(name + " ")}, b.paramValue(r, name)...)...))
		}
	}
	if len(params) > 0 {
		parts = append(parts, bullets(params...))
	}
	if r.RunBy == request.Caller {
		parts = append(parts, line(bold("The caller will run")), verbatim(r.Command))
	}
	if r.Reason != "" {
		parts = append(parts, line(bold("Reason")), quote(r.Reason))
	}
	if r.Preview != nil && !r.AwaitsPreview() {
		parts = append(parts, line(bold("Will affect")), verbatim(r.Preview.Text))
	}
	if r.Source != "" {
		parts = append(parts, line(bold("Source "), text("screened message "), code(string(r.Source))))
	}
	return append(parts, b.timing(r)...)
}

// behind sets what an issuer has signed apart from what a pipeline only claims.
func behind(r *request.Request) (parts []paragraph) {
	if r.Job == nil {
		if r.For != "" {
			parts = append(parts, line(bold("For "), mention(r.For), text(", as the pipeline claims. They cannot approve.")))
		}
		return parts
	}
	spans := []span{bold("Verified job")}
	for _, fact := range r.Job.Facts() {
		spans = append(spans, text(" · "+fact[0]+" "), code(fact[1]))
	}
	if r.For == "" {
		return []paragraph{line(spans...), line(bold("⚠️ Its actor has no Slack id"), text(", so nothing keeps them from approving."))}
	}
	return []paragraph{line(spans...), line(bold("For "), mention(r.For), text(", the job's actor. They cannot approve."))}
}

// timing tells those who have yet to decide when their word takes effect, and for how long.
func (b *Bot) timing(r *request.Request) (parts []paragraph) {
	if !r.State.Open() {
		return nil
	}
	t := b.policy.Timing(r)
	if t.Delay > 0 && r.State != request.Scheduled {
		parts = append(parts, line(bold("Veto window "), text(describe.Duration(t.Delay)+" between the last code and the start")))
	}
	if t.Window != nil && r.State != request.Scheduled {
		parts = append(parts, line(bold("Starts only "), text("within the schedule "+t.Window.Name+": "+describe.Hours(t.Window)+", "+t.Window.Zone)))
	}
	if t.Lasts > 0 {
		parts = append(parts, line(bold("Lasts "), text(describe.Duration(t.Lasts)+", and is then reverted")))
	}
	return append(parts, overlap(r)...)
}

func overlap(r *request.Request) []paragraph {
	switch {
	case r.Overlap == nil, r.Overlap.Superseded && !r.State.Open(): // the grant then says so
		return nil
	case r.Overlap.Superseded:
		return []paragraph{line(bold("Replaces "), code(string(r.Overlap.Request)), text(", which was to last until "), date(r.Overlap.Due),
			text(". Both then end when this one does."))}
	}
	return []paragraph{line(bold("⚠️ Overlaps "), code(string(r.Overlap.Request)), text(", which has the same revert, due "), date(r.Overlap.Due),
		text(". Whichever revert comes first ends both grants."))}
}

func (b *Bot) paramValue(r *request.Request, name string) []span {
	param := b.policy.Param(r, name)
	items, count := []string{r.Params[name]}, []span(nil)
	if param.List > 0 {
		items = param.Items(r.Params[name])
		count = []span{text(fmt.Sprintf("(%d) ", len(items)))}
	}
	switch param.Kind {
	case config.UserParam:
		return append(count, mentions(items)...)
	case config.TimeParam:
		return append(count, dates(items)...)
	case config.PatternParam, config.ChoiceParam, config.IntegerParam, config.DecimalParam, config.DurationParam:
	}
	return append(count, code(strings.Join(items, ", ")))
}

func dates(items []string) (spans []span) {
	for _, item := range items {
		value := code(item)
		if t, err := time.Parse(time.RFC3339, item); err == nil {
			value = date(t)
		}
		spans = append(spans, value, text(", "))
	}
	return spans[:len(spans)-1]
}

func mentions[ID ~string](ids []ID) (spans []span) {
	for i, id := range ids {
		if i > 0 {
			spans = append(spans, text(", "))
		}
		spans = append(spans, mention(gate.UserID(id)))
	}
	return spans
}
