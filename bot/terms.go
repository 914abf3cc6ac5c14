package bot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// operationName is what people type for a configured operation, and plain words for a built-in one.
func operationName(v gate.View) string {
	builtin, _ := policy.BuiltinNamed(v.Operation)
	return cmp.Or(builtin.Noun, string(v.Operation))
}

func headline(v gate.View) []span {
	what := code(operationName(v))
	if policy.IsBuiltin(v.Operation) {
		what = text(operationName(v))
	}
	verb := " asked for "
	if v.State.Open() {
		verb = " asks for "
	}
	spans := []span{mention(v.Requester), text(verb), what, text(" · "), code(string(v.ID))}
	if v.Risk != "" {
		spans = append(spans, text(" · "), bold(string(v.Risk)+" risk"))
	}
	return spans
}

// terms shows all that was asked for. For a built-in operation on a request, that is the request.
func (b *Bot) terms(v gate.View, fingerprint fingerprintRule) []paragraph {
	return b.termsWithin(v, fingerprint, roomInMessage)
}

// termsWithin is [Bot.terms], with room bytes for the long texts.
func (b *Bot) termsWithin(v gate.View, fingerprint fingerprintRule, room int) []paragraph {
	if v.Target != nil {
		parts := slices.Concat([]paragraph{line(bold(v.Target.Title))}, b.termsWithin(*v.Target, fingerprint, room), b.valueList(v, fingerprint))
		if v.Reason != "" {
			parts = append(parts, line(bold("Your reason for "+operationName(v))), quote(v.Reason))
		}
		return parts
	}
	parts := []paragraph{line(headline(v)...)}
	if len(v.Holders) > 0 {
		parts = append(parts, line(append([]span{bold("Token held by ")}, mentions(v.Holders)...)...))
	}
	parts = slices.Concat(parts, behind(v.Request), b.valueList(v, fingerprint), b.texts(v, room))
	if v.RunBy == request.Caller {
		parts = append(parts, line(bold("The caller will run")), verbatim(v.Command))
	}
	if v.Reason != "" {
		parts = append(parts, line(bold("Reason")), quote(v.Reason))
	}
	parts = append(parts, preview(v.Request, room)...)
	if v.Source != "" {
		parts = append(parts, line(bold("Source "), text("screened message "), code(string(v.Source))))
	}
	return append(parts, b.timing(v.Request)...)
}

// gist shows enough of a request to tell it from others, in a size that suits a list.
func (b *Bot) gist(v gate.View) []paragraph {
	const mostValues, longest = 6, 80
	if v.Target != nil {
		return b.gist(*v.Target)
	}
	var spans []span
	values := b.values(v, withoutFingerprint)
	for _, value := range values[:min(len(values), mostValues)] {
		spans = append(append(spans, text(" · ")), valueSpans(value, longest)...)
	}
	if len(values) > mostValues {
		spans = append(spans, text(" · …"))
	}
	if v.Reason != "" {
		spans = append(spans, text(" · "), bold("Reason"))
	}
	parts := []paragraph{line(headline(v)...)}
	if len(spans) > 0 {
		parts = append(parts, line(spans[1:]...))
	}
	if v.Reason != "" {
		parts = append(parts, quote(shorten(v.Reason, longest)))
	}
	return parts
}

func (b *Bot) values(v gate.View, fingerprint fingerprintRule) []policy.Value {
	return slices.DeleteFunc(b.policy.Values(v.Request), func(value policy.Value) bool {
		return v.Operation == policy.Enroll && value.Name == policy.FingerprintParam && fingerprint == withoutFingerprint
	})
}

func (b *Bot) valueList(v gate.View, fingerprint fingerprintRule) []paragraph {
	var items []paragraph
	for _, value := range slices.DeleteFunc(b.values(v, fingerprint), isText) {
		items = append(items, line(valueSpans(value, len(value.Text))...))
	}
	if len(items) == 0 {
		return nil
	}
	return []paragraph{bullets(items...)}
}

// valueSpans shows a value with its label, and cuts it at about the given length.
func valueSpans(value policy.Value, longest int) []span {
	if value.Label == "" {
		return []span{text(value.Text)}
	}
	spans, items := []span{bold(value.Label + " ")}, value.Items(value.Text)
	if value.List > 0 {
		spans = append(spans, text(fmt.Sprintf("(%d) ", len(items))))
	}
	var more []span
	if fit := strings.Count(value.Text[:min(longest, len(value.Text))], ",") + 1; fit < len(items) {
		items, more = items[:fit], []span{text(", …")}
	}
	switch value.Kind {
	case config.UserParam:
		return slices.Concat(spans, mentions(items), more)
	case config.TimeParam:
		return slices.Concat(spans, dates(items), more)
	case config.TextParam:
		return append(spans, code(shorten(strings.Join(strings.Fields(value.Text), " "), longest)), text(" ("+sizeOf(value.Text)+")"))
	case config.PatternParam, config.ChoiceParam, config.IntegerParam, config.DecimalParam, config.DurationParam, config.AddressParam:
	}
	return slices.Concat(spans, []span{code(shorten(strings.Join(items, ", "), longest+len(items)))}, more)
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

// behind says who is behind a pipeline's request. It keeps what a job's issuer has signed apart from what a pipeline only claims.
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

// An enrolment's fingerprint appears only in a challenge: an admin must get it
// from the person, not from Slack.
type fingerprintRule bool

const (
	withFingerprint    fingerprintRule = true
	withoutFingerprint fingerprintRule = false
)
