package gate_test

import (
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

// shutOut tries every call on a request, and checks that none of them changed it.
func (w jobWorld) shutOut(p gate.Pipeline, id request.ID, kind gate.RefusalKind) {
	w.t.Helper()
	before := w.request(id).State
	w.refused(errOf(p.Request(ctx, id)), kind)
	w.refused(p.Claim(ctx, id), kind)
	w.refused(p.Report(ctx, id, new(0)), kind)
	w.refused(p.Cancel(ctx, id), kind)
	w.wantState(id, before)
}

func (w jobWorld) deploys(p gate.Pipeline, key string) request.ID {
	w.t.Helper()
	v, _, err := p.Ask(ctx, draft("deploy", "1"), deployCommand, key)
	w.ok(err)
	return v.ID
}

func TestARequestBelongsToItsJob(t *testing.T) {
	w := newJobWorld(t)
	own, other := claims{"check_run_id": "51"}, claims{"check_run_id": "52"}
	id := w.deploys(w.job(own), "key")
	w.ok(w.approve(sue, id))

	w.shutOut(w.job(other), id, gate.NotFound)
	w.shutOut(w.job(nil), id, gate.NotFound)
	w.refused(askErr(w.job(other), draft("deploy", "1"), deployCommand, "key"), gate.Conflict)
	equal(w.world, "the other job's own request", w.request(w.deploys(w.job(other), "other key")).Job.ID, "52")

	equal(w.world, "what a renewed token joins", w.deploys(w.job(own), "key"), id)
	w.ok(w.job(own).Claim(ctx, id))
	w.shutOut(w.job(other), id, gate.NotFound)
	w.ok(w.job(own).Report(ctx, id, new(0)))
	w.wantState(id, request.Succeeded)
}

// These tokens do not name their job, so only having been spent keeps them apart.
func TestASpentTokenServesOnlyItsOwnRequest(t *testing.T) {
	w := newJobWorld(t)
	first, second := w.job(nil), w.job(nil)
	w.pipelineAsks(first, "solo")
	id := w.deploys(second, "key")
	w.ok(w.approve(sue, id))

	w.shutOut(first, id, gate.Unauthenticated)
	w.refused(askErr(first, draft("deploy", "1"), deployCommand, "key"), gate.Unauthenticated)
	w.ok(second.Claim(ctx, id))
	w.ok(w.job(nil).Report(ctx, id, new(0)))
}

func TestAJobsRequestThatTheSecondReleaseStoredGoesOn(t *testing.T) {
	w := newJobWorld(t)
	job := claims{"check_run_id": "51", "ref_type": "tag"}
	token := w.issuer.Token(job)
	id := w.deploys(must(w.bearer(token)), "key")
	equal(w.world, "the id, as that release derives it", id, "r-ceib3ehxaqbq")
	stored := w.request(id)
	stored.Job.ID, stored.Job.Tag, stored.JobToken = "", false, ""
	w.ok(w.db.Update(ctx, func(tx gate.Tx) error { return tx.SaveRequest(stored) }))

	w.trust(func(*config.Trust) {})
	equal(w.world, "what its key joins", w.deploys(w.job(job), "key"), id)
	w.ok(w.approve(sue, id))
	w.shutOut(w.job(claims{"run_id": "1002"}), id, gate.NotFound)
	w.ok(must(w.bearer(token)).Claim(ctx, id))
	w.ok(w.job(job).Report(ctx, id, new(0)))
	w.wantState(id, request.Succeeded)
}
