package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// An Executor is the valid configuration of "countersign executor", or of a
// service that checks signatures itself. docs/signed.md describes it.
type Executor struct {
	Dir        string // the file's folder, absolute; commands run in it
	Site       string
	Listen     string
	Signers    string // an absolute path
	Database   string // an absolute path; a service needs none
	Groups     map[GroupName]Group
	Operations map[OperationName]*ExecutorOperation
}

// An ExecutorOperation has only commands for steps. A service's has no Run.
type ExecutorOperation struct {
	Operation
	MaxAge    time.Duration       // of a signature
	Pipelines map[string][]UserID // the holders of each "token:NAME" that may ask without signing
}

// LoadExecutor is [Load] for an executor's file.
func LoadExecutor(path string) (*Executor, error) {
	data, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, data, filepath.Dir(path), filepath.Dir(path), readExecutor)
}

func readExecutor(root value, files included, dir string) *Executor {
	s := files.addTo(root.section("site", "listen", "signers", "database", "groups", "schedules", "operations", "include"))
	x := &Executor{
		Dir:        dir,
		Site:       s.required("site", "acme-prod").text(maxSiteLength),
		Listen:     s.optional("listen").listenAddress("127.0.0.1:8090"),
		Signers:    s.required("signers", "allowed_signers").text(maxURLLength),
		Database:   s.optional("database").database(dir),
		Operations: map[OperationName]*ExecutorOperation{},
	}
	if !filepath.IsAbs(x.Signers) {
		x.Signers = filepath.Join(dir, x.Signers)
	}
	if strings.HasPrefix(x.Database, "postgres://") {
		s.optional("database").refuse("must be the path of a SQLite file, which the server cannot reach")
	}
	known := readGroups(s.required("groups", "{ops: [U0123456789]}"), func(_ GroupName, v value, _ nesting) Group { return Group{Users: readUsers(v.items())} })
	x.Groups = known.byName

	schedules := readSchedules(s.optional("schedules"))
	vars := &variables{signing: map[string]bool{secret.WebhookVar: true}}
	for _, e := range s.required("operations", "{account_deletion: …}").named(maxOperations) {
		s := e.section(slices.Concat(operationSettings, []string{"max_age", "pipelines"})...)
		x.Operations[OperationName(e.key)] = &ExecutorOperation{
			Operation: readOperation(e, s, known, schedules, vars),
			MaxAge:    s.optional("max_age").duration(day, time.Second, 90*day),
			Pipelines: readPipelines(s.optional("pipelines")),
		}
		refuseUnenforceable(s)
	}
	vars.refuseSharedSecrets()
	return x
}

func readUsers(items []value) (users []UserID) {
	for _, item := range items {
		id := UserID(item.matching(userID, "a Slack user id (U…), since an executor asks Slack nothing"))
		if id != "" && slices.Contains(users, id) {
			item.refuse("is already listed; remove it")
		}
		users = append(users, id)
	}
	return users
}

var tokenRequester = regexp.MustCompile(`^token:(oidc\.)?[a-z][a-z0-9_-]*$`)

func readPipelines(v value) map[string][]UserID {
	pipelines := map[string][]UserID{}
	entries, _ := v.entries()
	for _, e := range entries {
		if !tokenRequester.MatchString(e.key) {
			e.refuse("must name a token and its holders, as in 'token:ci': [U0123456789]")
		}
		pipelines[e.key] = readUsers(e.someItems(maxGroups))
	}
	return pipelines
}

// refuseUnenforceable refuses the settings that would promise more than signatures can show.
func refuseUnenforceable(op section) {
	// Whatever else is wrong in these parts has had its complaint.
	forbid := func(v value, why string, keys ...string) {
		for _, key := range keys {
			if setting := v.setting(key); !setting.absent() {
				setting.refuse("%s; remove it", why)
			}
		}
	}
	terms := []value{op.value}
	if rules := op.optional("rules"); rules.is(yaml.SequenceNode) {
		terms = append(terms, rules.items()...)
	}
	for _, v := range terms {
		forbid(v, "belongs in the server's file alone, since a signature has no time", "delay", "expires")
	}
	op.forbid("confirm", "belongs in the server's file alone, since a signature does not show how it was sent")
	op.forbid("break_glass", "would start an operation without its approvers' signatures")
	for _, step := range []string{"run", "revert"} {
		forbid(op.optional(step), "is not for an executor, which runs only commands", "webhook", "caller")
	}
	if op.optional("run").absent() {
		forbid(op.value, "needs run, since only an executor remembers what has run", "cooldown", "revert")
	}
}
