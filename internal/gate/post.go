package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// maxMisses wrong answers, posted by anybody, close a challenge to all posts.
const maxMisses = 10

// errUnproven is the one reply to a caller who has proved nothing.
var errUnproven = refuse(Unproven, "The answer was not accepted: it is wrong, or the request no longer waits for it.")

// PostAnswer is [Gate.Answer] for a long answer from an unknown caller. Until the
// answer has proved who that is, nothing is looked up, logged or charged in
// anybody's name.
func (g *Gate) PostAnswer(ctx context.Context, text string) (View, error) {
	long, err := verify.ParseLongAnswer(text)
	if err != nil {
		return View{}, errUnproven
	}
	id, user, a := request.ID(long.Request), UserID(long.User), answer{long: &long}
	var ticket Ticket
	var c checker
	var right bool
	r, err := fetch(ctx, g, func(tx *readTx) (*request.Request, error) {
		r, err := tx.requestFor(user, id)
		if err != nil {
			return nil, errUnproven
		}
		ch := r.Challenges[user]
		if issued, err := verify.ParseChallenge(tx.textOf(r, user)); err == nil && long.For(issued) && tx.policy.Postable(r) && ch.Misses < maxMisses {
			ticket, c = Ticket{r.ID, ch.ID}, tx.checkerFor(user, r, ch.ID)
			_, right = tx.check(user, r, c, a)
		}
		return r, nil
	})
	switch {
	case err != nil:
		return View{}, err
	case g.provedWith(r, a):
		return g.channelView(ctx, id)
	case !right:
		return View{}, g.miss(ctx, user, ticket)
	}

	answered, err := g.answer(ctx, Actor{User: user}, r, c, a, func(*writeTx, *member, *request.Request, answer) error { return errUnproven })
	if err != nil {
		if v, viewErr := g.channelView(ctx, id); viewErr == nil && g.provedWith(v.Request, a) { // a copy came in between
			return v, nil
		}
	}
	return answered, err
}

// channelView returns a request as its card shows it.
func (g *Gate) channelView(ctx context.Context, id request.ID) (View, error) {
	return fetch(ctx, g, func(tx *readTx) (View, error) {
		r, err := tx.request(id)
		if err != nil {
			return View{}, err
		}
		return tx.view(r, "", nil), nil
	})
}

func (g *Gate) provedWith(r *request.Request, a answer) bool {
	tag := g.keys.answerTag(r.ID, a)
	return slices.ContainsFunc(r.Proofs(), func(p request.Proof) bool { return p.Answer == tag })
}

// miss counts a wrong answer against the challenge that it names, if any. A
// challenge that a dialog shows outlives the count, for the dialog alone: otherwise
// whoever has a person's link could keep them from approving.
func (g *Gate) miss(ctx context.Context, user UserID, ticket Ticket) error {
	if ticket == (Ticket{}) {
		return errUnproven
	}
	err := g.writeRequest(ctx, ticket.Request, func(tx *writeTx, r *request.Request) error {
		if ch := r.Challenges[user]; ch.ID == ticket.Challenge {
			ch.Misses++
			tx.saveChallenge(r, user, ch)
			if ch.Misses >= maxMisses && !ch.InDialog {
				delete(r.Challenges, user)
			}
		}
		return nil
	})
	if err != nil {
		g.opt.Log.Warn("cannot count a wrong answer", "request", ticket.Request, "error", err)
	}
	return errUnproven
}
