package gate

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// A presented challenge is one that an unknown caller has sent, and that its request recognises.
type presented struct {
	text    string
	payload verify.Payload
	user    UserID
	seen    *request.Request // as it was then
	stood   bool             // whether the challenge could be answered then
}

// recognise gives every challenge that it does not know the same refusal as a wrong answer.
func (g *Gate) recognise(ctx context.Context, text string) (presented, error) {
	challenge, err := verify.ParseChallenge(text)
	if err != nil {
		return presented{}, errUnproven
	}
	payload, err := challenge.Payload()
	if err != nil {
		return presented{}, errUnproven
	}
	return fetch(ctx, g, func(tx *readTx) (p presented, err error) {
		p = presented{text: challenge.String(), payload: payload, user: UserID(payload.User)}
		if p.seen, err = tx.request(request.ID(payload.Request)); err != nil || tx.fate(p, p.seen) == "" {
			return presented{}, errUnproven
		}
		p.stood = tx.fate(p, p.seen) == request.ChallengeOpen
		return p, nil
	})
}

// fate is [request.ChallengeOpen] for a challenge that stands, whether or not its person may still answer.
func (tx *readTx) fate(p presented, r *request.Request) request.Fate {
	fate := r.FateOf(p.user, p.text, p.payload.Expired(tx.now))
	if fate == request.ChallengeOpen && !tx.stands(p.user, r.Challenges[p.user]) {
		return request.ChallengeClosed
	}
	return fate
}

// A Standing is what the holder of a person's challenge may know of its request.
type Standing struct {
	View
	User      UserID
	Now       time.Time
	Earliest  time.Time // as in a [Prompt]
	Challenge request.Fate
	Unchecked bool // their membership could not be checked, so the view's Part may be wrong
	Postable  bool
	CanStop   bool
	// These are nil unless the challenge stands and the person may act.
	Notes *Notes
	Texts verify.Texts
}

// Notes are what Slack shows beside a request's terms.
type Notes struct {
	UserName string
	Names    map[UserID]string // of the people in its parameters
	Lasts    time.Duration
}

// Standing says where a challenge's request stands for its person. It writes nothing, and
// logs no refusal, since whoever reads the audit log has the challenges that were signed.
func (g *Gate) Standing(ctx context.Context, challenge string) (Standing, error) {
	p, err := g.recognise(ctx, challenge)
	if err != nil {
		return Standing{}, err
	}
	// This decides nothing, so it makes do with the last known answers, as a stop does.
	who, notAMember := g.identify(ctx, p.user, directory.ToStop, append(g.policy.GroupsOf(p.seen), p.seen.GroupsFor(p.user)...)...)
	s, err := fetch(ctx, g, func(tx *readTx) (Standing, error) {
		r, err := tx.requestFor(p.user, p.seen.ID)
		if err != nil || tx.fate(p, r) == "" {
			return Standing{}, errUnproven
		}
		return tx.standing(p, r, who, notAMember == nil), nil
	})
	if err == nil && s.Notes != nil {
		s.Notes.Names = g.namesIn(ctx, s.Request)
	}
	return s, err
}

func (tx *readTx) standing(p presented, r *request.Request, who *member, fullMember bool) Standing {
	s := Standing{User: who.ID, Now: tx.now, Challenge: tx.fate(p, r)}
	s.View, s.Earliest = tx.outlook(r, who)
	if !r.State.Open() { // or an old export of the log would tell for ever whether the person is locked out or suspended
		s.Status.Barrier = request.NoBarrier
	}
	if r.Objected() {
		s.Status.Obstacle = cmp.Or(s.Status.Obstacle, request.Objected)
	}
	s.Unchecked = s.Status.Part == request.Onlooker && who.with(r.Answers).doubt(r.ApproverGroups()) != nil
	if s.Challenge != request.ChallengeOpen {
		return s
	}
	if !fullMember {
		s.Challenge = request.ChallengeClosed
		return s
	}
	if refusal := cmp.Or(tx.stillOpen(r), tx.mayProve(who, r)); refusal != nil {
		s.Challenge, s.Unchecked = request.ChallengeClosed, s.Unchecked || KindOf(refusal) == Unconfirmed
	}
	open := s.Challenge == request.ChallengeOpen
	s.Postable = open && tx.policy.Postable(r) && r.Challenges[who.ID].Misses < maxMisses
	group, refusal := tx.mayDeny(r, who)
	s.CanStop = r.AskedBy(who.ID) || refusal == nil
	if open || r.AskedBy(who.ID) || group != "" {
		s.Notes = &Notes{UserName: who.Name, Lasts: tx.policy.Timing(r).Lasts}
		s.Texts = tx.keys.texts(r)
		// A requester's challenge is older than the preview, and gives no right to a private one.
		maps.DeleteFunc(s.Texts, func(name string, _ verify.Text) bool { return p.payload.Texts[name] == "" })
	}
	return s
}

// namesIn leaves out whoever cannot be looked up soon.
func (g *Gate) namesIn(ctx context.Context, r *request.Request) map[UserID]string {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	names := map[UserID]string{}
	for _, value := range g.policy.Values(r) {
		if value.Kind != config.UserParam {
			continue
		}
		for _, id := range value.Items(value.Text) {
			if account, _ := g.directory.Account(ctx, UserID(id), directory.ToStop); account.Name != "" {
				names[account.ID] = account.Name
			}
		}
	}
	return names
}

var errCannotStop = refuse(StaleChallenge, "Nothing was denied, because this challenge no longer stands. If the request is still open, stop it in Slack.")

// StopFromPage is [Gate.Deny] for whoever holds a person's present challenge, or [Gate.Cancel] if
// that person asked. It returns the request as it left it, which is still open after an objection.
func (g *Gate) StopFromPage(ctx context.Context, challenge, typedNote string) (stopped *request.Request, err error) {
	p, err := g.recognise(ctx, challenge)
	if err != nil {
		return nil, err
	}
	if !p.stood { // it may be from the audit log, so nothing is logged in its person's name
		return nil, errCannotStop
	}
	try := attempt{verb: "stop from the page", stop: true}
	err = g.actOnSeen(ctx, Actor{User: p.user}, p.seen, try, func(tx *writeTx, who *member, r *request.Request) error {
		switch stopped = r; {
		case tx.fate(p, r) != request.ChallengeOpen:
			return errCannotStop
		case r.AskedBy(who.ID):
			tx.end(r, request.Cancelled, who.author("").from(request.Page), request.Result{By: who.ID, Note: tx.note(typedNote)})
			return nil
		}
		return tx.denyOrObject(r, who, request.Page, typedNote)
	})
	return stopped, err
}
