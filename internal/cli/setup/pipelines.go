package setup

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
)

// checkPipelines warns where a pipeline gets more than the file seems to give it.
func (r *Report) checkPipelines(c *config.Config) {
	for _, trust := range c.OIDC {
		r.checkRef(trust)
	}
	for _, op := range c.Operations {
		// The file does not show which other operations have a stored token.
		if !slices.ContainsFunc(c.OIDC, func(t config.Trust) bool { return slices.Contains(t.Operations, op.Name) }) {
			continue
		}
		for i, rule := range op.Rules {
			if j, found := configdiff.LaxerForPipeline(c, &op, i); found {
				r.warn("operations.%s.rules[%d]: requester_in never holds for a pipeline, so somebody in %s can start one and get rules[%d], which asks for less; "+
					"make the rule without requester_in the stricter one, or give the pipeline an operation of its own", op.Name, i, rule.RequesterIn, j)
			}
		}
	}
}

// checkRef warns of a ref claim in the wrong form. GitHub's is a full path, and GitLab's
// only the name of a branch or a tag.
func (r *Report) checkRef(trust config.Trust) {
	has := func(claim string) bool { return trust.Claims[claim] != "" }
	ref, gitLab := trust.Claims["ref"], has("project_id") || has("namespace_id")
	switch fullPath := strings.HasPrefix(ref, "refs/"); {
	case ref == "":
	case gitLab && fullPath:
		r.warn("oidc.%s.claims.ref: never matches, since GitLab's ref is only a name, such as main; write ref_path: %s", trust.Name, ref)
	case gitLab && !has("ref_type") && !has("ref_path"):
		r.warn("oidc.%s.claims.ref: admits both a branch and a tag named %s; for the branch, write ref_path: refs/heads/%[2]s", trust.Name, ref)
	case !gitLab && !fullPath:
		r.warn("oidc.%s.claims.ref: never matches, since GitHub's ref is a full path; for a branch, write ref: refs/heads/%s", trust.Name, ref)
	}
}
