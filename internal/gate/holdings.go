package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Holding is something that a person has, or that is in force for them.
type Holding struct {
	Kind HoldingKind
	Name string
}

// A HoldingKind says what a holding is, and so what offboarding does with it.
type HoldingKind int

// The kinds. Offboarding ends those before HeldSharedToken, in this order.
const (
	HeldAccount HoldingKind = iota // one that is not suspended
	HeldRequest
	HeldApproval
	HeldInvitation
	HeldDevice
	HeldToken
	HeldGrant

	HeldSharedToken
	HeldFailedRevert
	HeldRun
	HeldMention // in somebody else's open request
	HeldSetting
)

// holdingWords name no operation, since it may be private.
var holdingWords = map[HoldingKind]struct{ what, remedy string }{
	HeldAccount:      {"account %s", "suspend it"},
	HeldRequest:      {"open request %s", "cancel it"},
	HeldApproval:     {"approval of %s", "drop it"},
	HeldInvitation:   {"invitation for %s", "revoke it"},
	HeldDevice:       {"device %s", "revoke it"},
	HeldToken:        {"token %s", "revoke it"},
	HeldGrant:        {"grant %s", "revert it"},
	HeldSharedToken:  {"token %s, which others hold too", "replace it"},
	HeldFailedRevert: {"grant %s, whose revert has yet to succeed", "retry or settle it if it fails"},
	HeldRun:          {"request %s, which is running or has no known outcome", "check what it did"},
	HeldMention:      {"open request %s, which they could benefit from", "deny it if it gives them access"},
	HeldSetting:      {"a place in %s", "edit the configuration"},
}

func (h Holding) String() string { return fmt.Sprintf(holdingWords[h.Kind].what, h.Name) }

// Remedy says how the holding is ended.
func (h Holding) Remedy() string { return holdingWords[h.Kind].remedy }

// Ends reports whether offboarding ends the holding.
func (h Holding) Ends() bool { return h.Kind < HeldSharedToken }

// Records are all that people's holdings are found in.
type Records struct {
	Config *config.Config
	Now    time.Time
	People []*Person
	Tokens []*Token
	Live   []*request.Request
}

// ReadRecords leaves out revoked tokens.
func ReadRecords(db Reader, cfg *config.Config, now time.Time) (Records, error) {
	live, liveErr := db.LiveRequests(everyone)
	all, err := recordsWith(live, db, cfg, now)
	return all, errors.Join(liveErr, err)
}

func recordsWith(live []*request.Request, db Reader, cfg *config.Config, now time.Time) (Records, error) {
	people, peopleErr := db.People()
	tokens, tokensErr := db.Tokens()
	tokens = slices.DeleteFunc(tokens, func(t *Token) bool { return !t.Revoked.IsZero() })
	return Records{cfg, now, people, tokens, live}, errors.Join(peopleErr, tokensErr)
}

func (all Records) person(id UserID) *Person {
	if i := slices.IndexFunc(all.People, func(p *Person) bool { return p.ID == id }); i >= 0 {
		return all.People[i]
	}
	return &Person{ID: id}
}

// Named returns, in order, everybody who may hold something outside the groups.
func (all Records) Named() (people []UserID) {
	for _, p := range all.People {
		people = append(people, p.ID)
	}
	for _, t := range all.Tokens {
		people = append(people, t.Holders...)
	}
	for _, t := range all.Config.OIDC {
		people = slices.AppendSeq(people, maps.Values(t.Actors))
	}
	for _, r := range all.Live {
		people = append(append(people, r.Requester, r.For), r.Holders...)
		for _, value := range r.Params {
			for item := range strings.SplitSeq(value, ",") {
				people = append(people, UserID(item))
			}
		}
	}
	slices.Sort(people)
	return slices.DeleteFunc(slices.Compact(people), func(id UserID) bool { return !id.Valid() })
}

// HeldBy returns a person's holdings, in the order of their kinds.
func (all Records) HeldBy(id UserID) (held []Holding) {
	add := func(holds bool, kind HoldingKind, name string) {
		if holds {
			held = append(held, Holding{kind, name})
		}
	}
	p := all.person(id)
	add(!p.Suspended, HeldAccount, string(id))
	add(p.InvitedAt(all.Now), HeldInvitation, string(id))
	for _, d := range p.Devices {
		add(true, HeldDevice, string(d.Fingerprint))
	}
	for _, t := range all.Tokens {
		holds := slices.Contains(t.Holders, id)
		add(holds && len(t.Holders) == 1, HeldToken, t.Name)
		add(holds && len(t.Holders) > 1, HeldSharedToken, t.Name)
	}
	for _, r := range all.Live {
		name, benefits, open := string(r.ID), r.Benefits(id), r.State.Open()
		theirs := open && benefits && r.Abandoned(func(other UserID) bool { return other == id || all.person(other).Suspended })
		add(theirs, HeldRequest, name)
		add(open && !theirs && r.ApprovedBy(id), HeldApproval, name)
		add(open && !theirs && benefits && !policy.IsBuiltin(r.Operation), HeldMention, name)
		add(benefits && r.Grant.Is(request.GrantActive), HeldGrant, name)
		add(benefits && r.Grant.Outstanding() && !r.Grant.Is(request.GrantActive), HeldFailedRevert, name)
		add(benefits && (r.State == request.Running || r.State == request.Unknown), HeldRun, name)
	}
	for _, name := range slices.Sorted(maps.Keys(all.Config.Groups)) {
		add(slices.Contains(all.Config.Groups[name].Users, id), HeldSetting, "groups."+string(name))
	}
	for _, t := range all.Config.OIDC {
		// Unmapping them where that lets any actor ask would undo their suspension.
		add(len(t.AllowUnmapped) == 0 && slices.Contains(slices.Collect(maps.Values(t.Actors)), id), HeldSetting, "oidc."+t.Name+".actors")
	}
	slices.SortStableFunc(held, func(a, b Holding) int { return int(a.Kind - b.Kind) })
	return held
}

func (tx *readTx) heldBy(id UserID) []Holding {
	all, err := ReadRecords(tx.db, tx.policy.Config, tx.now)
	tx.fail(err)
	return all.HeldBy(id)
}

// Holdings returns what a person holds.
func (h Host) Holdings(ctx context.Context, id UserID) ([]Holding, error) {
	if !id.Valid() {
		return nil, errBadUserID
	}
	return fetch(ctx, h.g, func(tx *readTx) ([]Holding, error) { return tx.heldBy(id), nil })
}
