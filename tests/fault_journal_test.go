//go:build unix

package tests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A journalLine is one thing that really happened to a request. Commands and
// people append to the same file, so its order depends on neither the bot nor a clock.
type journalLine struct {
	at    int // its place in the file
	what  happening
	words []string
}

type happening string

const (
	codeSent       happening = "sent"       // PERSON, before their first try with the right code
	codeAccepted   happening = "accepted"   // PERSON
	guessRefused   happening = "wrong"      // PERSON, who was told of tries left
	stopAccepted   happening = "stopped"    // PERSON, who denied or cancelled
	commandStarted happening = "start"      // STORY SERVER-PID EDITION
	commandExited  happening = "exit"       // STATUS
	grantUndone    happening = "undone"     // STORY
	glassSent      happening = "glass"      // PERSON, before their first try with the code that breaks it
	reviewAccepted happening = "reviewed"   // PERSON
	ownerNamed     happening = "owner"      // PERSON, before the look-up can print them
	lookUpBroken   happening = "broken"     // PERSON, whom it prints before it fails
	lookUpFailed   happening = "unanswered" // STORY
	previewRan     happening = "previewed"  // STORY
	previewChanged happening = "changed"    // PERSON, who has read it and not yet answered

	// These stand under wholeSite.
	freezeAccepted happening = "frozen"  // PERSON
	freezeEnding   happening = "thawing" // PERSON, before anybody tries to end it
)

// wholeSite stands in the journal in place of a request's id.
const wholeSite = "site"

func (s *story) note(what happening, p *person) {
	f, err := os.OpenFile(filepath.Join(s.d.dir, "runs.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	s.check(err)
	_, err = fmt.Fprintln(f, s.id, what, p.id)
	s.check(errors.Join(err, f.Close()))
}

// did reports whether the story's journal has a line of a kind.
func (s *story) did(what happening) bool { return len(happened(s.d.journal()[s.id], what)) > 0 }

// journal returns the lines of each request.
func (d *drill) journal() map[string][]journalLine {
	lines := map[string][]journalLine{}
	for at, line := range d.runs() {
		if words := strings.Fields(line); len(words) > 2 {
			lines[words[0]] = append(lines[words[0]], journalLine{at, happening(words[1]), words[2:]})
		}
	}
	return lines
}
