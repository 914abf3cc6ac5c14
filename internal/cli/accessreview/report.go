// Package accessreview lists who may request and approve what, for an access review.
package accessreview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// A Report is the state of access at one time.
type Report struct {
	Site       string      `json:"site"`
	Time       time.Time   `json:"time"`
	People     []Person    `json:"people"`
	Operations []Operation `json:"operations"`
	Tokens     []Token     `json:"tokens"`
	// Unexpanded are the user groups whose members are missing from the report.
	Unexpanded []config.UserGroupID `json:"unexpanded"`
	// Gaps says in words what could not be found out.
	Gaps []string `json:"gaps"`
}

// A Person is anybody in a group, or with a token, a device or an invitation.
type Person struct {
	ID            gate.UserID            `json:"id"`
	Name          string                 `json:"name,omitempty"`
	Standing      Standing               `json:"standing"`
	Groups        []config.GroupName     `json:"groups"`
	MayRequest    []config.OperationName `json:"may_request"`
	MayApprove    []config.OperationName `json:"may_approve"`
	MayBreakGlass []config.OperationName `json:"may_break_glass,omitempty"`
	MayReview     []config.OperationName `json:"may_review,omitempty"`
	Admin         bool                   `json:"admin"`
	Screens       bool                   `json:"screens"`
	Devices       []Device               `json:"devices"`
	InvitedUntil  time.Time              `json:"invited_until,omitzero"`
	Tokens        []string               `json:"tokens"`
	Suspended     bool                   `json:"suspended"`
	Locked        bool                   `json:"locked"`
}

// A Standing is a [directory.Status] as one word, which stays when the wording changes.
type Standing string

const (
	member    Standing = "member"
	unchecked Standing = "unchecked"
)

var standings = map[directory.Status]Standing{
	directory.FullMember: member, directory.Guest: "guest", directory.Bot: "bot", directory.Deactivated: "deactivated", directory.Outsider: "outsider",
}

// A Device is an enrolled key.
type Device struct {
	Fingerprint verify.Fingerprint `json:"fingerprint"`
	Enrolled    time.Time          `json:"enrolled"`
}

// An Operation lists its groups' people, and the user groups and look-ups that stay unexpanded.
type Operation struct {
	Name       config.OperationName `json:"name"`
	Approvals  int                  `json:"approvals"`  // the fewest
	Requesters []string             `json:"requesters"` // also "token:NAME"
	Approvers  []string             `json:"approvers"`  // under any rule
	People     int                  `json:"fewest_people"`
	Ways       []setup.Way          `json:"ways,omitempty"` // for an operation with rules or break glass
}

// A Token is one that has not been revoked.
type Token struct {
	Name       string                 `json:"name"`
	Operations []config.OperationName `json:"operations"`
	Holders    []gate.UserID          `json:"holders"`
	Created    time.Time              `json:"created"`
	Expires    time.Time              `json:"expires,omitzero"`
}

// Gather makes the report. The source may be nil; what it does not answer becomes a gap.
func Gather(ctx context.Context, cfg *config.Config, host gate.Host, source directory.Source, now time.Time) (*Report, error) {
	records, err := host.People(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := host.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{Site: cfg.Site, Time: now.UTC(), People: []Person{}, Operations: []Operation{}, Tokens: []Token{}, Unexpanded: []config.UserGroupID{}, Gaps: []string{}}
	for _, t := range tokens {
		if t.Revoked.IsZero() {
			r.Tokens = append(r.Tokens, Token{t.Name, t.Operations, t.Holders, t.Created, t.Expires})
		}
	}
	dir := directory.New(cfg.Groups, directory.Patient(source), nil)
	dir.RunShared(ctx, cfg.Dir)
	groups := dir.Roster(ctx, directory.ToReport, slices.Collect(maps.Keys(cfg.Groups))...)
	r.noteUnlisted(cfg, groups)
	for _, op := range cfg.Operations {
		r.Operations = append(r.Operations, r.operation(cfg, op, groups))
	}
	known := r.everybody(groups, records)
	var missed []string
	var cause error
	for _, id := range slices.Sorted(maps.Keys(known)) {
		p := r.person(known[id], cfg, groups)
		account, err := dir.Account(ctx, id, directory.ToReport)
		if err != nil {
			missed, cause = append(missed, string(id)), cmp.Or(cause, err)
		}
		p.Name, p.Standing = account.Name, cmp.Or(standings[account.Status], unchecked)
		r.People = append(r.People, p)
	}
	r.noteGap("names and standing in Slack were not checked", cause, missed)
	return r, nil
}

func (r *Report) noteUnlisted(cfg *config.Config, groups directory.Roster) {
	var cause error
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for _, failure := range groups[name].Failures {
			if id := config.UserGroupID(failure.Source); slices.Contains(cfg.Groups[name].UserGroups, id) {
				r.Unexpanded, cause = append(r.Unexpanded, id), cmp.Or(cause, failure.Err)
			} else {
				r.noteGap("more people may be in "+string(name), failure.Err, []string{string(failure.Source)})
			}
		}
	}
	slices.Sort(r.Unexpanded)
	r.Unexpanded = slices.Compact(r.Unexpanded)
	r.noteGap("the members of these user groups have access, but could not be listed", cause, words(r.Unexpanded))
}

