package bot

import (
	_ "embed" // the configuration
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// The sample data of the golden files and of doctor --live. None of it is real.

var sampleNow = time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC)

const sampleFingerprint = "0123-4567-89ab-cdef-0123"

//go:embed samples.yaml
var sampleYAML []byte

func sampleConfig() (*config.Config, error) { return config.Parse("samples.yaml", sampleYAML, ".") }

// sampleView shows a request to one of the sample people, or with none to a channel.
func (b *Bot) sampleView(r *request.Request, to gate.UserID, barrier request.Barrier) gate.View {
	c := b.policy.Circumstances(r, b.now())
	c.Redefined = false // a sample has no digest of its operation
	return gate.View{Request: r, Status: r.StatusFor(request.Viewer{ID: to, Groups: directory.Listed(b.policy.Groups).GroupsOf(to), Barrier: barrier}, c)}
}

// A variation changes a sample request.
type variation func(*request.Request)

// sample returns a request as it typically is in a state.
func sample(state request.State, variations ...variation) *request.Request {
	r := &request.Request{ID: "r-sample", State: state, Created: sampleNow.Add(-time.Hour), Expires: sampleNow.Add(time.Hour), Terms: request.Terms{
		Operation: "wipe", Title: "Delete accounts", Risk: "critical", Params: map[string]string{"account": "42"}, Reason: "erasure ticket 88",
		Requester: "U0REQUESTER", Requesters: "ops", Quorum: config.Quorum{{Group: "leads", Count: 2}},
	}}
	if state != request.Unverified {
		r.Proof = &request.Proof{User: r.Requester}
	}
	switch state {
	case request.Unverified, request.Pending:
	case request.Denied, request.Cancelled, request.Expired:
		r.Result = &request.Result{At: sampleNow}
	case request.Succeeded, request.Failed, request.Unknown:
		r.Result = &request.Result{At: sampleNow}
		fallthrough
	case request.Running:
		r.Started = sampleNow.Add(-time.Minute)
		fallthrough
	case request.Scheduled:
		r.RunAt = sampleNow.Add(-time.Minute)
		approvedBy("U0LEAD", "U0LEAD2")(r)
	}
	for _, vary := range variations {
		vary(r)
	}
	return r
}

func approvedBy(users ...gate.UserID) variation {
	return func(r *request.Request) {
		r.Approvals = nil
		for _, user := range users {
			r.Approvals = append(r.Approvals, request.Proof{User: user, Groups: []config.GroupName{"leads"}})
		}
	}
}

func endedBy(user gate.UserID, note string) variation {
	return func(r *request.Request) { r.Result.By, r.Result.Note = user, note }
}

func withDetail(detail string) variation {
	return func(r *request.Request) { r.Result.Detail = detail }
}

func withPreview(p request.Preview) variation { return func(r *request.Request) { r.Preview = &p } }

func withReason(reason string) variation { return func(r *request.Request) { r.Reason = reason } }

func withSeats(r *request.Request) {
	r.Quorum = config.Quorum{{Group: "leads", Count: 1}, {Group: "security", Count: 1}}
}

func overlapping(r *request.Request) {
	r.Overlap = &request.Overlap{Request: "r-earlier", Due: sampleNow.Add(time.Minute)}
}

func objectedTo(r *request.Request) { r.Objections = []request.Objection{{User: "U0LEAD3"}} }

func withGlass(reviewIn time.Duration, review *request.Review) variation {
	return func(r *request.Request) {
		r.Approvals = nil
		r.Glass = &request.Glass{Proof: *r.Proof, Reason: "incident 7", Reviewers: "leads", ReviewBy: sampleNow.Add(reviewIn), Review: review}
	}
}

func inVetoWindow(r *request.Request) { r.RunAt = sampleNow.Add(10 * time.Minute) }

func heldByFreeze(r *request.Request) {
	r.Hold = &request.Hold{Cause: request.Frozen}
}

func refusedByExecutor(r *request.Request) {
	r.Result.Refused, r.Result.Detail = true, "the executor refused: too few approvers have signed: 1 of 2"
}

func restored(r *request.Request) {
	r.Result.Restored, r.Result.Detail = true, "The database was restored from a backup, which does not know what happened afterwards."
}

func cutShortByAnother(r *request.Request) *request.Request {
	r.Grant.CutShort = &request.Cut{By: "r-earlier", At: sampleNow}
	return r
}

func fromPipeline(r *request.Request) {
	r.Origin, r.Requester, r.Proof, r.Holders = request.Pipeline, "token:deploy", nil, []gate.UserID{"U0REQUESTER"}
	r.RunBy, r.Command = request.Caller, "terraform apply plan.out"
}

func asEnrolment(r *request.Request) {
	r.Terms = request.Terms{
		Operation: policy.Enroll, Title: "Enrol a device", Origin: request.NewDevice, Requester: r.Requester, Quorum: config.Quorum{{Group: config.Admins, Count: 1}},
		Params: map[string]string{policy.PersonParam: string(r.Requester), policy.FingerprintParam: sampleFingerprint},
	}
}

func asTimedAccess(r *request.Request) {
	r.Operation, r.Title, r.Risk, r.Params, r.Quorum[0].Count = "access", "Grant production access", "high", map[string]string{"role": "writer"}, 1
	r.Approvals = r.Approvals[:min(1, len(r.Approvals))]
}

// sampleGrant returns a request that has run, and left a grant in a state.
func sampleGrant(state request.GrantState) *request.Request {
	r := sample(request.Succeeded, asTimedAccess)
	r.Grant = &request.Grant{State: state, Due: sampleNow.Add(time.Hour)}
	switch state {
	case request.GrantStuck:
		r.Grant.Detail = "exit status 1"
	case request.GrantSuperseded:
		r.Grant.Successor = "r-later"
	case request.GrantSettled:
		r.Grant.Ended, r.Grant.Settler = sampleNow, "U0ADMIN"
	case request.GrantReverted:
		r.Grant.Ended = sampleNow
	case request.GrantActive, request.GrantReverting:
	}
	return r
}
