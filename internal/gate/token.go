package gate

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

var tokenName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// A Token lets a pipeline ask, in place of a person's code. Its JSON is its
// stored form.
type Token struct {
	Name string `json:"name"`
	// Hash needs no salt or stretching: the secret is 128 random bits.
	Hash       string                 `json:"hash"`
	Operations []config.OperationName `json:"operations"`
	Holders    []UserID               `json:"holders"` // who can use it, and so cannot approve its requests
	Created    time.Time              `json:"created"`
	Expires    time.Time              `json:"expires,omitzero"`
	Revoked    time.Time              `json:"revoked,omitzero"`
}

// Expired reports whether the token has run out at now.
func (t *Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// requester stands in for a person's id in the token's requests.
func (t *Token) requester() UserID { return UserID(request.TokenPrefix + t.Name) }

func (t *Token) author() author { return author{id: audit.Actor(t.requester())} }

func (tx *readTx) tokens() []*Token {
	tokens, err := tx.db.Tokens()
	tx.fail(err)
	return tokens
}

// CreateToken returns a new token's secret, which is stored nowhere. With a
// lifetime of 0 it never expires.
func (h Host) CreateToken(ctx context.Context, name string, operations []config.OperationName, holders []UserID, lifetime time.Duration) (secret.Value[string], error) {
	text := policy.TokenSecretPrefix + rand.Text()
	token := &Token{Name: name, Hash: string(request.DigestOf(text)), Holders: slices.Compact(slices.Sorted(slices.Values(holders)))}
	switch {
	case !tokenName.MatchString(name):
		return secret.Value[string]{}, refuse(Invalid, "A token's name is up to 40 lower-case letters, digits, hyphens and underscores, and starts with a letter.")
	case len(operations) == 0 || len(holders) == 0:
		return secret.Value[string]{}, refuse(Invalid, "A token needs at least one operation and one holder.")
	case slices.ContainsFunc(holders, func(id UserID) bool { return !id.Valid() }):
		return secret.Value[string]{}, errBadUserID
	}
	for _, name := range operations {
		op, err := h.g.tokenOperation(ctx, name, holders)
		if err != nil {
			return secret.Value[string]{}, err
		}
		token.Operations = appendNew(token.Operations, op.Name)
	}
	return secret.New(text), h.g.writeAnyway(ctx, func(tx *writeTx) error {
		if slices.ContainsFunc(tx.tokens(), func(t *Token) bool { return t.Name == name }) {
			return refuse(Conflict, "A token has, or had, that name. Names are not reused, so that the audit log stays clear.")
		}
		if token.Created = tx.now; lifetime != 0 {
			token.Expires = tx.now.Add(lifetime)
		}
		tx.announce(h.by, audit.Entry{Event: audit.TokenCreated, Until: token.Expires, Params: map[string]string{
			"token": name, "operations": phrase.Join(token.Operations, ","), "holders": phrase.Join(token.Holders, ","),
		}})
		return tx.db.SaveToken(token)
	})
}

// tokenOperation refuses an operation for which a token could never get approval.
func (g *Gate) tokenOperation(ctx context.Context, name config.OperationName, holders []UserID) (*config.Operation, error) {
	op, ok := g.policy.Operation(name)
	if !ok {
		return nil, refuse(Invalid, "The configuration has no such operation: "+plain.Visible(string(name))+".")
	}
	if request.UsesRequester(op) {
		return nil, refuse(Invalid, sentence(request.ErrNeedsPerson))
	}
	approvers := g.approversOf(ctx, op)
	for _, rule := range op.AllRules() {
		t := request.Terms{Holders: holders, Quorum: request.PipelineQuorum(rule.Quorum)}
		if rule.RequesterIn == "" && t.Quorum != nil && policy.Approvable(&t, approvers) == nil {
			return op, nil
		}
	}
	return nil, refuse(Invalid, "A token's request always needs approval, and "+string(op.Name)+" has too few approvers who do not hold the token.")
}

// RevokeToken ends a token and cancels its open requests.
func (h Host) RevokeToken(ctx context.Context, name string) error {
	return h.apply(ctx, planRevokeToken, request.Terms{Params: map[string]string{tokenParam: name}})
}

const tokenParam = "token"

func planRevokeToken(tx *writeTx, t request.Terms) (effect, error) {
	tokens := tx.tokens()
	i := slices.IndexFunc(tokens, func(token *Token) bool { return token.Name == t.Params[tokenParam] && token.Revoked.IsZero() })
	if i < 0 {
		return nil, refuse(NotFound, "No token in use has that name.")
	}
	return func(by author, e audit.Entry) {
		token := tokens[i]
		token.Revoked, e.Event, e.Params = tx.now, audit.TokenRevoked, t.Params
		tx.announce(by, e)
		for _, r := range tx.open(token.requester()) {
			tx.void(r, "The token was revoked.")
		}
		tx.fail(tx.db.SaveToken(token))
	}, nil
}

// Tokens lists all tokens, revoked ones too.
func (h Host) Tokens(ctx context.Context) ([]*Token, error) {
	return fetch(ctx, h.g, func(tx *readTx) ([]*Token, error) { return tx.db.Tokens() })
}
