package auditview

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
)

// A row is all that the log says of one request.
type row struct {
	ID           string               `json:"id"`
	Index        int64                `json:"index"` // of its first entry
	Asked        time.Time            `json:"asked_at,omitzero"`
	Requester    party                `json:"requester"`
	For          config.UserID        `json:"for,omitempty"`
	Job          *request.Job         `json:"job,omitempty"`
	Operation    config.OperationName `json:"operation"`
	Params       map[string]string    `json:"params,omitempty"`
	Texts        texts                `json:"texts,omitempty"`
	Command      string               `json:"command,omitempty"`
	Reason       string               `json:"reason,omitempty"`
	Rule         int                  `json:"rule,omitempty"`
	Seats        request.Seating      `json:"seats,omitempty"`
	Approvers    []approval           `json:"approvers,omitempty"`
	Started      time.Time            `json:"started_at,omitzero"`
	Outcome      step[request.State]  `json:"outcome"`
	OutputSHA256 string               `json:"output_sha256,omitempty"`
	Revert       step[revertState]    `json:"revert,omitzero"`
	Glass        string               `json:"break_glass_reason,omitempty"`
	Review       step[reviewState]    `json:"review,omitzero"`
	Exceptions   []exception          `json:"exceptions,omitempty"`

	Partial  bool                             `json:"partial,omitempty"` // a slice may withhold some of its entries
	Dropped  []approval                       `json:"dropped_approvals,omitempty"`
	LookedUp map[config.Entry][]config.UserID `json:"looked_up,omitempty"` // the last answers of its own look-ups
	Check    startCheck                       `json:"start_check,omitzero"`
	GlassAt  time.Time                        `json:"break_glass_at,omitzero"`
	// Parts are the built-in requests that broke glass for this one, or accepted that.
	// The PartOf of each names this request.
	Parts  []string `json:"parts,omitempty"`
	PartOf string   `json:"part_of,omitempty"`

	values          values
	terms           request.Terms // those that decide whose approval counts
	knowsQuorum     bool
	verified, ended bool
	mayChange       bool // even after it looks finished
	inSpan, theirs  bool // one of its entries is in the period; one concerns the person who is searched for
	shownWithTarget bool // the report also has the request that this one is part of
}

type party struct {
	ID    audit.Actor      `json:"id"`
	Name  string           `json:"name,omitempty"`
	Group config.GroupName `json:"group,omitempty"`
}

func actorOf(e audit.Entry) party { return party{e.Actor, e.Name, e.Group} }

// A step is where something stands, since when (or when it is due), and on whose word.
type step[S ~string] struct {
	State S           `json:"state"`
	At    time.Time   `json:"at"`
	By    audit.Actor `json:"by,omitempty"`
	Name  string      `json:"by_name,omitempty"`
	Note  string      `json:"note,omitempty"`
}

func stepOf[S ~string](state S, e audit.Entry) step[S] {
	s := step[S]{State: state, At: e.Time, Note: cmp.Or(e.Note, e.Detail)}
	if e.Actor != audit.Server {
		s.By, s.Name = e.Actor, e.Name
	}
	return s
}

type revertState string

const (
	revertDue        revertState = "due"
	revertCutShort   revertState = "cut_short" // the grant has ended, and its own revert is still to run
	revertRunning    revertState = "running"
	revertDone       revertState = "reverted"
	revertFailed     revertState = "failed"
	revertSettled    revertState = "settled"
	revertSuperseded revertState = "superseded"
)

// grant returns the gate's name for the state, which differs from the one in the report's JSON.
func (s revertState) grant() request.GrantState {
	return map[revertState]request.GrantState{
		revertDue: request.GrantActive, revertCutShort: request.GrantActive, revertRunning: request.GrantReverting, revertDone: request.GrantReverted,
		revertFailed: request.GrantStuck, revertSettled: request.GrantSettled, revertSuperseded: request.GrantSuperseded,
	}[s]
}

type reviewState string

const (
	reviewDue      reviewState = "due"
	reviewAccepted reviewState = "accepted"
	reviewFlagged  reviewState = "flagged"
)

// An exception is something that an auditor looks at first. It stays in the report after
// it was put right, except for a missing review.
type exception string

const (
	improperStart  exception = "improper_start"
	unreviewed     exception = "unreviewed_break_glass"
	brokeGlass     exception = "break_glass"
	flaggedReview  exception = "flagged_review"
	overdueReview  exception = "overdue_review"
	unknownOutcome exception = "unknown_outcome"
	lostInRestore  exception = "lost_in_restore"
	refusedRun     exception = "executor_refusal"
	failedRevert   exception = "failed_revert"
	hostCommand    exception = "host_command"
	policyChange   exception = "policy_change"
	membersChange  exception = "members_change"
	frozen         exception = "freeze"
)

func fromHost(e audit.Entry) bool { return strings.HasPrefix(string(e.Actor), audit.HostPrefix) }

func newRow(e audit.Entry, h *history) *row {
	r := &row{
		ID: e.Request, Index: e.Index, Asked: e.Time, Requester: actorOf(e), For: e.For, Job: e.Job,
		Operation: e.Operation, Params: e.Params, Command: e.Command, Reason: e.Reason, Rule: e.Rule, Seats: e.Seats,
		Outcome: step[request.State]{State: request.Unverified, At: e.Time},
		values:  values{stored: e.Params, kinds: h.record.Operations[e.Operation].Params},
	}
	r.takeTerms(e, h)
	if r.fromPipeline() {
		r.Outcome.State, r.verified = request.Pending, true
	}
	return r
}

func (r *row) fromPipeline() bool {
	return strings.HasPrefix(string(r.Requester.ID), request.TokenPrefix)
}

