package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// The least that a challenge must have left to be shown again, without long texts and with them.
const (
	timeToAnswer = time.Minute
	timeToRead   = 15 * time.Minute
)

// A Ticket says which challenge a code answers. It is no secret.
type Ticket struct {
	Request   request.ID
	Challenge string
}

// A Prompt is a challenge, with what is needed to present it.
type Prompt struct {
	Ticket    Ticket
	Challenge string               // "cs1.…"
	Keys      []verify.Fingerprint // of the devices that can answer it
	Role      verify.Role
	Expires   time.Time
	Request   View
	Zone      string    // the person's own
	Earliest  time.Time // when it could start if it were approved now; zero for at once
}

// A ceremony is how people answer for a request. Only [enrolment] has its own.
type ceremony interface {
	// devices returns the keys whose codes count for the person in a role.
	devices(*Person, verify.Role) []Device
	// vet checks what the person typed before they get a challenge.
	vet(user UserID, typed string) error
	// accepted updates the person's record after a right code.
	accepted(p *Person, role verify.Role, now time.Time)
}

func ceremonyOf(r *request.Request) ceremony {
	if r.Origin == request.NewDevice {
		return enrolment{Request: r}
	}
	return usual{}
}

type usual struct{}

func (usual) devices(p *Person, _ verify.Role) []Device      { return p.Devices }
func (usual) vet(UserID, string) error                       { return nil }
func (usual) accepted(p *Person, _ verify.Role, _ time.Time) { p.Attempts.Wrong = 0 }

// Challenge returns what a person must answer to verify or approve a request.
// An admin who vouches for somebody else's device must give its fingerprint.
func (g *Gate) Challenge(ctx context.Context, actor Actor, id request.ID, fingerprint string) (prompt Prompt, err error) {
	err = g.actOn(ctx, actor, id, attempt{verb: "challenge"}, func(tx *writeTx, who *member, r *request.Request) error {
		if err := cmp.Or(tx.mayProve(who, r), ceremonyOf(r).vet(who.ID, fingerprint)); err != nil {
			return err
		}
		prompt, err = tx.prompt(who, r)
		return err
	})
	return prompt, err
}

// mayProve refuses a person whose code would not count for an open request.
func (tx *readTx) mayProve(who *member, r *request.Request) error {
	if err := wants(r, who.with(r.Answers)); err != nil {
		return err
	}
	if len(tx.devices(who.ID, r)) == 0 {
		return errNoDevice
	}
	return tx.person(who.ID).mayAnswer(tx.now)
}

// wants refuses anybody but those whose code an open request is waiting for.
func wants(r *request.Request, who *member) error {
	groups := r.GroupsFor(who.ID)
	cause := r.RefusesCode(request.Approver{ID: who.ID, Groups: who.Among(groups)})
	var err error
	switch {
	case r.State == request.Unverified && cause == "":
		for _, group := range groups {
			err = cmp.Or(err, who.require(group, "ask for "+string(r.Operation)))
		}
	case r.State != request.Unverified && !r.AskedBy(who.ID):
		// With a group in doubt, their approval could take a seat that only they could spare. But a
		// look-up may stay broken for long, and must not keep the group's other entries from counting.
		passing := slices.DeleteFunc(slices.Clone(groups), func(g config.GroupName) bool { return errors.Is(who.Doubt(g), directory.ErrLookUpFailed) })
		err = cmp.Or(who.requireAny(groups, "approve this"), who.doubt(passing))
	}
	if err == nil && cause != "" {
		err = explain(r, cause)
	}
	return err
}

// nextExpiry returns when a challenge would expire if it were issued now.
func (tx *readTx) nextExpiry(r *request.Request) time.Time {
	return request.Earlier(tx.now.Add(tx.policy.ChallengeTTL(r)), r.Expires).Truncate(time.Second)
}

// worthShowing reports whether the person's challenge leaves time to answer it, or as much as a
// new one would. It is kept for as long as that, since its answer may be under way.
func (tx *readTx) worthShowing(user UserID, r *request.Request) bool {
	ch, enough := r.Challenges[user], min(timeToAnswer, tx.policy.ChallengeTTL(r)/2)
	if len(r.TextDigests()) > 0 {
		enough = timeToRead
	}
	return tx.stands(user, ch) && (ch.Expires.Sub(tx.now) >= enough || !tx.nextExpiry(r).After(ch.Expires))
}

// challenge returns the person's challenge, which it first replaces unless it is worth showing.
func (tx *writeTx) challenge(user UserID, r *request.Request) (request.Challenge, error) {
	if tx.worthShowing(user, r) {
		return r.Challenges[user], nil
	}
	var nonce verify.Nonce
	rand.Read(nonce[:])
	ch := request.Challenge{ID: rand.Text()[:12], Nonce: nonce[:], Expires: tx.nextExpiry(r), Epoch: tx.person(user).Epoch}
	issued, err := tx.keys.oneTime(nonce).Issue(tx.policy.Payload(r, user, r.Role(), ch.Expires))
	if err != nil {
		return ch, err
	}
	ch.Encrypted = encrypt(tx.keys, challengePlace(r, user), issued.String())
	r.Remember(user, issued.String())
	tx.saveChallenge(r, user, ch)
	return ch, nil
}

func challengePlace(r *request.Request, user UserID) string {
	return "challenge " + string(r.ID) + " " + string(user)
}

// textOf returns the person's present challenge ("cs1.…"), or "" if they have none.
func (tx *readTx) textOf(r *request.Request, user UserID) string {
	ch := r.Challenges[user]
	if ch.Encrypted == nil {
		return ch.Text
	}
	text := decrypt[string](tx.keys, challengePlace(r, user), ch.Encrypted)
	if text == nil {
		tx.fail(fmt.Errorf("a stored challenge of request %s is damaged", r.ID))
		return ""
	}
	return *text
}

func (tx *writeTx) saveChallenge(r *request.Request, user UserID, ch request.Challenge) {
	if r.Challenges == nil {
		r.Challenges = map[UserID]request.Challenge{}
	}
	r.Challenges[user] = ch
	tx.saveRequest(r)
}

func (tx *readTx) keysFor(user UserID, r *request.Request) (keys []verify.Fingerprint) {
	for _, d := range tx.devices(user, r) {
		keys = append(keys, d.Fingerprint)
	}
	return keys
}

// prompt returns the person's challenge for a dialog.
func (tx *writeTx) prompt(who *member, r *request.Request) (Prompt, error) {
	ch, err := tx.challenge(who.ID, r)
	if err != nil {
		return Prompt{}, err
	}
	if !ch.InDialog {
		ch.InDialog = true
		tx.saveChallenge(r, who.ID, ch)
	}
	v, earliest := tx.outlook(r, who)
	return Prompt{Ticket{r.ID, ch.ID}, tx.textOf(r, who.ID), tx.keysFor(who.ID, r), r.Role(), ch.Expires, v, who.Zone, earliest}, nil
}

// outlook is a view for somebody who is about to answer. If the request still waits for answers, it
// says when it could start if it had them all now (zero for at once), and what would hold it then.
func (tx *readTx) outlook(r *request.Request, who *member) (View, time.Time) {
	v := tx.view(r, who.ID, who.Roster)
	earliest, opens := tx.policy.EarliestStart(r, tx.now)
	if !opens || (r.State != request.Unverified && r.State != request.Pending) {
		return v, time.Time{}
	}
	v.Status.Obstacle, v.Status.ObstacleEnds = r.Obstacle(tx.circumstances(r), earliest)
	if !earliest.After(tx.now) {
		return v, time.Time{}
	}
	return v, earliest
}
