package bot

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

var (
	errBusy  = &gate.Refusal{Kind: gate.TooSoon, Message: "Countersign is busy, and did nothing with this. Try again in a moment."}
	errPanic = &gate.Refusal{Kind: gate.Conflict, Message: "Countersign hit a bug, which it has logged. Check /countersign status before you try again."}
	errFault = &gate.Refusal{Kind: gate.Conflict, Message: "Countersign cannot use its database right now, so this is not confirmed. " +
		"Check /countersign status before you try again, and tell whoever runs Countersign if it goes on."}
)

// refusalOf returns what a person may be told about err.
func (b *Bot) refusalOf(e *event, err error) *gate.Refusal {
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		return refusal
	}
	b.metrics.Failures.WithLabelValues(metrics.Fault).Inc()
	b.log.Error("cannot handle an event", "kind", e.kind, "user", e.user, "error", err)
	return errFault
}

func misuse(message string) error { return &gate.Refusal{Kind: gate.Invalid, Message: message} }

// maxFaults bounds the characters of a form's error messages together. They fit an acknowledgement even at six bytes each.
const maxFaults = 2800

// problem shows a refusal or a fault.
func (b *Bot) problem(e *event, err error) reply {
	refusal := b.refusalOf(e, err)
	inputs := e.inputs.Reveal()
	switch {
	case e.kind == suggestion:
		return b.suggest(e, policy.Matches{}, refusal.Message)
	case refusal.Kind == gate.Repeated && e.kind != submission:
		return reply{}
	case e.kind != submission || len(inputs) == 0:
		return say(refusalBlock(refusal))
	}
	faults := map[string]string{}
	for field, fault := range refusal.Fields {
		if in, ok := inputs[field]; ok {
			faults[in.block] = shorten(fault, maxFaults/len(refusal.Fields))
		}
	}
	if len(faults) == 0 {
		first := slices.Min(slices.Collect(maps.Keys(inputs)))
		faults[inputs[first].block] = withAdvice(refusal).Message
		if !refusal.Until.IsZero() { // plain text cannot show a time in the reader's zone
			wait := (refusal.Until.Sub(b.now()) + time.Second - 1).Truncate(time.Second)
			faults[inputs[first].block] += " Try again in " + quantity.Duration(wait) + "."
		}
	}
	return reply{faults: faults}
}

// withAdvice adds to the gate's refusal what only holds in Slack.
func withAdvice(r *gate.Refusal) *gate.Refusal {
	advised := *r
	switch r.Kind {
	case gate.NoDevice:
		advised.Message += " Start with /countersign enroll, or if you have, give an admin the fingerprint outside Slack."
	case gate.PasswordTyped:
		advised.Message = "Never type the daily password into Slack. " + r.Message
	case gate.Repeated:
		advised.Message += " See /countersign status."
	default:
	}
	if r.Cause != nil {
		advised.Message += " " + trouble(r.Cause)
	}
	return &advised
}

func refusalBlock(r *gate.Refusal) slack.Block {
	spans := []span{text("⚠️ " + withAdvice(r).Message)}
	if !r.Until.IsZero() {
		spans = append(spans, text(" Try again "), date(r.Until), text("."))
	}
	return rich(line(spans...))
}
