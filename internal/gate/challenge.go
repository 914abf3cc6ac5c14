package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// timeToAnswer is the least that a challenge must have left to be shown again.
const timeToAnswer = time.Minute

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

// challenge returns the person's challenge, or a new one unless that has at least so long left.
// One that a link has shown stays to its end, since its answer may be under way.
func (tx *readTx) challenge(user UserID, r *request.Request, left time.Duration) (request.Challenge, error) {
	if ch := r.Challenges[user]; tx.stands(user, ch) && (ch.Linked || ch.Expires.Sub(tx.now) >= left) {
		return ch, nil
	}
	var nonce verify.Nonce
	rand.Read(nonce[:])
	expires := request.Earlier(tx.now.Add(tx.policy.Verification.ChallengeTTL), r.Expires).Truncate(time.Second)
	issued, err := tx.keys.oneTime(nonce).Issue(tx.policy.Payload(r, user, r.Role(), expires))
	return request.Challenge{ID: rand.Text()[:12], Nonce: nonce[:], Text: issued.String(), Expires: expires, Epoch: tx.person(user).Epoch}, err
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
	// People switch apps to answer, so a challenge stays while it is of use.
	ch, err := tx.challenge(who.ID, r, timeToAnswer)
	if err != nil {
		return Prompt{}, err
	}
	if !ch.InDialog {
		ch.InDialog = true
		tx.saveChallenge(r, who.ID, ch)
	}
	v := tx.view(r, who.ID, who.Roster)
	earliest, opens := tx.policy.EarliestStart(r, tx.now)
	if opens {
		v.Status.Obstacle, v.Status.ObstacleEnds = r.Obstacle(tx.circumstances(r), earliest)
	}
	if !opens || !earliest.After(tx.now) {
		earliest = time.Time{}
	}
	return Prompt{Ticket{r.ID, ch.ID}, ch.Text, tx.keysFor(who.ID, r), r.Role(), ch.Expires, v, who.Zone, earliest}, nil
}
