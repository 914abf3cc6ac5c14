package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/text/plain"
)

// MaxReason is the most characters in a reason or a note.
const MaxReason = 500

// tidy trims a reason or a note, and says what is wrong with it, if anything.
func tidy(typed string) (text, fault string) {
	text = strings.TrimSpace(strings.ReplaceAll(typed, "\r\n", "\n"))
	switch {
	case !utf8.ValidString(text):
		fault = "is not valid UTF-8"
	case secretIn(text) != "":
		fault = secretIn(text)
	case utf8.RuneCountInString(text) > MaxReason:
		fault = fmt.Sprintf("is longer than %d characters", MaxReason)
	}
	return text, fault
}

// prose is tidy for what a person typed, which could also hold the daily password.
func (p *Policy) prose(typed string, now time.Time) (text, fault string) {
	if text, fault = tidy(typed); p.HoldsPassword(text, now) {
		fault = "holds the daily password, which is never typed into chat; leave that number out"
	}
	return text, fault
}

// Note returns a person's note as it is kept, or else "" and why it cannot be.
func (p *Policy) Note(typed string, now time.Time) (string, error) {
	text, fault := p.prose(typed, now)
	if fault != "" {
		return "", invalid(ReasonField, "The note "+fault+".")
	}
	return text, nil
}

// StopNote is [Policy.Note] for a stop, which a note must never block: one that is too long is cut.
func (p *Policy) StopNote(typed string, now time.Time) (string, error) {
	if runes := []rune(strings.TrimSpace(typed)); len(runes) > MaxReason && p.SafeToRepeat(typed, now) {
		typed = string(runes[:MaxReason-1]) + "…"
	}
	return p.Note(typed, now)
}

// CommandLine quotes arguments as a POSIX shell would need them, so that
// approvers see where each one ends. wanted says whether the operation takes a command.
func CommandLine(args []string, wanted bool) (string, error) {
	switch {
	case !wanted && len(args) > 0:
		return "", invalid(CommandField, "This operation runs on the server, and takes no command.")
	case wanted && (len(args) == 0 || args[0] == ""):
		return "", invalid(CommandField, "This operation needs the command that the caller will run.")
	case slices.ContainsFunc(args, plain.HasHidden):
		return "", invalid(CommandField, "The command holds a control or invisible character.")
	case secretIn(strings.Join(args, " ")) != "":
		return "", invalid(CommandField, "The command "+secretIn(strings.Join(args, " "))+".")
	}
	return plain.ShellWords(args...), nil
}
