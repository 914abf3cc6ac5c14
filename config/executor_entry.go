package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/secret"
)

// An ExecutorName is an executor's key in the server's file, and the name in its own.
type ExecutorName string

// An ExecutorEntry says how the server reaches an executor.
type ExecutorEntry struct {
	Name      ExecutorName
	URL       string
	Secret    string // name of the variable that holds its signing secret
	TrustPage bool   `json:",omitzero"` // people may sign on a page that the server serves
}

// executorMargin lets an executor kill a command that has timed out, and say so.
const executorMargin = 10 * time.Second

// OnServer returns what the server itself does for one of the operation's steps:
// that step, or a webhook to the executor that performs it.
func (op Operation) OnServer(step Step) Step {
	if op.Executor == nil {
		return step
	}
	timeout := step.Timeout + executorMargin
	if op.Preview != nil { // an executor runs it again before a start
		timeout += op.Preview.Timeout
	}
	// An executor answers a repeated webhook from its record, so sending one again is safe.
	return Step{Webhook: op.Executor.URL, Secret: op.Executor.Secret, Timeout: timeout, Idempotent: true, Show: step.Show}
}

// ServesResponder reports whether whoever holds the server could use people's browser
// keys. A page can use the passkeys of its own host name, and of each parent.
func (c *Config) ServesResponder() bool {
	page, server := hostOf(c.ResponderURL), hostOf(c.PublicURL)
	return page != "" && (page == server || strings.HasSuffix(server, "."+page))
}

func hostOf(address string) string {
	u, _ := url.Parse(address) // it was checked when it was read
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

const maxExecutors = 100

// executors are the server's entries while its file is being read.
type executors struct {
	byName  map[ExecutorName]ExecutorEntry
	written []section
}

func readExecutors(v value, vars *variables) (all executors) {
	for _, e := range v.named(maxExecutors) {
		if all.byName == nil {
			all.byName = map[ExecutorName]ExecutorEntry{}
		}
		s := e.section("url", "secret", "trust_page")
		all.written = append(all.written, s)
		all.byName[ExecutorName(e.key)] = ExecutorEntry{
			Name:      ExecutorName(e.key),
			URL:       s.required("url", "'https://executor.example.com/'").webAddress(maxURLLength),
			Secret:    vars.readOwnSecret(s),
			TrustPage: s.optional("trust_page").boolean(),
		}
	}
	return all
}

// readOwnSecret reads an executor's secret, which must be its alone. Whoever has it could
// start a request that people signed and then stopped, since the signatures are in the audit log.
func (vars *variables) readOwnSecret(s section) string {
	v := s.required("secret", "PROD_EXECUTOR_SECRET")
	name := vars.readSecret(v)
	if !v.absent() && name == secret.WebhookVar {
		v.refuse(sharedSecret)
	}
	return name
}

const sharedSecret = "is also another webhook's, whose receiver could then start requests that were stopped; give the executor a variable of its own"

// refuseReusedSecrets refuses an executor's secret that is also a webhook's or another executor's.
func (all executors) refuseReusedSecrets(operations []Operation) {
	taken := map[string]bool{}
	for _, op := range operations {
		taken[op.Run.Secret] = true
		if op.Revert != nil {
			taken[op.Revert.Secret] = true
		}
	}
	for _, s := range all.written {
		v := s.optional("secret")
		if v.absent() || v.node.Value == "" || v.node.Value == secret.WebhookVar { // readOwnSecret has refused it
			continue
		}
		if taken[v.node.Value] {
			v.refuse(sharedSecret)
		}
		taken[v.node.Value] = true
	}
}

// of returns the executor that an operation names, or nil.
func (all executors) of(op section, c *Config) *ExecutorEntry {
	v := op.optional("executor")
	if v.absent() {
		op.forbidAny("applies only to an operation with an executor", "max_age", "pipelines")
		return nil
	}
	name := v.term()
	entry, ok := all.byName[ExecutorName(name)]
	switch {
	case name == "":
	case !ok:
		var names []string
		for _, known := range slices.Sorted(maps.Keys(all.byName)) {
			names = append(names, string(known))
		}
		v.refuse("must name one of the executors; %s", suggest(name, names))
	case c.ServesResponder() && !entry.TrustPage:
		v.refuse("would protect nothing while people sign on a page at this server's host name, or a parent of it: whoever holds the server could take their keys; "+
			"host the output of 'countersign respond --page' elsewhere and set responder_url, or accept that with trust_page: true under executors.%s", name)
	}
	return &entry
}
