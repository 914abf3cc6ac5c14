package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

// A precheck is what was learned outside the transaction, just before a start.
type precheck struct {
	people      map[UserID]request.Participant // as far as the directory knows
	deactivated bool                           // the person behind a pipeline is, or its remaining holders are
	preview     runner.Result
	answers     request.Answers    // of the look-ups, which have just run
	groups      []directory.Roster // each person's
	last        UserID             // whose proof came last; the start reads their record along with the request
	at          time.Time          // zero if nothing was looked up
}

// start moves a scheduled request to running, and returns it only after that
// has certainly been committed. Whoever gets it, and nobody else ever, may
// start its command. A nil request without an error means that the request was
// held, sent back, stopped, or was a built-in operation and is done.
func (g *Gate) start(ctx context.Context, id request.ID) (*request.Request, error) {
	pre, err := g.precheck(ctx, id)
	if err != nil {
		return nil, err
	}
	var started *request.Request
	err = g.writeFor(ctx, pre.last, attempt{request: id}, withRequest(id, func(tx *writeTx, r *request.Request) error {
		if g.opt.Reachable != nil && tx.makeUpForOutage(r) {
			return nil
		}
		if pre.people != nil && r.State.Open() {
			tx.recordMembers(pre.groups...)
			tx.keepAnswers(r, pre.answers)
		}
		facts := tx.facts(r, pre)
		switch d := request.Decide(r, facts); d.Verdict {
		case request.Refuse:
			return explain(r, d.Cause).until(d.Until)
		case request.Wait:
			tx.hold(r, d.Cause, d.Until)
		case request.Withdraw:
			tx.withdraw(r, explain(r, d.Cause).Message, func(p request.Proof) bool { return slices.Contains(d.Lapsed, p.Device) })
		case request.Postpone:
			r.Hold = nil
			r.Postpone(tx.now, d.Until)
			tx.scheduled(r)
		case request.Abort:
			if d.Cause == request.PreviewChanged {
				tx.rejectPreview(r, pre.preview)
			} else {
				tx.void(r, explain(r, d.Cause).Message)
			}
		case request.Start:
			if b, ok := builtins[r.Operation]; ok {
				tx.perform(b, r, facts)
			} else {
				tx.begin(r, facts)
				started = r
			}
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	return started, nil
}

// precheck runs the preview and the look-ups again, and then asks Slack about everybody, if the start
// depends on nothing else.
func (g *Gate) precheck(ctx context.Context, id request.ID) (pre precheck, err error) {
	var r *request.Request
	var d request.Decision
	var holders []UserID
	var rules request.TimedRules
	err = g.read(ctx, func(tx *readTx) error {
		if r, err = tx.requestFor("", id); err == nil {
			facts := tx.facts(r, pre)
			d, holders, rules = request.Decide(r, facts), tx.unsuspended(r.Holders), facts.TimedRules
		}
		return err
	})
	if err != nil || d.Cause != request.Unconfirmed {
		return pre, err
	}
	if r.Preview != nil {
		pre.preview = g.runPreview(ctx, r)
	}
	pre.answers = g.runLookUps(ctx, r, g.policy.LookUpsToStart(r))
	pre.people, pre.at = map[UserID]request.Participant{}, g.Now()
	var lookups sync.WaitGroup
	var mu sync.Mutex
	for _, proof := range r.Proofs() {
		pre.last = proof.User
		lookups.Go(func() {
			groups := r.GroupsToStart(proof.User, rules, pre.at)
			who, err := g.identify(ctx, proof.User, directory.ToStart, groups...)
			mu.Lock()
			defer mu.Unlock()
			pre.groups = append(pre.groups, who.Roster)
			pre.people[proof.User] = who.with(pre.answers).behind(r, proof, groups, err)
		})
	}
	pre.deactivated = g.directory.AllDeactivated(ctx, r.For) || g.directory.AllDeactivated(ctx, holders...)
	lookups.Wait()
	return pre, ctx.Err()
}

// behind is [member.participant] for whoever gave one of a request's proofs.
func (m *member) behind(r *request.Request, proof request.Proof, groups []config.GroupName, err error) request.Participant {
	if proof.User == r.Requester {
		return m.participant(groups, groups, err)
	}
	var needed, asBefore []config.GroupName
	for _, name := range groups {
		switch {
		case len(proof.Groups) > 0 && slices.Contains(r.ApproverGroups(), name) && !slices.Contains(proof.Groups, name):
			// A seat that they did not approve for may stay in doubt.
		case r.Glass != nil && errors.Is(m.Doubt(name), directory.ErrLookUpFailed):
			// Broken glass rests on no approval, and the emergency may be why the look-up fails.
			asBefore = append(asBefore, name)
		default:
			needed = append(needed, name)
		}
	}
	p := m.participant(groups, needed, err)
	p.Groups = append(p.Groups, asBefore...)
	return p
}

func (tx *readTx) facts(r *request.Request, pre precheck) request.Facts {
	f := request.Facts{
		Circumstances: tx.circumstances(r), SameGrantBusy: slices.ContainsFunc(tx.sameGrants(r), (*request.Request).Busy),
		People: map[UserID]request.Participant{}, LookedUp: pre.at, Abandoned: pre.deactivated || r.Abandoned(tx.suspended),
	}
	if pre.preview.Status == runner.Succeeded {
		f.Preview = tx.keys.previewDigest(r, pre.preview.Output)
	}
	for user, participant := range pre.people {
		p := tx.person(user)
		participant.Suspended = p.Suspended
		for _, d := range slices.Concat(ceremonyOf(r).devices(p, r.RequesterRole()), p.Devices) {
			if !d.Weak() {
				participant.Devices = append(participant.Devices, d.Fingerprint)
			}
		}
		f.People[user] = participant
	}
	return f
}

// begin marks a request as running, starts its cooldown and schedules its revert.
func (tx *writeTx) begin(r *request.Request, facts request.Facts) {
	op, _ := tx.policy.Operation(r.Operation) // it is not redefined, so it is there
	tx.fail(r.Start(facts, op.OnServer(op.Run).Timeout+runner.TimeToReport))
	entry := audit.Entry{Event: audit.Started}
	if op.Revert != nil {
		r.Grant = &request.Grant{State: request.GrantActive, Due: tx.now.Add(tx.policy.Timing(r).Lasts), Revert: tx.encryptRevert(r, op)}
		entry.Until = r.Grant.Due
	}
	p := tx.person(r.Requester)
	if p.LastRun == nil {
		p.LastRun = map[config.OperationName]request.ID{}
	}
	p.LastRun[r.Operation] = r.ID
	tx.savePerson(p)
	tx.advance(r, server, entry)
	tx.cooldownChanged(r)
}
