package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A roster is the configuration's groups as Slack sees them.
type roster struct {
	directory.Roster // only the groups whose members and their accounts are all known
	accounts         map[gate.UserID]directory.Account
	ready            map[gate.UserID]bool // those whose codes would count
}

func (e *examination) checkPeople(ctx context.Context, w *workspace, s *snapshot) {
	if w == nil {
		e.skip(aWorkingToken, Groups, Devices, Quorum, Leavers)
		return
	}
	w.directory.RunShared(ctx, e.cfg.Dir)
	r := &roster{directory.Roster{}, map[gate.UserID]directory.Account{}, map[gate.UserID]bool{}}
	for _, name := range slices.Sorted(maps.Keys(e.cfg.Groups)) {
		e.checkGroup(ctx, w, r, name)
	}
	e.otherwise(Groups, "everybody in them is a full member")
	switch {
	case s == nil:
		e.skip("the database", Devices, Quorum, Leavers)
	case len(r.Roster) == 0:
		e.skip("the members of the groups", Devices, Quorum, Leavers)
	default:
		e.checkDevices(r, s.People)
		e.checkQuorums(r)
		e.checkLeavers(ctx, w, s.Records)
	}
}

func (e *examination) checkGroup(ctx context.Context, w *workspace, r *roster, name config.GroupName) {
	setting := "groups." + string(name)
	group := w.directory.Roster(ctx, directory.ToReport, name)[name]
	e.checkSources(ctx, w, name, group)
	for _, id := range group.Members {
		account, err := w.directory.Account(ctx, id, directory.ToReport)
		if err != nil {
			e.slackFailed(Groups, setting+": cannot look up "+string(id), err, addScopes)
			return // the rest would fail alike, each after its timeout
		}
		r.accounts[id] = account
		switch {
		case account.Status == directory.FullMember:
		case account.Missing():
			e.warn(Groups, setting+": Slack does not know "+string(id), "use 'Copy member ID' in the person's profile")
		default:
			e.warn(Groups, fmt.Sprintf("%s: %s is %s, and so can do nothing", setting, r.name(id), account.Status), "take them out of the group")
		}
	}
	if group.Err() == nil {
		r.Roster[name] = group
	}
}

func (e *examination) checkSources(ctx context.Context, w *workspace, name config.GroupName, group directory.Group) {
	setting := "groups." + string(name)
	for _, failure := range group.Failures {
		if errors.Is(failure.Err, directory.ErrLookUpFailed) {
			e.fail(Groups, setting+": "+failure.Err.Error(), "run the command of "+string(failure.Source)+" by hand: it must exit 0, and print one user id or e-mail address a line")
		} else {
			e.slackFailed(Groups, setting+": cannot list the user group "+string(failure.Source), failure.Err,
				"user groups need a paid plan and the scope usergroups:read; without them, list user ids")
		}
	}
	for _, l := range e.cfg.Groups[name].LookUps {
		if unknown := group.Answers[l.Entry].Unknown; len(unknown) > 0 {
			e.warn(Groups, setting+": Slack knows no active account for "+strings.Join(unknown, ", "), "correct the address where "+string(l.Entry)+" reads it, or in Slack")
		}
	}
	for _, id := range e.cfg.Groups[name].UserGroups {
		if answer, listed := group.Answers[config.Entry(id)]; !listed || len(answer.People) > 0 {
			continue
		}
		// The directory takes a missing group for an empty one.
		members, err := withRetry(ctx, func(ctx context.Context) ([]string, error) { return w.api.GetUserGroupMembersContext(ctx, string(id)) })
		switch {
		case slackerr.Is(err, "no_such_subteam"):
			e.fail(Groups, setting+": the user group "+string(id)+" does not exist", "copy its id from Slack's list of user groups, or list user ids")
		case err != nil:
			e.slackFailed(Groups, setting+": cannot check whether the user group "+string(id)+" is empty or missing", err, addScopes)
		case len(members) > 0:
			e.fail(Groups, setting+": the user group "+string(id)+" has members, but Slack's list of this workspace's user groups lacks them",
				"enable the group and add it to this workspace, or list user ids")
		default:
			e.warn(Groups, setting+": the user group "+string(id)+" is empty", "add people to it in Slack")
		}
	}
}

func (e *examination) checkDevices(r *roster, people []*gate.Person) {
	records := map[gate.UserID]gate.Person{}
	for _, p := range people {
		record := *p
		if record.Devices = slices.DeleteFunc(slices.Clone(p.Devices), gate.Device.Weak); len(record.Devices) < len(p.Devices) {
			e.fail(Devices, "anybody can compute a key that is enrolled for "+r.name(p.ID),
				"start this release's server, which revokes it; then invite them again, and check in the audit log what the key did")
		}
		records[p.ID] = record
	}
	var none, one, suspended, locked []gate.UserID
	for _, id := range slices.Sorted(maps.Keys(r.accounts)) {
		switch p := records[id]; {
		case r.accounts[id].Status != directory.FullMember:
		case p.Suspended:
			suspended = append(suspended, id)
		case p.Attempts.Locked(time.Now()):
			locked = append(locked, id)
			r.ready[id] = len(p.Devices) > 0 && !p.Attempts.NeedsAdmin()
		case len(p.Devices) == 0:
			none = append(none, id)
		default:
			r.ready[id] = true
			if len(p.Devices) == 1 {
				one = append(one, id)
			}
		}
	}
	warn := func(ids []gate.UserID, what, fix string) {
		if len(ids) > 0 {
			e.warn(Devices, what+": "+r.names(ids), fix)
		}
	}
	warn(none, "no device", "each types /countersign enroll; for the first admins, run 'countersign admin enroll USER KEY'")
	warn(one, "only one device", "each enrols a spare with /countersign enroll, so that a lost device needs no admin")
	warn(suspended, "suspended", "once the account is safe, an admin types /countersign restore @person")
	warn(locked, "locked out", "once the wrong codes are explained, an admin types /countersign unlock @person")
	e.otherwise(Devices, "everybody has a spare")
}

func (r *roster) name(id gate.UserID) string {
	return fmt.Sprintf("%s (%s)", id, r.accounts[id].Name)
}

func (r *roster) names(ids []gate.UserID) string {
	var names []string
	for _, id := range ids {
		names = append(names, r.name(id))
	}
	return strings.Join(names, ", ")
}