var outcomes = map[audit.Event]request.State{
	audit.Succeeded: request.Succeeded, audit.Failed: request.Failed, audit.Unknown: request.Unknown,
	audit.Denied: request.Denied, audit.Cancelled: request.Cancelled, audit.Expired: request.Expired,
}

// apply takes the next entry about the request.
func (r *row) apply(e audit.Entry, h *history) {
	if fromHost(e) {
		r.except(hostCommand)
	}
	if len(e.Texts) > 0 { // the request's own come first, and then a preview
		if r.Texts == nil {
			r.Texts = texts{}
		}
		maps.Copy(r.Texts, e.Texts)
		r.values.texts = r.Texts
	}
	reach := func(state request.State) { r.Outcome = step[request.State]{State: state, At: e.Time} }
	switch e.Event {
	case audit.Verified:
		r.verified = true
		reach(request.Pending)
	case audit.MembersListed:
		if r.LookedUp == nil {
			r.LookedUp = map[config.Entry][]config.UserID{}
		}
		r.LookedUp[config.Entry(e.Detail)] = userIDs(e.Params["members"])
	case audit.Approved:
		r.approve(e, h)
	case audit.ApprovalDropped:
		if !r.dropApproval(e) && r.Outcome.State != request.Pending {
			reach(request.Pending)
		}
	case audit.Scheduled:
		r.schedule(e, h)
		reach(request.Scheduled)
	case audit.Started:
		if r.Check.Result != startFailed {
			r.Check = r.checkStart(h)
		}
		if r.Check.Result == startFailed {
			r.except(improperStart)
		}
		reach(request.Running)
		r.Started = e.Time
		if !e.Until.IsZero() {
			r.Revert = step[revertState]{State: revertDue, At: e.Until}
		}
	case audit.Settled:
		state, _, _ := strings.Cut(e.Detail, ",") // as docs/audit-format.md promises
		r.Outcome = stepOf(request.State(state), e)
	default:
		if state, ok := outcomes[e.Event]; ok {
			r.end(state, e)
		}
		r.applyRevert(e)
		r.applyReview(e)
	}
}

func (r *row) end(state request.State, e audit.Entry) {
	r.Outcome, r.OutputSHA256, r.ended = stepOf(state, e), e.OutputSHA256, true
	if state == request.Unknown {
		r.except(unknownOutcome)
	}
	if refusedByExecutor(e) {
		r.except(refusedRun)
	}
	// An unknown outcome can be settled, and a result after the revert puts that in doubt.
	r.mayChange = r.mayChange || state == request.Unknown || (r.Revert.State != "" && r.Revert.State != revertDue)
	by := request.Server
	if e.Actor != audit.Server {
		by = request.Caller
	}
	if request.AfterRun(r.Revert.State.grant(), state, by) == request.GrantNeverMade {
		r.Revert = step[revertState]{}
	}
}

func (r *row) applyRevert(e audit.Entry) {
	switch e.Event {
	case audit.RevertAdvanced:
		if r.Revert.State != revertCutShort {
			r.Revert = stepOf(revertDue, e)
		}
	case audit.CutShort:
		r.Revert = endedByAnother(revertCutShort, e)
	case audit.RevertStarted:
		r.Revert = stepOf(revertRunning, e)
	case audit.Reverted:
		r.Revert = stepOf(revertDone, e)
	case audit.RevertFailed:
		r.Revert = stepOf(revertFailed, e)
		r.except(failedRevert)
	case audit.RevertSettled:
		r.Revert = stepOf(revertSettled, e)
	case audit.Superseded:
		r.Revert = endedByAnother(revertSuperseded, e)
	}
}

func endedByAnother(state revertState, e audit.Entry) step[revertState] {
	e.Note = "by request " + e.Params["request"]
	return stepOf(state, e)
}

func (r *row) applyReview(e audit.Entry) {
	switch e.Event {
	case audit.GlassBroken:
		r.Glass, r.GlassAt, r.Review = e.Note, e.Time, step[reviewState]{State: reviewDue, At: e.Until}
		r.except(brokeGlass)
	case audit.ReviewOverdue:
		r.Review.State = cmp.Or(r.Review.State, reviewDue) // a slice may lack the breaking of the glass
		r.except(overdueReview)
	case audit.ReviewAccepted:
		r.checkReview(e.Time)
		r.Review = stepOf(reviewAccepted, e)
	case audit.ReviewFlagged:
		r.checkReview(e.Time)
		r.Review = stepOf(reviewFlagged, e)
		r.except(flaggedReview)
	}
}

// checkReview marks a review that is overdue at now. It does not rely on the log's
// entry for that, since no server may have been running to write one.
func (r *row) checkReview(now time.Time) {
	if r.Review.State == reviewDue && now.After(r.Review.At) {
		r.except(overdueReview)
	}
}

// conclude takes a row that is unfinished when the log ends.
func (r *row) conclude(asOf time.Time) {
	r.Outcome.State = cmp.Or(r.Outcome.State, notInSlice)
	r.checkReview(asOf)
	if r.Review.State == reviewDue {
		r.except(unreviewed)
	}
}

// notInSlice stands for the state of a request that reached it before a slice began.
const notInSlice request.State = "not_in_slice"

func (r *row) except(kind exception) {
	if !slices.Contains(r.Exceptions, kind) {
		r.Exceptions = append(r.Exceptions, kind)
	}
}

// finished reports whether no later entry can change the row.
func (r *row) finished() bool {
	return r.ended && !r.Partial && !r.mayChange && r.Review.State != reviewDue && !r.Revert.State.grant().Outstanding()
}
