package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/jobtoken"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A trustedJob is a CI job whose OpenID Connect token a trust has accepted.
type trustedJob struct {
	request.Job
	trust config.Trust
	token request.Digest // of the claims, which cannot be respelled as a signature can
}

func (g *Gate) issuers() map[string]*jobtoken.Issuer {
	all := map[string]*jobtoken.Issuer{}
	for _, trust := range g.policy.OIDC {
		all[trust.Issuer] = jobtoken.NewIssuer(trust.Issuer, g.Now)
	}
	return all
}

// jobPipeline may wait for the issuer, and so is called outside any transaction.
func (g *Gate) jobPipeline(ctx context.Context, issuer, bearer string) (Pipeline, error) {
	if g.trusted[issuer] == nil {
		return Pipeline{}, refuse(Unauthenticated, "The configuration does not trust the issuer of the job's token.")
	}
	token, err := g.trusted[issuer].Verify(ctx, bearer)
	if errors.Is(err, jobtoken.ErrUnreachable) || (err != nil && ctx.Err() != nil) {
		g.issuerWarning.Do(func() { g.opt.Log.Warn("cannot verify a job's token", "issuer", issuer, "error", err) })
		return Pipeline{}, refuse(Busy, sentence(jobtoken.ErrUnreachable))
	} else if err != nil {
		return Pipeline{}, refuse(Unauthenticated, sentence(err))
	}
	var reasons []string
	for _, trust := range g.policy.OIDC {
		if trust.Issuer != issuer {
			continue
		}
		if differing := mismatches(trust, token); differing != nil {
			if concerns(trust, token) {
				reasons = append(reasons, fmt.Sprintf("oidc.%s does not admit its %s", trust.Name, strings.Join(differing, " or ")))
			}
			continue
		}
		job := &trustedJob{jobOf(token.Claims), trust, request.DigestOf(token.Claims)}
		if job.Repository == "" || job.Run == "" {
			return Pipeline{}, refuse(Unauthenticated, "The job's token names no repository or no run.")
		}
		// All of a run's tokens have one hash, so that an idempotency key makes one request in the run.
		hash := request.DigestOf([]request.Digest{request.DigestOf(trust.Name), request.DigestOf(job.WholeRun())})
		return Pipeline{g, &Token{Name: policy.TrustPrefix + trust.Name, Hash: string(hash), Operations: trust.Operations, Expires: token.Expires}, job}, nil
	}
	if reasons == nil {
		sources := slices.DeleteFunc(slices.Clone(sourceClaims), func(name string) bool { return token.Claims[name] == "" })
		reasons = []string{"no entry under oidc is for its " + cmp.Or(strings.Join(describeClaims(token, sources), " or "), "repository")}
	}
	return Pipeline{}, refuse(Unauthenticated, "The configuration does not trust this job: "+strings.Join(reasons, "; ")+".")
}

// sourceClaims say where a job comes from, the narrowest first.
var sourceClaims = []string{"repository_id", "project_id", "repository", "project_path", "repository_owner_id", "namespace_id"}

// concerns reports whether the trust is meant for the job's repository. A refusal
// names only such trusts: the others would mislead, and are not the job's to know.
func concerns(trust config.Trust, token jobtoken.Token) bool {
	i := slices.IndexFunc(sourceClaims, func(name string) bool { return trust.Claims[name] != "" })
	return i >= 0 && token.Has(sourceClaims[i], trust.Claims[sourceClaims[i]])
}

// mismatches describes the claims that keep the token from the trust.
func mismatches(trust config.Trust, token jobtoken.Token) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(trust.Claims)), func(name string) bool { return token.Has(name, trust.Claims[name]) })
	if !slices.ContainsFunc(token.Audience, func(a string) bool { return strings.TrimRight(a, "/") == trust.Audience }) {
		names = appendNew(names, "aud")
	}
	return describeClaims(token, names)
}

// describeClaims gives the token's own values, and never those that a trust wants.
func describeClaims(token jobtoken.Token, names []string) (described []string) {
	for _, name := range names {
		described = append(described, fmt.Sprintf("%s (%s)", name, cmp.Or(plain.Clip(token.Claims[name], maxClaim), "none")))
	}
	return described
}

const maxClaim = 200

// jobOf reads GitHub's claims, or GitLab's.
func jobOf(claims map[string]string) request.Job {
	claim := func(github, gitlab string) string {
		return plain.Clip(cmp.Or(claims[github], claims[gitlab]), maxClaim)
	}
	return request.Job{
		Repository: claim("repository", "project_path"), Ref: claim("ref", "ref"), Commit: claim("sha", "sha"),
		Actor: claim("actor", "user_login"), ActorID: claim("actor_id", "user_id"),
		Run: claim("run_id", "job_id"), Attempt: plain.Clip(claims["run_attempt"], maxClaim),
		ID: plain.Clip(claims["check_run_id"], maxClaim), Tag: claims["ref_type"] == "tag",
	}
}

// person returns who is behind a job's request. A job cannot name anybody else.
func (j *trustedJob) person(op config.OperationName, claimed UserID) (UserID, error) {
	switch mapped := j.trust.Actors[j.ActorID]; {
	case policy.Admission(j.trust, j.Job, op) == "":
		return "", refuse(Forbidden, fmt.Sprintf("The job's actor, %s, is not mapped to a person. Map the id %s in oidc.%s.actors.", j.Actor, j.ActorID, j.trust.Name))
	case claimed != "" && claimed != mapped:
		return "", invalid(ForField, "The job's token says who is behind it, so the request cannot be for somebody else.")
	default:
		return mapped, nil
	}
}

var errAnotherJobs = refuse(Conflict, "Another job of this run has used that idempotency key. Give each job its own.")

// made reports whether the job made a request of its trust. A request that does
// not say which job made it belongs to the whole run.
func (j *trustedJob) made(r *request.Request) bool { return *r.Job == j.Job || *r.Job == j.WholeRun() }

// checkSpent keeps a job's token that has made one request from every other. The
// refusal is of the kind after which a client fetches a new token.
func (p Pipeline) checkSpent(tx *readTx, r *request.Request) error {
	if p.job == nil || r.JobToken == "" || r.JobToken == p.job.token {
		return nil
	}
	if _, spent := tx.person(p.token.requester()).Spent[p.job.token]; spent {
		return refuse(Unauthenticated, "The job's token has made another request, and serves only that one. Use a new token.")
	}
	return nil
}

// spend lets a job's token make one request.
func (p Pipeline) spend(tx *writeTx) error {
	if p.job == nil {
		return nil
	}
	record := tx.person(p.token.requester())
	if _, spent := record.Spent[p.job.token]; spent {
		return refuse(Unauthenticated, "The job's token has made a request already. Each request takes a new one.")
	}
	kept := map[request.Digest]time.Time{p.job.token: p.token.Expires}
	for token, expires := range record.Spent {
		if tx.now.Before(expires.Add(2 * maxSkew)) {
			kept[token] = expires
		}
	}
	record.Spent = kept
	tx.savePerson(record)
	return nil
}
