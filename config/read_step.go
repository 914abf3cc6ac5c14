package config

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/internal/text/placeholder"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A stepReader reads the steps of one operation.
type stepReader struct {
	op   Operation // with its parameters
	vars *variables
	// anyParam accepts a placeholder of any name. It is for a search or a group's look-up,
	// whose placeholders are checked later, and not against op.
	anyParam bool
}

// readOnly reads a preview, a search or a group's look-up.
func (r stepReader) readOnly(s section, timeout time.Duration) *Step {
	step := &Step{Command: r.command(s.required("command", "[./program]")), Timeout: readTimeout(s, timeout)}
	step.Env, step.SetEnv = r.env(s.optional("env"))
	return step
}

func (r stepReader) preview(v value) *Step {
	if v.absent() {
		return nil
	}
	s := v.section("command", "timeout", "env", "stdin", "show")
	step := r.readOnly(s, 10*time.Second)
	step.Stdin, step.Show = r.stdin(s), oneOf(s.optional("show"), ShowCut, ShowWhole, ShowPrivate)
	return step
}

func (r stepReader) stdin(s section) string {
	return r.op.placeholderOf(s.optional("stdin"), TextParam).Name
}

// run also takes the operation's own idempotent setting, which speaks of this step.
func (r stepReader) run(v, idempotent value) Step {
	s := v.section("command", "webhook", "caller", "timeout", "env", "secret", "idempotent", "stdin", "output")
	step := r.action(s, "command, webhook or caller: true")
	if step.Webhook != "" || step.Caller {
		s.forbid("stdin", "applies only to a command that the server runs")
	} else {
		step.Stdin = r.stdin(s)
	}
	switch {
	case step.Caller:
		s.forbid("output", "does not apply when the caller runs the command, and keeps its output")
	case r.op.Signed:
		s.forbid("output", "cannot be secret for a signed operation, which does not trust the server that would show it")
	default:
		step.SecretOutput = oneOf(s.optional("output"), "shown", "shown", "secret") == "secret"
	}
	if own := s.optional("idempotent"); !own.absent() {
		if !idempotent.absent() {
			idempotent.refuse("is also set under run; keep one of the two")
		}
		idempotent = own
	}
	step.Idempotent = idempotent.boolean()
	if step.Idempotent && (step.Caller || step.Command != nil) {
		idempotent.refuse("applies only to a webhook or a revert: an operation's command is never started twice; remove it")
	}
	return step
}

func (r stepReader) revert(v value) *Revert {
	if v.absent() {
		return nil
	}
	s := v.section("after", "command", "webhook", "timeout", "env", "secret", "idempotent", "supersede")
	revert := &Revert{Step: r.action(s, "command or webhook"), Supersede: s.optional("supersede").boolean()}
	if after := s.required("after", "24h"); after.is(yaml.ScalarNode) && strings.HasPrefix(after.node.Value, "{") {
		p := r.op.placeholderOf(after, DurationParam)
		revert.After, revert.AfterParam = time.Duration(p.Max), p.Name
	} else {
		revert.After = after.duration(0, time.Second, year)
	}
	// One grant supersedes another even if these values differ.
	differing := []string{placeholder.RequestID}
	for _, p := range r.op.Params {
		if p.Kind == DurationParam || p.Kind == TimeParam {
			differing = append(differing, p.Name)
		}
	}
	for _, name := range differing {
		if revert.Supersede && placeholder.Uses(revert.Command, name) {
			s.forbid("supersede", "would leave earlier grants in force, since the revert undoes only its own {"+name+"}")
			break
		}
	}
	revert.Idempotent = s.optional("idempotent").boolean()
	return revert
}

func (r stepReader) action(s section, kinds string) Step {
	step := Step{
		Command: r.command(s.optional("command")),
		Webhook: s.optional("webhook").webAddress(maxURLLength),
		Caller:  s.optional("caller").boolean(),
	}
	given, timeout := s.given("command", "webhook"), time.Minute
	if step.Caller {
		given, timeout = append(given, "caller"), time.Hour
	}
	step.Timeout = readTimeout(s, timeout)
	if len(given) != 1 {
		if !s.unreadable {
			s.refuse("needs exactly one of %s", kinds)
		}
		return step
	}
	if given[0] == "command" {
		step.Env, step.SetEnv = r.env(s.optional("env"))
	} else {
		s.forbid("env", "applies only to a command that the server runs")
	}
	if given[0] == "webhook" {
		step.Secret = r.vars.readSecret(s.optional("secret"))
	} else {
		s.forbid("secret", "applies only to a webhook")
	}
	return step
}

func readTimeout(s section, fallback time.Duration) time.Duration {
	return s.optional("timeout").duration(fallback, time.Millisecond, day)
}

func (r stepReader) command(v value) []string {
	if v.absent() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode || len(v.node.Content) == 0 {
		v.refuse("must be a list of the program and each argument, such as [./delete-account, '{account_id}'], since no shell splits it")
		return nil
	}
	items := v.items()
	command, filled := make([]string, len(items)), make([]bool, len(items))
	for i, item := range items {
		text, ok := item.scalar()
		if ok && i == 0 && strings.TrimSpace(text) == "" {
			item.refuse("is empty; name the program")
		}
		command[i], filled[i] = text, r.checkArgument(item, text)
	}
	if filled[0] {
		items[0].refuse("is the program, which no value may choose; name a fixed program, and pass the value as an argument")
	} else if i, fix := placeholderInScript(command, filled); i >= 0 {
		items[i].refuse("puts a value where it would be run as code; %s", fix)
	}
	return command
}

// checkArgument reports whether the argument has a placeholder.
func (r stepReader) checkArgument(v value, text string) bool {
	if i := strings.IndexFunc(text, func(c rune) bool { return plain.Hidden(c) && c != '\n' && c != '\t' }); i >= 0 {
		v.refuseHidden(text[i:])
	}
	arg, err := placeholder.Parse(text)
	if err != nil {
		v.refuse("%v", err)
	}
	for _, name := range arg.Names() {
		p, ok := r.op.Param(name)
		if !ok && !r.anyParam && name != placeholder.Requester && name != placeholder.RequestID {
			v.refuse("has {%s}, which is not among the params (write {{ and }} for literal braces); %s", shown(name), suggest(name, paramNames(r.op.Params)))
			break
		}
		if p.isText() {
			v.refuse("has the text {%s}, which reaches a command only on its standard input; write stdin: '{%[1]s}' beside command", name)
			break
		}
		if p.List > 0 && !arg.Whole() {
			v.refuse("has the list {%s} beside other text; give it an argument of its own, which becomes one argument per item", name)
			break
		}
	}
	return len(arg.Names()) > 0
}
