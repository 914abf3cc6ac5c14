package gate_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/issuertest"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
)

type claims = issuertest.Claims

// A jobWorld trusts the main branch of one repository, whose actor 77 is sam.
type jobWorld struct {
	*world
	issuer *issuertest.Issuer
}

func newJobWorld(t *testing.T) jobWorld {
	w := jobWorld{world: newWorld(t)}
	w.issuer = issuertest.New(t, w.clock.Now)
	w.trust(func(*config.Trust) {})
	return w
}

// trust reloads the configuration.
func (w jobWorld) trust(edit func(*config.Trust)) {
	trust := config.Trust{
		Name: "shop", Issuer: w.issuer.URL, Audience: issuertest.Audience, Claims: claims{"repository_id": "42", "ref": "refs/heads/main"},
		Operations: []config.OperationName{"solo", "deploy"}, AllowUnmapped: []config.OperationName{"solo"}, Actors: map[string]gate.UserID{"77": sam},
	}
	edit(&trust)
	w.restart(0, func(cfg *config.Config) { cfg.OIDC = []config.Trust{trust} })
	w.ok(w.AdoptConfig(ctx))
}

func (w *world) bearer(token string) (gate.Pipeline, error) {
	return w.Pipeline(ctx, secret.New(token))
}

func (w jobWorld) job(c claims) gate.Pipeline { return must(w.bearer(w.issuer.Token(c))) }

func draftFor(op config.OperationName, person gate.UserID) policy.Draft {
	d := draft(op, "1")
	d.For = person
	return d
}

func (w *world) asksFor(p gate.Pipeline, op config.OperationName, person gate.UserID) request.ID {
	w.t.Helper()
	r, _, err := p.Ask(ctx, draftFor(op, person), nil, "")
	w.ok(err)
	return r.ID
}

func TestThePersonBehindARequestGainsAndGivesNothing(t *testing.T) {
	w := newWorld(t)
	p := w.pipeline("ci")
	w.refused(askErr(p, draftFor("delete", rae), nil, ""), gate.Forbidden) // though rae may ask for it
	w.refused(askErr(p, draftFor("solo", "sue"), nil, ""), gate.Invalid)
	w.ok(askErr(p, draftFor("solo", rae), nil, "key"))
	w.refused(askErr(p, draftFor("solo", sue), nil, "key"), gate.Conflict)
	w.mail()

	id := w.asksFor(p, "solo", sue)
	w.wantMail("card", "review UADA")
	w.refused(w.approve(sue, id), gate.Forbidden)
	w.refused(w.Cancel(ctx, as(sue), id), gate.Forbidden)
	equal(w, "the claim is in the challenge", strings.HasPrefix(payload(w.challenge(ada, id)).RequesterName, "the pipeline claims: for USUE"), true)
	equal(w, "the entry's person", w.entries(audit.Requested)[1].For, sue)
	equal(w, "sue benefits", w.request(id).Benefits(sue), true)

	w.ok(w.host.Suspend(ctx, sue))
	w.wantState(id, request.Cancelled)
	w.refused(askErr(p, draftFor("solo", sue), nil, ""), gate.Forbidden)
	w.slack.SetStatus(ray, directory.Deactivated)
	w.refused(askErr(p, draftFor("solo", ray), nil, ""), gate.Forbidden)
}

func TestATokenEndsWithItsTimeOrItsHolders(t *testing.T) {
	w := newWorld(t)
	token := must(w.host.CreateToken(ctx, "ci", []config.OperationName{"solo"}, []gate.UserID{rae, ray}, time.Hour)).Reveal()
	works := func() gate.Pipeline { return must(w.bearer(token)) }
	id := w.pipelineAsks(works(), "solo")
	w.ok(w.host.Suspend(ctx, rae))
	w.ok(w.approve(sam, id))
	works()
	w.slack.SetStatus(ray, directory.Deactivated)
	w.refused(errOf(w.bearer(token)), gate.Unauthenticated)
	w.work()
	w.wantState(id, request.Cancelled)

	w.slack.SetStatus(ray, directory.FullMember)
	p := works()
	id = w.pipelineAsks(p, "solo")
	w.ok(w.host.Suspend(ctx, ray))
	w.wantState(id, request.Cancelled)
	w.refused(askErr(p, draft("solo", "1"), nil, ""), gate.Unauthenticated)

	w.ok(w.host.Restore(ctx, ray))
	w.slack.SetOutage(gatetest.Down)
	w.clock.Advance(time.Hour - time.Second)
	works()
	w.clock.Advance(time.Second)
	w.refused(errOf(w.bearer(token)), gate.Unauthenticated)
}

