package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

func readExecutor(root value, files included, dir string) *Config {
	s := files.addTo(root.section("site", "name", "secret", "listen", "signers", "database", "groups", "schedules", "operations", "settled", "include"))
	vars := newVariables()
	x := &Executor{
		Dir:        dir,
		Site:       s.required("site", "acme-prod").text(maxSiteLength),
		Name:       ExecutorName(s.optional("name").matching(nameForm, "the executor's name in the server's file, such as prod")),
		Listen:     s.optional("listen").listenAddress("127.0.0.1:8090"),
		Signers:    s.required("signers", "allowed_signers").text(maxURLLength),
		Database:   s.optional("database").database(dir),
		Operations: map[OperationName]*ExecutorOperation{},
	}
	named := !s.optional("name").absent()
	if named {
		x.Secret = vars.readOwnSecret(s)
	} else {
		x.Secret = vars.readSecret(s.optional("secret"))
	}
	if !filepath.IsAbs(x.Signers) {
		x.Signers = filepath.Join(dir, x.Signers)
	}
	if strings.HasPrefix(x.Database, "postgres://") {
		s.optional("database").refuse("must be the path of a SQLite file, which the server cannot reach")
	}
	for _, item := range s.optional("settled").items() {
		x.Settled = append(x.Settled, item.matching(requestID, "a request's id, such as r-abcd2345"))
	}
	known := readGroups(s.required("groups", "{ops: [U0123456789]}"), vars.readListedGroup)
	x.Groups = known.byName

	c := &Config{Executor: x, Dir: dir, Site: x.Site, Listen: x.Listen, Database: x.Database, Groups: x.Groups, Included: files.paths}
	schedules := readSchedules(s.optional("schedules"))
	for _, e := range s.required("operations", "{account_deletion: …}").named(maxOperations) {
		if named && ExecutorName(e.setting("executor").term()) != x.Name {
			x.Skipped = append(x.Skipped, OperationName(e.key))
			continue
		}
		s := e.section(operationSettings...)
		if named {
			s.required("run", "{command: [./program]}")
		} else {
			refuseUnenforceable(s)
		}
		op := readExecutorOperation(s, readOperation(e, s, known, schedules, vars))
		x.Operations[op.Name], c.Operations = op, append(c.Operations, op.Operation)
	}
	vars.refuseSharedSecrets()
	return c
}

func readExecutorOperation(s section, op Operation) *ExecutorOperation {
	x := &ExecutorOperation{
		MaxAge:    s.optional("max_age").duration(day, time.Second, 90*day),
		Pipelines: readPipelines(s.optional("pipelines")),
	}
	if op.Preview != nil && op.Preview.Stdin != "" {
		s.forbid("pipelines", "would let whoever holds the server give the preview any text, since a pipeline signs nothing")
	}
	for _, terms := range termsOf(s) {
		for _, key := range []string{"delay", "expires", "confirm", "channel"} {
			if !terms.setting(key).absent() && !slices.Contains(x.ServerOnly, key) {
				x.ServerOnly = append(x.ServerOnly, key)
			}
		}
	}
	for _, p := range op.Params {
		if p.Kind == AddressParam {
			x.ServerOnly = append(x.ServerOnly, "params."+p.Name+".requester")
		}
	}
	for _, rule := range op.AllRules() {
		x.ServerDelay = max(x.ServerDelay, rule.Delay)
	}
	for i := range op.Rules {
		op.Rules[i].Delay = 0
	}
	op.Delay, op.Signed = 0, true
	x.Operation = op
	return x
}

// termsOf returns the places that can set an operation's terms: itself, and each of its rules.
func termsOf(op section) []value {
	terms := []value{op.value}
	if rules := op.optional("rules"); rules.is(yaml.SequenceNode) {
		terms = append(terms, rules.items()...)
	}
	return terms
}

// readListedGroup takes only user ids and nested groups. An executor would have to
// believe somebody else about the members of a user group or a look-up.
func (vars *variables) readListedGroup(name GroupName, v value, nested nesting) Group {
	before := len(v.problems.list)
	if v.is(yaml.SequenceNode) {
		for _, item := range v.items() {
			lookUp := item.is(yaml.MappingNode) && item.setting("group").absent()
			if lookUp || (item.is(yaml.ScalarNode) && Entry(item.node.Value).IsUserGroup()) {
				item.refuse("must be a Slack user id (U…) or another group, since an executor asks nobody who its people are")
			}
		}
	}
	if len(v.problems.list) > before {
		return Group{}
	}
	return vars.readGroup(name, v, nested)
}

func readHolders(items []value) (users []UserID) {
	for _, item := range items {
		id := UserID(item.matching(userID, "a Slack user id (U…), since an executor asks Slack nothing"))
		if id != "" && slices.Contains(users, id) {
			item.refuse("is already listed; remove it")
		}
		users = append(users, id)
	}
	return users
}

var (
	tokenRequester = regexp.MustCompile(`^token:(oidc\.)?[a-z][a-z0-9_-]*$`)
	requestID      = regexp.MustCompile(`^r-[a-z2-7]{8,12}$`)
)

func readPipelines(v value) map[string][]UserID {
	pipelines := map[string][]UserID{}
	entries, _ := v.entries()
	for _, e := range entries {
		if !tokenRequester.MatchString(e.key) {
			e.refuse("must name a token and its holders, as in 'token:ci': [U0123456789]")
		}
		pipelines[e.key] = readHolders(e.someItems(maxGroups))
	}
	return pipelines
}

// refuseUnenforceable refuses the settings that would promise more than signatures can
// show. It is for an executor without a name, whose operations the server does not share.
func refuseUnenforceable(op section) {
	if !op.optional("executor").absent() {
		op.optional("executor").refuse("names an executor, but this one has no name; add name and secret to its file")
		return
	}
	for _, terms := range termsOf(op) {
		terms.forbidAny("belongs in the server's file alone, since a signature has no time", "delay", "expires")
	}
	op.forbid("confirm", "belongs in the server's file alone, since a signature does not show how it was sent")
	op.forbid("break_glass", "would start an operation without its approvers' signatures")
	refuseAllButCommands(op)
	if op.optional("run").absent() {
		op.forbidAny("needs run, since only an executor remembers what has run", "cooldown", "revert")
	}
}

func refuseAllButCommands(op section) {
	for _, step := range []string{"run", "revert"} {
		op.optional(step).forbidAny("is not for an executor, which runs only commands", "webhook", "caller")
	}
}