func (r *Report) noteGap(what string, cause error, ids []string) {
	if cause != nil {
		r.Gaps = append(r.Gaps, fmt.Sprintf("%s (%v): %s", what, cause, strings.Join(ids, ", ")))
	}
}

// everybody returns the people in a group, or with a token, a device or an invitation.
// The gate also has records of people whom it has only refused, and those are left out.
func (r *Report) everybody(groups directory.Roster, records []*gate.Person) map[gate.UserID]*gate.Person {
	known := map[gate.UserID]*gate.Person{}
	add := func(ids []gate.UserID) {
		for _, id := range ids {
			known[id] = &gate.Person{ID: id}
		}
	}
	for _, group := range groups {
		add(group.Members)
	}
	for _, t := range r.Tokens {
		add(t.Holders)
	}
	for _, p := range records {
		if known[p.ID] != nil || len(p.Devices) > 0 || p.InvitedAt(r.Time) {
			known[p.ID] = p
		}
	}
	return known
}

func (r *Report) operation(cfg *config.Config, op config.Operation, groups directory.Roster) Operation {
	fewest := setup.Fewest(cfg, &op)
	o := Operation{Name: op.Name, Approvals: fewest.Approvals, People: fewest.People, Ways: fewest.Ways, Requesters: []string{}, Approvers: []string{}}
	for _, name := range policy.ApproverGroups(&op) {
		o.Approvers = append(o.Approvers, slices.DeleteFunc(ids(groups[name]), func(id string) bool { return slices.Contains(o.Approvers, id) })...)
	}
	if !op.Run.Caller {
		o.Requesters = ids(groups[op.Requesters])
	}
	for _, t := range r.Tokens {
		if slices.Contains(t.Operations, op.Name) {
			o.Requesters = append(o.Requesters, request.TokenPrefix+t.Name)
		}
	}
	for _, t := range cfg.OIDC {
		if slices.Contains(t.Operations, op.Name) {
			o.Requesters = append(o.Requesters, request.TokenPrefix+policy.TrustPrefix+t.Name)
		}
	}
	return o
}

func ids(group directory.Group) []string {
	return append(words(group.Members), words(group.Unlisted())...)
}

func words[T ~string](list []T) []string {
	out := make([]string, len(list))
	for i, item := range list {
		out[i] = string(item)
	}
	return out
}

func (r *Report) person(record *gate.Person, cfg *config.Config, groups directory.Roster) Person {
	in := func(name config.GroupName) bool { return groups.Has(name, record.ID) }
	p := Person{
		ID: record.ID, Admin: in(config.Admins), Screens: in(cfg.Screening), Suspended: record.Suspended, Locked: record.Attempts.Locked(r.Time),
		Groups: []config.GroupName{}, MayRequest: []config.OperationName{}, MayApprove: []config.OperationName{}, Devices: []Device{}, Tokens: []string{},
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if in(name) {
			p.Groups = append(p.Groups, name)
		}
	}
	for _, op := range cfg.Operations {
		if in(op.Requesters) && !op.Run.Caller {
			p.MayRequest = append(p.MayRequest, op.Name)
		}
		if slices.ContainsFunc(policy.ApproverGroups(&op), in) {
			p.MayApprove = append(p.MayApprove, op.Name)
		}
		if op.BreakGlass != nil && in(op.Requesters) && in(op.BreakGlass.Requesters) {
			p.MayBreakGlass = append(p.MayBreakGlass, op.Name)
		}
		if op.BreakGlass != nil && in(op.BreakGlass.Reviewers) {
			p.MayReview = append(p.MayReview, op.Name)
		}
	}
	if record.InvitedAt(r.Time) {
		p.InvitedUntil = record.Invitation.Expires
	}
	for _, d := range record.Devices {
		p.Devices = append(p.Devices, Device{d.Fingerprint, d.Enrolled})
	}
	for _, t := range r.Tokens {
		if slices.Contains(t.Holders, p.ID) {
			p.Tokens = append(p.Tokens, t.Name)
		}
	}
	return p
}
