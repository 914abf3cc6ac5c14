package config

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A Trust lets CI jobs ask with their OpenID Connect tokens.
type Trust struct {
	Name          string
	Issuer        string
	Audience      string            // without a final slash
	Claims        map[string]string // each must equal the token's claim, or an item of it
	Operations    []OperationName
	Actors        map[string]UserID // by the actor's id at the issuer
	AllowUnmapped []OperationName   // those of Operations for which any actor may ask
}

const maxTrusts = 500

// A public issuer signs for everybody, and a repository's name can be taken over.
var owningClaims = []string{"repository_id", "repository_owner_id", "project_id", "namespace_id"}

func readTrust(e entry, c *Config) Trust {
	s := e.section("issuer", "audience", "claims", "operations", "actors", "allow_unmapped")
	t := Trust{
		Name:     e.key,
		Issuer:   s.required("issuer", "https://token.actions.githubusercontent.com").webAddress(maxURLLength),
		Audience: strings.TrimRight(s.required("audience", "https://countersign.example.com").text(maxURLLength), "/"),
		Claims:   map[string]string{},
		Actors:   map[string]UserID{},
	}
	claims := s.required("claims", "{repository_id: 123456}")
	entries, ok := claims.entries()
	for _, claim := range entries {
		t.Claims[claim.key] = claim.text(maxURLLength)
	}
	if ok && !claims.absent() && !slices.ContainsFunc(entries, func(e entry) bool { return slices.Contains(owningClaims, e.key) }) {
		claims.refuse("could match a stranger's job; add one of %s", phrase.Join(owningClaims, ", "))
	}
	var configured []OperationName
	for _, op := range c.Operations {
		configured = append(configured, op.Name)
	}
	t.Operations = operationsAmong(s.required("operations", "[deploy]").someItems(maxOperations), configured, "the operations")
	t.AllowUnmapped = operationsAmong(s.optional("allow_unmapped").items(), t.Operations, "this trust's operations")
	actors, _ := s.optional("actors").entries()
	for _, actor := range actors {
		if actor.key == "" || strings.Trim(actor.key, "0123456789") != "" {
			actor.refuse("is not an actor's id; use the number, since a login can change hands")
		}
		t.Actors[actor.key] = UserID(actor.matching(userID, "a Slack user id (U…, from \"Copy member ID\" in a profile), not a name"))
	}
	return t
}

func operationsAmong(items []value, known []OperationName, what string) (names []OperationName) {
	for _, item := range items {
		if name := OperationName(item.text(maxFileSize)); slices.Contains(known, name) {
			names = append(names, name)
		} else if name != "" {
			item.refuse("must name one of %s; check its spelling", what)
		}
	}
	return names
}
