package client

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/quantity"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// progress writes a line for each change. Every line starts with its own
// prefix, so that nobody's text can pass for a line of its own.
type progress struct {
	w        io.Writer
	id       string // safe to print
	shown    []string
	troubled bool
}

func (p *progress) say(text string) {
	prefix := "countersign: "
	if p.id != "" {
		prefix += p.id + ": "
	}
	fmt.Fprintln(p.w, prefix+plain.Visible(text))
}

func (p *progress) asked(r api.Request, before bool) {
	p.id = plain.Visible(string(r.ID))
	switch {
	case !before:
		p.say("asked: " + r.Title)
	case r.Started.IsZero():
		p.say("asked before with this key: " + r.Title)
	default:
		p.say("asked and started before with this key, and will not start again: " + r.Title)
	}
}

func (p *progress) trouble(err error) {
	if !p.troubled {
		p.say("will keep trying: " + err.Error())
	}
	p.troubled = true
}

func (p *progress) show(r api.Request) {
	if p.troubled {
		p.say("the server answers again")
	}
	lines := describe(r)
	for _, line := range lines {
		if !slices.Contains(p.shown, line) {
			p.say(line)
		}
	}
	p.shown, p.troubled = lines, false
}

func describe(r api.Request) (lines []string) {
	if r.Preview != "" {
		lines = append(lines, "preview: "+strings.ReplaceAll(r.Preview, "\n", " | "))
	}
	if r.PreviewOmitted > 0 {
		lines = append(lines, "the preview goes on for "+quantity.Bytes(r.PreviewOmitted))
	}
	for _, approval := range r.Approvals {
		lines = append(lines, fmt.Sprintf("approved by %s (%s)", approval.Name, approval.User))
	}
	lines = append(lines, standing(r))
	if r.Grant != nil && r.Grant.Overdue {
		lines = append(lines, "its revert is under way or has failed")
	} else if r.Grant != nil && r.Outcome != nil {
		lines = append(lines, "to be reverted at "+utc(r.Grant.Due))
	}
	return lines
}

func standing(r api.Request) string {
	switch {
	case r.Outcome != nil:
		return ending(r.State, *r.Outcome)
	case r.Hold != "":
		return "on hold: " + r.Hold
	case r.State == request.Pending:
		return fmt.Sprintf("waiting for approval in Slack (%d of %d) until %s", len(r.Approvals), r.Needed, utc(r.Expires))
	case r.State == request.Scheduled:
		return "may start from " + utc(r.RunAt)
	}
	return string(r.State)
}

func ending(state request.State, o api.Outcome) string {
	line := string(state)
	if o.Refused {
		line = "did not run"
	}
	if state == request.Succeeded {
		o.Detail = "" // such as "exit status 0", which says no more
	}
	if o.By != "" {
		line += ", by " + string(o.By)
	}
	for _, text := range []string{o.Detail, o.Note, o.Missed()} {
		if text != "" {
			line += ": " + text
		}
	}
	if o.Truncated {
		line += " (part of the output is left out)"
	}
	return line
}

func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
