package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/signers"
)

const notATry = " That was not counted as a try."

var errStaleChallenge = refuse(StaleChallenge, "That challenge has expired or been replaced."+notATry)

// Answer checks a typed code or a pasted long answer, and returns the request as that left it.
func (g *Gate) Answer(ctx context.Context, actor Actor, ticket Ticket, typed string) (View, error) {
	a, err := parseAnswer(typed)
	if err != nil {
		return View{}, err
	}
	var c checker
	seen, err := fetch(ctx, g, func(tx *readTx) (*request.Request, error) {
		r, err := tx.requestFor(actor.User, ticket.Request)
		if err == nil {
			c = tx.checkerFor(actor.User, r, ticket.Challenge)
		}
		return r, err
	})
	if err != nil {
		return View{}, err
	}
	return g.answer(ctx, actor, seen, c, a, (*writeTx).recordFailedAttempt)
}

// A penalty is what a wrong answer costs. It returns what to tell the sender.
type penalty func(*writeTx, *member, *request.Request, answer) error

func (g *Gate) answer(ctx context.Context, actor Actor, seen *request.Request, c checker, a answer, charge penalty) (View, error) {
	var answered View
	var wrong error // not the rule's own error, since the failed attempt must commit
	err := g.actOnSeen(ctx, actor, seen, attempt{verb: "answer"}, func(tx *writeTx, who *member, r *request.Request) error {
		// Every refusal comes before the check, so that none tells a guesser
		// anything for free.
		if err := tx.mayProve(who, r); err != nil {
			return err
		}
		if a.long == nil && tx.policy.Signed(r) {
			return refuse(Invalid, "This operation is signed, so it takes the long answer (csa1.…), and no code."+notATry)
		}
		if ch := r.Challenges[who.ID]; ch.ID != c.challenge || !tx.stands(who.ID, ch) {
			return errStaleChallenge
		}
		if e, right := tx.check(who.ID, r, c, a); right {
			err := tx.accept(who, r, e)
			answered = tx.view(r, who.ID, who.Roster)
			return err
		}
		wrong = charge(tx, who, r, a)
		return nil
	})
	if err = cmp.Or(err, wrong); err != nil {
		return View{}, err
	}
	return answered, nil
}

// stands reports whether a person's challenge can be answered. The zero one cannot.
func (tx *readTx) stands(user UserID, ch request.Challenge) bool {
	return tx.now.Before(ch.Expires) && ch.Epoch == tx.person(user).Epoch
}

// recordFailedAttempt is the penalty in Slack: a try for each different answer.
func (tx *writeTx) recordFailedAttempt(who *member, r *request.Request, a answer) error {
	p, ch, tag := tx.person(who.ID), r.Challenges[who.ID], tx.keys.answerTag(r.ID, a)
	charged, left := tx.policy.Lockout().Charge(p.Attempts, tx.now)
	if slices.Contains(ch.Wrong, tag) {
		return wrongCode(left + 1)
	}
	p.Attempts, ch.Wrong = charged, append(ch.Wrong, tag)
	tx.saveChallenge(r, who.ID, ch)
	tx.savePerson(p)
	tx.record(who.author(""), audit.Entry{Event: audit.WrongCode, Request: string(r.ID), Operation: r.Operation, Role: r.Role()})
	if left > 0 {
		return wrongCode(left)
	}
	p.Epoch++
	var lock audit.Entry
	if !p.Attempts.NeedsAdmin() {
		lock.Until = p.Attempts.LockedUntil
	}
	tx.changed(p, audit.Locked, server, lock)
	return p.mayAnswer(tx.now)
}

func wrongCode(triesLeft int) error {
	if triesLeft == 1 {
		return refuse(WrongCode, "Wrong code. 1 try left.")
	}
	return refuse(WrongCode, fmt.Sprintf("Wrong code. %d tries left.", triesLeft))
}

// accept spends the challenge and moves the request on.
func (tx *writeTx) accept(who *member, r *request.Request, e evidence) error {
	if err := e.pinSigningKey(); err != nil {
		return err
	}
	r.Spend(who.ID)
	p := tx.person(who.ID)
	ceremonyOf(r).accepted(p, r.Role(), tx.now)
	tx.savePerson(p)
	proof := request.Proof{User: who.ID, Name: who.Name, Device: e.device.Fingerprint, At: tx.now, SigningKey: e.device.SigningKey, Answer: e.tag}
	if e.signature != nil {
		proof.Signed = signers.Encode(*e.signature)
	}
	tx.recordMembers(who.Roster)
	entry := audit.Entry{Event: audit.Approved, Role: r.Role(), Device: proof.Device, Grace: e.grace, Signed: proof.Signed}
	if r.State == request.Unverified {
		proof.Group = r.Requesters
		r.Proof, entry.Event = &proof, audit.Verified
		tx.advance(r, who.author(proof.Group), entry)
		tx.collectApprovals(r)
		return nil
	}
	who = who.with(r.Answers)
	proof.Groups = who.Among(r.GroupsFor(who.ID))
	for _, seat := range r.Seating(request.Approver{ID: who.ID, Groups: proof.Groups}) {
		if seat.By == who.ID && who.In(seat.Group) {
			proof.Group = seat.Group
		}
	}
	r.Approvals = append(r.Approvals, proof)
	tx.advance(r, who.author(proof.Group), entry)
	delete(r.Called, who.ID)
	if !tx.scheduleIfApproved(r) && r.Calls.Next != nil { // their seat may be the one that it was for
		tx.callAgain([]*request.Request{r})
	}
	return nil
}
