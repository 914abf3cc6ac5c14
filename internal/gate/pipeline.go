package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/jobtoken"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A Pipeline is the gate as the bearer of a token sees it. It can ask, watch,
// cancel, and run its own approved command. It has no way to approve.
type Pipeline struct {
	g     *Gate
	token *Token
	job   *trustedJob // nil for a stored token
}

var (
	errBadToken     = refuse(Unauthenticated, "The token is not known, or has been revoked.")
	errTokenExpired = refuse(Unauthenticated, "The token has expired.")
	errHoldersGone  = refuse(Unauthenticated, "Everybody who holds the token is suspended or deactivated.")
)

// Pipeline authenticates a token, for the length of one call.
func (g *Gate) Pipeline(ctx context.Context, bearer secret.Value[string]) (Pipeline, error) {
	if issuer := jobtoken.IssuerOf(bearer.Reveal()); issuer != "" {
		return g.jobPipeline(ctx, issuer, bearer.Reveal())
	}
	var present []UserID
	token, err := fetch(ctx, g, func(tx *readTx) (*Token, error) {
		token, err := tx.token(string(request.DigestOf(bearer.Reveal())))
		if err == nil {
			present = tx.unsuspended(token.Holders)
		}
		return token, err
	})
	if err == nil && g.directory.AllDeactivated(ctx, present...) {
		err = errHoldersGone
	}
	return Pipeline{g: g, token: token}, err
}

func (tx *readTx) token(hash string) (*Token, error) {
	token, err := tx.db.Token(hash)
	tx.fail(err)
	switch {
	case token == nil || !token.Revoked.IsZero():
		return nil, errBadToken
	case token.Expired(tx.now):
		return nil, errTokenExpired
	case len(tx.unsuspended(token.Holders)) == 0:
		return nil, errHoldersGone
	}
	return token, nil
}

// stillGood repeats what can have changed since the pipeline was authenticated.
func (p Pipeline) stillGood(tx *readTx) (err error) {
	if p.job == nil {
		_, err = tx.token(p.token.Hash)
	} else if p.token.Expired(tx.now) {
		err = errTokenExpired
	}
	return err
}

// act is [Gate.act] for a token.
func (p Pipeline) act(ctx context.Context, try attempt, rule func(*writeTx) error) error {
	err := p.g.writeFor(ctx, p.token.requester(), try, func(tx *writeTx) error {
		if err := p.stillGood(tx.readTx); err != nil {
			return err
		}
		return rule(tx)
	})
	return p.g.recordRefusal(ctx, p.token.author(), try.entry(), err)
}

// Operations returns the operations that the token may ask for, in the configuration's order.
func (p Pipeline) Operations() []config.Operation {
	return slices.DeleteFunc(slices.Clone(p.g.policy.Operations), func(op config.Operation) bool {
		return !slices.Contains(p.token.Operations, op.Name) || request.UsesRequester(&op)
	})
}

// Ask makes a request, with the command line that the caller will run if the
// operation is of that kind. Asking again with the same non-empty key returns
// the first request.
func (p Pipeline) Ask(ctx context.Context, draft policy.Draft, command []string, key string) (v View, created bool, err error) {
	try := attempt{verb: "ask"}
	op, known := p.g.policy.Operation(draft.Operation)
	var approvers directory.Roster
	if known {
		try.operation, approvers = op.Name, p.g.approversOf(ctx, op)
	}
	person, personErr := draft.For, error(nil)
	if p.job != nil {
		person, personErr = p.job.person(try.operation, draft.For)
	}
	var account directory.Account
	if person.Valid() {
		account, _ = p.g.directory.Account(ctx, person, directory.ToStop) // they give it no rights, so an outage does not stop it
	}
	err = p.act(ctx, try, func(tx *writeTx) error {
		if !known || !slices.Contains(p.token.Operations, op.Name) {
			return refuse(Forbidden, "This token can ask only for: "+phrase.Join(p.token.Operations, ",")+".")
		}
		id, made := p.idFor(tx, key), tx.now
		r, _ := tx.request(id)
		if r != nil {
			made = r.Created // so that "now" means what it meant then
		}
		terms, err := tx.policy.Terms(op, draft, directory.Account{ID: p.token.requester()}, request.Requester{Pipeline: true}, made)
		if err := cmp.Or(personErr, refusalFor(err)); err != nil {
			return err
		}
		terms.Holders = p.token.Holders
		if terms.For = person; p.job != nil {
			terms.Job, terms.JobToken, terms.Trust = &p.job.Job, p.job.token, policy.Admission(p.job.trust, p.job.Job, op.Name)
		}
		terms.RequesterName = describeBehind(terms, account)
		if terms.Command, err = policy.CommandLine(command, op.Run.Caller); err != nil {
			return refusalFor(err)
		}
		if r != nil {
			v = tx.tokenView(r)
			return p.mayJoin(tx.readTx, r, terms)
		}
		if err := cmp.Or(p.spend(tx), tx.checkBehind(person, account), refusalFor(policy.Approvable(&terms, approvers)), tx.mayRun(terms.Requester, op)); err != nil {
			return err
		}
		if r, err = tx.create(id, terms, op, p.token.author()); err != nil {
			return err
		}
		tx.collectApprovals(r)
		v, created = tx.tokenView(r), true
		return nil
	})
	if err != nil {
		return View{}, false, err
	}
	return v, created, nil
}

// idFor derives the request's id from an idempotency key, so that the id's own
// uniqueness makes the request once.
func (p Pipeline) idFor(tx *writeTx, key string) request.ID {
	if key == "" {
		return tx.unusedID()
	}
	sum := sha256.Sum256([]byte(p.token.Hash + key))
	return request.ID("r-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12]))
}

// mayJoin says whether asking for t again may return the request that its idempotency key made.
func (p Pipeline) mayJoin(tx *readTx, r *request.Request, t request.Terms) error {
	if r.Requester == t.Requester && p.job != nil && !p.job.made(r) {
		return errAnotherJobs
	}
	if r.Requester != t.Requester || r.For != t.For || r.Operation != t.Operation || !maps.Equal(r.Params, t.Params) ||
		!request.SameTexts(r.Texts, t.Texts) || r.Reason != t.Reason || r.Command != t.Command {
		return refuse(Conflict, "That idempotency key was used for a different request.")
	}
	return p.checkSpent(tx, r)
}

// Request returns one of the token's own requests.
func (p Pipeline) Request(ctx context.Context, id request.ID) (View, error) {
	return fetch(ctx, p.g, func(tx *readTx) (View, error) {
		tx.readAhead(p.token.requester(), id)
		r, err := p.own(tx, id)
		if err != nil {
			return View{}, err
		}
		return tx.tokenView(r), nil
	})
}

func (tx *readTx) tokenView(r *request.Request) View {
	v := tx.view(r, "", nil)
	v.Output = tx.output(r)
	return v
}

func (p Pipeline) own(tx *readTx, id request.ID) (*request.Request, error) {
	r, err := tx.request(id)
	if err != nil || r.Requester != p.token.requester() || (p.job != nil && !p.job.made(r)) {
		return nil, errNoSuchRequest
	}
	return r, p.checkSpent(tx, r)
}

// Cancel withdraws one of the token's open requests.
func (p Pipeline) Cancel(ctx context.Context, id request.ID) error {
	return p.act(ctx, attempt{verb: "cancel", stop: true}, func(tx *writeTx) error {
		r, err := p.own(tx.readTx, id)
		if err != nil {
			return err
		}
		return tx.cancel(r, p.token.author())
	})
}
