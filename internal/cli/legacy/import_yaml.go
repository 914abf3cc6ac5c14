package legacy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/plain"
)

const draftStart = "# Drafted by `countersign legacy import`. Give a value wherever a comment asks\n" +
	"# for one, then run `countersign config check`. See docs/configuration.md.\n" + `
site: # FILL IN: this installation's name, such as acme-prod
database: countersign.db

slack:
  mode: socket
  channel: # FILL IN: the id of the channel for approvals, such as C0123456789

groups:
  admins:
    - # FILL IN: a Slack user id, such as U0123456789; one a line
`

// A draftText takes one line at a time. Text from the old files is made
// readable first, so that none of it can start a line of its own.
type draftText struct{ strings.Builder }

func (t *draftText) line(format string, args ...any) { fmt.Fprintf(t, format+"\n", args...) }

func (im *importer) yaml() string {
	t := &draftText{}
	t.WriteString(draftStart)
	if len(im.Operations) > 0 {
		t.line("  requesters:\n    - # FILL IN: who may ask, as a user id or user group id; one a line")
	}
	if slices.ContainsFunc(im.Operations, func(op *draftOperation) bool { return op.Approvals > 0 }) {
		t.line("  supervisors:\n    - # FILL IN: who may approve, as a user id or user group id; one a line")
	}
	t.line("\n# The password's date is always that of America/Los_Angeles. No setting changes it.")
	t.settings("verification", im.Verification)
	t.settings("limits", im.Limits)
	if len(im.Operations) == 0 {
		t.line(`# The files list no operations. Add yours here, under "operations:".`)
	} else {
		t.line("# If a command takes values, add params to its operation.\noperations:")
	}
	for _, op := range im.Operations {
		t.operation(op)
	}
	if len(im.Left) > 0 {
		t.line("# Not carried over:")
	}
	for _, left := range im.Left {
		t.line("#   %s", plain.Readable(left))
	}
	return t.String()
}

func (t *draftText) settings(section string, settings []draftSetting) {
	t.line("%s:", section)
	for _, s := range settings {
		t.line("  %s: %s # %s", s.Key, s.Value, plain.Readable(s.Source))
	}
	t.line("")
}

func (t *draftText) operation(op *draftOperation) {
	t.line("  %s: # from %s", op.Name, plain.Readable(op.Source))
	for _, remark := range op.Remarks {
		t.line("    # %s", plain.Readable(remark))
	}
	t.line("    title: '%s'\n    risk: %s\n    requesters: requesters", strings.ReplaceAll(op.Title, "'", "''"), op.Risk)
	if op.Approvals > 0 {
		t.line("    approvers: supervisors")
	}
	t.line("    approvals: %d", op.Approvals)
	if op.Cooldown != "" {
		t.line("    cooldown: %s", op.Cooldown)
	}
	t.line("    run:\n      command: # FILL IN: the program and its arguments, such as [./%s]\n", op.Name)
}
