package configdiff

import (
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/config"
)

// trusts compares the OIDC trusts, and their order. A job gets the first trust that
// matches, so removing or narrowing one may give the job a laxer one further down.
func (d diff) trusts() {
	before, after := d.before.OIDC, d.after.OIDC
	find := func(all []config.Trust, name string) int {
		return slices.IndexFunc(all, func(t config.Trust) bool { return t.Name == name })
	}
	var kept []int
	for _, b := range after {
		if find(before, b.Name) < 0 {
			d.at(b.Name).add(true, "added")
		}
	}
	for i, a := range before {
		shadows := slices.ContainsFunc(before[i+1:], func(later config.Trust) bool { return overlap(a, later) })
		if j := find(after, a.Name); j < 0 {
			d.at(a.Name).add(shadows, "removed")
		} else {
			d.at(a.Name).trust(a, after[j], shadows)
			kept = append(kept, j)
		}
	}
	if !slices.IsSorted(kept) {
		d.add(true, "reordered")
	}
}

// singleClaims are known to have one value. Any other claim may be a list, which can hold two trusts' values at once.
var singleClaims = []string{
	"repository_id", "repository_owner_id", "repository", "project_id", "namespace_id", "project_path",
	"sub", "ref", "ref_path", "ref_type", "environment", "workflow_ref", "job_workflow_ref", "event_name", "pipeline_source",
}

// overlap reports whether one job could match both.
func overlap(a, b config.Trust) bool {
	for name, value := range a.Claims {
		if other, ok := b.Claims[name]; ok && other != value && slices.Contains(singleClaims, name) {
			return false
		}
	}
	return a.Issuer == b.Issuer
}

// trust compares two versions of one trust. shadows says that a later trust could match its jobs too.
func (d diff) trust(a, b config.Trust, shadows bool) {
	text(d.at("issuer"), a.Issuer, b.Issuer, true)
	text(d.at("audience"), a.Audience, b.Audience, true)
	set(d.at("claims"), pairs(a.Claims), pairs(b.Claims), shadows, true)
	set(d.at("operations"), a.Operations, b.Operations, true, false)
	// An actor who is no longer mapped is no longer kept from approving.
	set(d.at("actors"), pairs(a.Actors), pairs(b.Actors), true, len(b.AllowUnmapped) > 0)
	set(d.at("allow_unmapped"), a.AllowUnmapped, b.AllowUnmapped, true, false)
}

func pairs[S ~string](m map[string]S) (list []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, key+"="+string(m[key]))
	}
	return list
}