func TestAJobOutlivesItsTokenAndAReload(t *testing.T) {
	w := newJobWorld(t)
	equal(w.world, "fetches before any job", w.issuer.Fetches.Load(), 0)
	first := w.issuer.Token(nil)
	id := w.pipelineAsks(must(w.bearer(first)), "deploy", deployCommand...)
	w.refused(w.approve(sam, id), gate.Forbidden)
	_, facts, _ := strings.Cut(payload(w.challenge(sue, id)).RequesterName, ", ")
	equal(w.world, "what the code covers", facts, "repository acme/shop, ref refs/heads/main, commit 9f2c1e7, actor octo, run 1001, attempt 1")
	equal(w.world, "the entry's job", *w.entries(audit.Requested)[0].Job, *w.request(id).Job)

	w.pass(issuertest.Lifetime + time.Second)
	w.refused(errOf(w.bearer(first)), gate.Unauthenticated)
	w.trust(func(t *config.Trust) { t.Actors["78"] = rae })
	w.ok(w.approve(sue, id))
	w.refused(w.job(claims{"run_id": "1002"}).Claim(ctx, id), gate.NotFound)
	w.refused(w.job(claims{"run_attempt": "2"}).Claim(ctx, id), gate.NotFound)
	w.ok(w.job(nil).Claim(ctx, id))
	w.ok(w.job(nil).Report(ctx, id, new(0)))
	w.wantState(id, request.Succeeded)
}

func TestJobsThatAreNotTrusted(t *testing.T) {
	w := newJobWorld(t)
	other := issuertest.New(t, w.clock.Now)
	for name, token := range map[string]string{
		"another audience":   w.issuer.Token(claims{"aud": "https://other.example.com"}),
		"another repository": w.issuer.Token(claims{"repository_id": "43"}),
		"a missing claim":    w.issuer.Token(claims{"ref": ""}),
		"no run":             w.issuer.Token(claims{"run_id": ""}),
		"another issuer":     other.Token(nil),
		"another's key":      other.Token(claims{"iss": w.issuer.URL}),
		"no signature":       "eyJhbGciOiJub25lIn0." + strings.Split(w.issuer.Token(nil), ".")[1] + ".",
	} {
		equal(w.world, name, gate.KindOf(errOf(w.bearer(token))), gate.Unauthenticated)
	}
	equal(w.world, "fetches from the other issuer", other.Fetches.Load(), 0)

	w.refused(askErr(w.job(nil), draft("delete", "1"), nil, ""), gate.Forbidden)
	w.refused(askErr(w.job(nil), draftFor("solo", rae), nil, ""), gate.Invalid)
	unmapped := w.job(claims{"actor_id": "78"})
	w.refused(askErr(unmapped, draft("deploy", "1"), deployCommand, ""), gate.Forbidden)
	equal(w.world, "who is behind it", w.request(w.pipelineAsks(unmapped, "solo")).For, "")
}

func TestAJobsTokenMakesOneRequest(t *testing.T) {
	w := newJobWorld(t)
	token := w.issuer.Token(nil)
	w.ok(askErr(must(w.bearer(token)), draft("solo", "1"), nil, "key"))
	w.ok(askErr(must(w.bearer(token)), draft("solo", "1"), nil, "key"))
	w.ok(askErr(w.job(nil), draft("solo", "1"), nil, "key"))
	equal(w.world, "requests", len(w.entries(audit.Requested)), 1)
	w.ok(askErr(w.job(claims{"run_attempt": "2"}), draft("solo", "1"), nil, "key"))
	w.refused(askErr(must(w.replica(0).bearer(token)), draft("solo", "1"), nil, "other"), gate.Unauthenticated)
	equal(w.world, "requests after a re-run", len(w.entries(audit.Requested)), 2)

	w.clock.Advance(time.Hour)
	w.pipelineAsks(w.job(nil), "solo")
	equal(w.world, "tokens remembered", len(w.person("token:oidc.shop").Spent), 1)
}

func TestAnIssuersKeysAndOutages(t *testing.T) {
	w := newJobWorld(t)
	w.issuer.Down.Store(true)
	w.refused(errOf(w.bearer(w.issuer.Token(nil))), gate.Busy)
	w.issuer.Down.Store(false)
	w.pipelineAsks(w.job(nil), "solo")
	w.issuer.Down.Store(true)
	w.pipelineAsks(w.job(nil), "solo")
	w.issuer.Rotate()
	w.refused(errOf(w.bearer(w.issuer.Token(nil))), gate.Busy)
	w.issuer.Down.Store(false)
	webtest.Eventually(t, "the new key counts", func() bool { return errOf(w.bearer(w.issuer.Token(nil))) == nil }) // a call can join the failed fetch

	w.clock.Advance(15 * time.Minute)
	withdrawn := w.issuer.Token(nil)
	w.issuer.Rotate()
	w.refused(errOf(w.bearer(withdrawn)), gate.Unauthenticated)
}

