package bot

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
	"github.com/countersign-bot/countersign/verify"
)

func (b *Bot) runCommand(ctx context.Context, e *event) (reply, error) {
	line := splitWord(e.typed.Reveal())
	if line.word == "freeze" { // whatever follows it
		return b.freeze(ctx, e, asProse(line.rest))
	}
	if looksLikePassword(line.word) || looksLikePassword(line.rest) || looksLikePassword(line.word+line.rest) {
		return reply{}, gate.ErrPasswordTyped
	}
	switch line.word {
	case "":
		return b.pickOperation(ctx, e)
	case "help", "h", "?":
		return b.help(ctx, e)
	case "status":
		return b.status(ctx, e, asValue(line.rest))
	case "devices":
		return b.devices(ctx, e, keyboard.Clean(asValue(line.rest)))
	case "inbox":
		return b.showInbox(ctx, e)
	case "suspend":
		if line.rest == "" {
			return b.offerSuspension(ctx, e)
		}
	case string(policy.Revoke):
		if _, err := verify.ParseFingerprint(line.rest); err == nil {
			e.value = line.rest
			return b.revokeClicked(ctx, e)
		}
	}
	op, ok := b.policy.Command(line.word)
	if !ok {
		return reply{}, misuse("That is not a command or an operation. See /countersign help.")
	}
	draft, doubts, err := draftOf(op, line, b.now())
	if errors.Is(err, gate.ErrPasswordTyped) {
		return reply{}, err
	} else if err != nil { // an operation's parameters are told only to those who may ask for it
		return reply{}, cmp.Or(b.gate.MayAsk(ctx, e.user, op), err)
	}
	if len(doubts) > 0 {
		return b.formWithDoubts(ctx, e, op, draft, doubts)
	}
	return b.askOrForm(ctx, e, op, draft)
}

func looksLikePassword(typed string) bool {
	_, err := verify.ParseCode(typed)
	return errors.Is(err, verify.ErrLooksLikePassword)
}

func usage(op *config.Operation) string {
	words := []string{"/countersign", string(op.Name)}
	add := func(word string, optional bool) {
		if optional {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	for _, param := range op.TypedParams() {
		add(param.Name+"=…", param.Default != "")
	}
	if takesReason(op) {
		add(`reason="…"`, policy.ReasonFor(op.Name) == policy.ReasonOptional)
	}
	return strings.Join(words, " ")
}

func takesReason(op *config.Operation) bool {
	return policy.ReasonFor(op.Name) != policy.ReasonNotAsked
}
