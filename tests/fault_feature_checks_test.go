//go:build unix

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// These are the checks of the verdict that bear on only some operations.

// A mark is a kind of audit entry.
type mark func(audit.Entry) bool

func isEvent(event audit.Event) mark { return func(e audit.Entry) bool { return e.Event == event } }

// isSigned is true of a code that came as a long answer.
func isSigned(event audit.Event) mark {
	return func(e audit.Entry) bool { return e.Event == event && e.Signature != "" }
}

func isPageDenial(e audit.Entry) bool { return e.Event == audit.Denied && e.Via == request.Page }

func isVoiding(e audit.Entry) bool {
	return e.Event == audit.Cancelled && e.Actor == audit.Server && e.Operation == "fickle" && strings.Contains(e.Detail, "definition changed")
}

func (c dossier) checkMarks() {
	for i, is := range c.plot.leaves {
		c.want(slices.ContainsFunc(c.entries, is), fmt.Sprintf("the audit log lacks mark %d of its plot", i))
	}
	c.want(c.state != request.Cancelled || c.plot.operation != "fickle" || slices.ContainsFunc(c.entries, isVoiding), "it was cancelled, but not for its redefinition")
}

// checkOwner holds a start to what the look-up would have said just then.
func (c dossier) checkOwner() {
	earlier := before(c.journal, c.first(commandStarted))
	for _, line := range slices.Backward(earlier) {
		if line.what == ownerNamed || line.what == lookUpBroken {
			c.want(line.what == ownerNamed, "it started while its look-up was failing")
			c.want(slices.Contains(happened(earlier, codeSent), line.words[0]), "it started without the code of its present owner")
			return
		}
	}
}

func (c dossier) checkGlass() {
	c.want(slices.Equal(c.actors(audit.GlassBroken), happened(c.journal, glassSent)), "the audit log and the requester disagree about breaking glass")
	c.want(slices.Equal(c.actors(audit.ReviewAccepted), happened(c.journal, reviewAccepted)), "the audit log and the reviewer disagree about the review")
	told := slices.ContainsFunc(c.messages, func(m slacksim.Message) bool { return strings.Contains(m.String(), "Glass was broken") })
	c.want(told == (c.first(glassSent) >= 0), "its card is wrong about whether glass was broken")
}

// checkInput demands that the command read exactly the approved text, or nothing if there is none.
// That also goes for a command that outlived its server.
func (c dossier) checkInput() {
	if c.first(commandExited) < 0 {
		return
	}
	input, err := os.ReadFile(filepath.Join(c.d.dir, "input-"+c.id))
	check(c.d.t, err)
	c.want(string(input) == c.text, fmt.Sprintf("the command read %d bytes, which are not the %d that were approved", len(input), len(c.text)))
}

func isPreviewChange(e audit.Entry) bool {
	return e.Event == audit.Cancelled && strings.Contains(e.Detail, "The preview has changed")
}

// checkPreview demands one preview for the approver and another before the start.
func (c dossier) checkPreview() {
	if c.plot.operation != "signed" {
		return
	}
	changed := c.first(previewChanged) >= 0
	if start := c.first(commandStarted); start >= 0 {
		c.want(!changed && len(happened(before(c.journal, start), previewRan)) >= 2, "it started without a second preview that printed the same")
	}
	c.want(c.state != request.Cancelled || slices.ContainsFunc(c.entries, func(e audit.Entry) bool {
		return (changed && isPreviewChange(e)) || strings.Contains(e.Detail, saysPreviewFailed)
	}), "it was cancelled, though its preview neither failed nor changed")
}

// checkSuccessor demands that a later run of the same grant superseded this one. That run's own
// dossier shows that the grant was reverted in the end.
func (c dossier) checkSuccessor(all evidence) {
	i := slices.IndexFunc(c.d.stories, func(s *story) bool { return s.id == string(c.grant.Successor) && s.number == c.number })
	if c.want(i >= 0, "its grant was superseded by a request for something else"); i < 0 {
		return
	}
	successor := all.about(c.d.stories[i])
	granted := successor.first(commandExited)
	c.want(granted > c.first(commandStarted), "its grant was superseded by no later run")
	c.want(!slices.ContainsFunc(c.journal, func(line journalLine) bool { return line.what == grantUndone && line.at > granted }), "its grant was superseded, and yet reverted")
}
