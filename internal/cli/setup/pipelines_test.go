package setup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
)

// wantPipelineWarning looks only at the warnings that hold the topic.
func wantPipelineWarning(t *testing.T, rules, claims, operation, topic, want string) {
	t.Helper()
	c, err := config.Parse("c", fmt.Appendf(nil, `{site: s, database: d, slack: {mode: socket, channel: C000},
  groups: {admins: [U001, U002, U003], staff: [U004, U005], interns: [U005]},
  oidc: {ci: {issuer: 'https://i.example', audience: a, claims: {%s}, operations: [%s]}},
  operations: {
    other: {title: t, requesters: staff, approvals: {admins: 1}, run: {command: [echo]}},
    op: {title: t, requesters: staff, approvers: admins, approvals: 1, params: {v: {choices: [a, b]}}, rules: [%s], run: {command: [echo, '{v}']}}}}`,
		claims, operation, rules), ".")
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join(slices.DeleteFunc(setup.Check(c).Warnings, func(w string) bool { return !strings.Contains(w, topic) }), "\n")
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("with the rules %s and the claims %s: %q, want %q", rules, claims, got, want)
	}
}

func TestAPipelineThatReachesALaxerRuleIsAWarning(t *testing.T) {
	const strict = "{requester_in: interns, approvals: 2}, {approvals: 1}"
	for rules, want := range map[string]string{
		strict: "operations.op.rules[0]: requester_in never holds for a pipeline, so somebody in interns can start one and get rules[1]",
		"{requester_in: interns, delay: 1h}, {approvals: 1}":                                                    "get rules[1]",
		"{requester_in: interns, approvals: 2}, {when: {v: [a]}, approvals: 2}, {approvals: 1}":                 "get rules[2]",
		"{requester_in: interns, approvals: 2}, {requester_in: staff}, {approvals: 2}":                          "",
		"{requester_in: interns, approvals: 1}, {approvals: 2}":                                                 "",
		"{requester_in: interns, approvals: 1}, {approvals: 0}":                                                 "", // a pipeline needs one all the same
		"{requester_in: interns, approvals: 2}, {requester_in: staff}":                                          "",
		"{requester_in: interns, when: {v: [a]}, approvals: 2}, {when: {v: [b]}}, {approvals: 2}":               "",
		"{requester_in: interns, when: {v: [a]}, approvals: 2}, {when: {v: [a]}, approvals: 2}, {approvals: 1}": "",
	} {
		wantPipelineWarning(t, rules, "project_id: 1", "op", "requester_in", want)
	}
	wantPipelineWarning(t, strict, "project_id: 1", "other", "requester_in", "")
}

func TestARefThatMatchesTooLittleOrTooMuchIsAWarning(t *testing.T) {
	for claims, want := range map[string]string{
		"project_id: 1, ref: refs/heads/main":      "never matches, since GitLab's ref is only a name, such as main; write ref_path: refs/heads/main",
		"namespace_id: 1, ref: main":               "admits both a branch and a tag named main",
		"repository_id: 1, ref: main":              "write ref: refs/heads/main",
		"project_id: 1, ref: main, ref_type: tag":  "",
		"project_id: 1, ref_path: refs/heads/main": "",
		"repository_id: 1, ref: refs/heads/main":   "",
	} {
		wantPipelineWarning(t, "{approvals: 1}", claims, "op", "oidc.ci.claims", want)
	}
}
