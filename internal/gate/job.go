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
	var differing []string
	for _, trust := range g.policy.OIDC {
		if trust.Issuer != issuer {
			continue
		}
		if claim := mismatch(trust, token); claim != "" {
			differing = appendNew(differing, claim)
			continue
		}
		job := &trustedJob{jobOf(token.Claims), trust, request.DigestOf(token.Claims)}
		if job.Repository == "" || job.Run == "" {
			return Pipeline{}, refuse(Unauthenticated, "The job's token names no repository or no run.")
		}
		// All of a run's tokens have one hash, so that a renewed one finds its request.
		hash := request.DigestOf([]request.Digest{request.DigestOf(trust.Name), request.DigestOf(job.Job)})
		return Pipeline{g, &Token{Name: policy.TrustPrefix + trust.Name, Hash: string(hash), Operations: trust.Operations, Expires: token.Expires}, job}, nil
	}
	return Pipeline{}, refuse(Unauthenticated, "The configuration does not trust this job: its token has another "+strings.Join(differing, " or ")+".")
}

// mismatch names a claim that keeps the token from the trust, or returns "".
func mismatch(trust config.Trust, token jobtoken.Token) string {
	if !slices.ContainsFunc(token.Audience, func(a string) bool { return strings.TrimRight(a, "/") == trust.Audience }) {
		return "audience"
	}
	for _, name := range slices.Sorted(maps.Keys(trust.Claims)) {
		if token.Claims[name] != trust.Claims[name] {
			return name
		}
	}
	return ""
}

// jobOf reads GitHub's claims, or GitLab's.
func jobOf(claims map[string]string) request.Job {
	const maxClaim = 200
	claim := func(github, gitlab string) string {
		return plain.Clip(cmp.Or(claims[github], claims[gitlab]), maxClaim)
	}
	return request.Job{
		Repository: claim("repository", "project_path"), Ref: claim("ref", "ref"), Commit: claim("sha", "sha"),
		Actor: claim("actor", "user_login"), ActorID: claim("actor_id", "user_id"),
		Run: claim("run_id", "job_id"), Attempt: plain.Clip(claims["run_attempt"], maxClaim),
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