func TestAnIssuersOutageDoesNotFloodTheLog(t *testing.T) {
	w := newJobWorld(t)
	var log strings.Builder
	opt := w.options()
	opt.Log = slog.New(slog.NewTextHandler(&log, nil))
	w.Gate = must(gate.Open(ctx, opt))
	w.issuer.Down.Store(true)
	for range 20 {
		w.refused(errOf(w.bearer(w.issuer.Token(nil))), gate.Busy)
	}
	equal(w.world, "warnings", strings.Count(log.String(), "level=WARN"), 1)
}

func TestChangingATrustVoidsItsRequests(t *testing.T) {
	w := newJobWorld(t)
	for _, edit := range []func(*config.Trust){
		func(t *config.Trust) { t.Claims["environment"] = "production" },
		func(t *config.Trust) { t.Actors["77"] = sue },
		func(t *config.Trust) { t.Operations = []config.OperationName{"deploy"} },
	} {
		w.trust(func(*config.Trust) {})
		id := w.pipelineAsks(w.job(nil), "solo")
		w.trust(edit)
		w.wantState(id, request.Cancelled)
	}
}

func TestAGitLabJob(t *testing.T) {
	w := newJobWorld(t)
	w.trust(func(t *config.Trust) { t.Claims = claims{"project_id": "7"} })
	r := w.request(w.pipelineAsks(w.job(claims{
		"repository": "", "repository_id": "", "actor": "", "actor_id": "", "run_id": "", "run_attempt": "",
		"project_id": "7", "project_path": "acme/shop", "ref": "main", "user_login": "tanuki", "user_id": "77", "job_id": "302",
	}), "solo"))
	equal(w.world, "the job", *r.Job, request.Job{Repository: "acme/shop", Ref: "main", Commit: "9f2c1e7", Actor: "tanuki", ActorID: "77", Run: "302"})
	equal(w.world, "who is behind it", r.For, sam)
}

func TestApproversSeeATagAndWhichJobAsks(t *testing.T) {
	w := newJobWorld(t)
	w.trust(func(t *config.Trust) { delete(t.Claims, "ref") })
	id := w.pipelineAsks(w.job(claims{"ref": "main", "ref_type": "tag", "check_run_id": "51"}), "solo")
	_, facts, _ := strings.Cut(payload(w.challenge(sue, id)).RequesterName, ", ")
	equal(w.world, "what the code covers", facts, "repository acme/shop, ref main, ref_type tag, commit 9f2c1e7, actor octo, run 1001, attempt 1, job 51")
}

func TestAListMatchesIfItHoldsTheValue(t *testing.T) {
	w := newJobWorld(t)
	w.trust(func(t *config.Trust) { t.Claims["groups_direct"] = "acme/ops" })
	in := func(groups ...string) string {
		return w.issuer.TokenWithLists(nil, map[string][]string{"groups_direct": groups})
	}
	w.pipelineAsks(must(w.bearer(in("acme/staff", "acme/ops"))), "solo")
	for _, token := range []string{in(), in("acme", "acme/ops/interns"), w.issuer.Token(claims{"groups_direct": `["acme/ops"]`})} {
		w.refused(errOf(w.bearer(token)), gate.Unauthenticated)
	}
}

func TestARefusalBlamesOnlyTheJobsOwnEntries(t *testing.T) {
	w := newJobWorld(t)
	w.restart(0, func(cfg *config.Config) {
		trust := func(name string, c claims) config.Trust {
			return config.Trust{Name: name, Issuer: w.issuer.URL, Audience: issuertest.Audience, Claims: c}
		}
		cfg.OIDC = []config.Trust{
			trust("bank", claims{"repository_id": "7", "environment": "vault"}),
			trust("blog", claims{"repository_owner_id": "9", "repository": "acme/blog", "event_name": "push"}),
			trust("shop", claims{"repository_id": "42", "ref": "refs/heads/main", "environment": "deploy"}),
			trust("tags", claims{"repository_owner_id": "9", "ref_type": "tag"}),
		}
	})
	for want, job := range map[string]claims{
		"oidc.shop does not admit its environment (none) or ref (refs/heads/next).":                      {"ref": "refs/heads/next"},
		"oidc.shop does not admit its aud (https://other.example.com).":                                  {"environment": "deploy", "aud": "https://other.example.com"},
		"oidc.shop does not admit its environment (none); oidc.tags does not admit its ref_type (none).": {"repository_owner_id": "9"},
		"no entry under oidc is for its repository_id (43) or repository (acme/shop).":                   {"repository_id": "43"},
	} {
		equal(w.world, "the refusal", fmt.Sprint(errOf(w.bearer(w.issuer.Token(job)))), "The configuration does not trust this job: "+want)
	}
}
