package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// A Record is a policy as the audit log knows it.
type Record struct {
	Groups     map[config.GroupName]RecordedGroup
	Operations map[config.OperationName]RecordedOperation
	Trusts     map[string]string // in words, by name
	// Detailed is false for the first two releases, which recorded no parameters and no terms.
	Detailed bool
}

// A RecordedGroup is a group's entries. What its sources answer is logged separately.
type RecordedGroup struct {
	Users   []config.UserID
	Sources []Source
}

// A Source is a Slack user group or a look-up.
type Source struct {
	Entry config.Entry
	Key   string // a digest of a look-up's command, since another may take its place in the file
}

// A RecordedOperation says who may ask for an operation, and who must approve.
type RecordedOperation struct {
	Requesters config.GroupName `json:"requesters,omitempty"`
	Rules      []RecordedRule   `json:"rules"`
	Terms      string           `json:"terms,omitempty"`

	Params map[string]config.ParamKind `json:"-"`
}

// A RecordedRule is a rule with its condition in words.
type RecordedRule struct {
	Quorum config.Quorum
	When   string // empty if it is the only rule, and has no condition
}

func (r RecordedRule) String() string {
	return strings.TrimSpace(describe.Quorum(r.Quorum) + " " + r.When)
}

// MarshalText writes the rule in words.
func (r RecordedRule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

var (
	groupForm     = regexp.MustCompile(`^users \[(.*?)\], user groups \[(.*?)\]`)
	lookUpForm    = regexp.MustCompile(`, look-up (\S+) (\w+)`)
	operationForm = regexp.MustCompile(`(?s)^requesters (\S*), (.*), definition `)
	firstRuleForm = regexp.MustCompile(`^(\d+) approvals from "(.*)"$`) // of the first release
	ruleStart     = regexp.MustCompile(`(?:^|; )(no approval|\d+ of \S+(?: and \d+ of \S+)*) (if |otherwise)`)
	seatsForm     = regexp.MustCompile(`(\d+) of (\S+)`)
	trustForm     = regexp.MustCompile(`(?s)^issuer (\S+), audience .*?, claims (.*), operations \[(.*?)\], actors `)
)

// ReadRecord reads what [Policy.Describe] returned, in any release.
func ReadRecord(facts map[string]string) Record {
	record := Record{Groups: map[config.GroupName]RecordedGroup{}, Operations: map[config.OperationName]RecordedOperation{}, Trusts: map[string]string{}}
	for key, text := range facts {
		switch kind, name, _ := strings.Cut(key, "."); kind {
		case "group":
			record.Groups[config.GroupName(name)] = readGroup(text)
		case "operation":
			record.Operations[config.OperationName(name)] = readOperation(text, facts["params."+name], facts["terms."+name])
		case "terms":
			record.Detailed = true
		case "oidc":
			if parts := trustForm.FindStringSubmatch(text); parts != nil {
				text = fmt.Sprintf("jobs from %s with the claims %s may ask for %s", parts[1], parts[2], strings.ReplaceAll(parts[3], " ", ", "))
			}
			record.Trusts[name] = text
		}
	}
	return record
}

func readGroup(text string) (g RecordedGroup) {
	if parts := groupForm.FindStringSubmatch(text); parts != nil {
		for id := range strings.FieldsSeq(parts[1]) {
			g.Users = append(g.Users, config.UserID(id))
		}
		for id := range strings.FieldsSeq(parts[2]) {
			g.Sources = append(g.Sources, Source{Entry: config.Entry(id)})
		}
	}
	for _, parts := range lookUpForm.FindAllStringSubmatch(text, -1) {
		g.Sources = append(g.Sources, Source{config.Entry(parts[1]), parts[2]})
	}
	return g
}

func readOperation(text, params, terms string) RecordedOperation {
	op := RecordedOperation{Terms: terms, Params: map[string]config.ParamKind{}}
	for param := range strings.FieldsSeq(params) {
		name, kind, _ := strings.Cut(param, ":")
		op.Params[name] = config.ParamKind(kind)
	}
	if parts := operationForm.FindStringSubmatch(text); parts != nil {
		op.Requesters, op.Rules = config.GroupName(parts[1]), readRules(parts[2])
	}
	return op
}

func readRules(text string) (rules []RecordedRule) {
	if parts := firstRuleForm.FindStringSubmatch(text); parts != nil {
		return []RecordedRule{{Quorum: readQuorum(parts[1] + " of " + parts[2])}}
	}
	starts := ruleStart.FindAllStringSubmatchIndex(text, -1)
	for i, at := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		rules = append(rules, RecordedRule{readQuorum(text[at[2]:at[3]]), text[at[4]:end]})
	}
	if len(rules) == 1 && rules[0].When == "otherwise" {
		rules[0].When = ""
	}
	return rules
}

func readQuorum(text string) (quorum config.Quorum) {
	for _, parts := range seatsForm.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseUint(parts[1], 10, 8) // too large a number gives the largest
		quorum = append(quorum, config.Seats{Group: config.GroupName(parts[2]), Count: int(count)})
	}
	return quorum
}

// String says in one line who may ask, and who must approve.
func (op RecordedOperation) String() string {
	rules := make([]string, len(op.Rules))
	for i, rule := range op.Rules {
		rules[i] = rule.String()
	}
	return strings.TrimSpace(fmt.Sprintf("asked by %s; needs %s. %s", cmp.Or(op.Requesters, "pipelines"), strings.Join(rules, "; "), op.Terms))
}
