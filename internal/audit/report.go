package audit

import (
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/signers"
)

// Options say what a verification trusts. It trusts nothing else.
type Options struct {
	// Key is the public key that signs the log now.
	Key string
	// Kept are checkpoints from outside the log, all of which it must extend.
	Kept []Checkpoint
	// Signers, if set, must list the key of every person's signature.
	Signers signers.File
	// Progress, if set, hears how much of a stored log has been read.
	Progress func(done, total int64)
}

// A Report describes a log, a slice or a receipt that verified.
type Report struct {
	Size        int64     `json:"size"`   // of the whole log, in entries
	Signed      int64     `json:"signed"` // how many of them a checkpoint in the log covers
	Latest      time.Time `json:"latest"` // the time of the last entry read
	Checkpoints int64     `json:"checkpoints"`
	Kept        int       `json:"kept_checkpoints"`
	Key         string    `json:"key"`
	EarlierKeys []string  `json:"earlier_keys,omitempty"`
	// Losses are the entries in which a server recorded that the log had lost others.
	Losses []Entry `json:"losses,omitempty"`
	// Unsigned is the tail that anybody who can write to the database could have written.
	Unsigned *Range   `json:"unsigned,omitempty"`
	Receipt  *Receipt `json:"receipt,omitempty"`
	Slice    *Slice   `json:"slice,omitempty"`
	Answers  *Answers `json:"answers,omitempty"` // with [Options.Signers]

	tree tlog.Tree // computed from the entries themselves
}

// A Range is the entries with indexes From to To, inclusive.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (r Range) String() string {
	if r.From == r.To {
		return fmt.Sprintf("entry %d", r.From)
	}
	return fmt.Sprintf("entries %d to %d", r.From, r.To)
}

// A Failure means that what was read is not what the trusted key signed. Any
// other error means that it could not be read.
type Failure struct {
	// Range is the first stretch between checkpoints that fails, if there is one.
	Range  *Range `json:"range,omitempty"`
	Reason string `json:"reason"`
	// Vouched is how many entries, from the first, the trusted key was seen to
	// sign. It is less than Range.From where only an earlier key signed so far.
	Vouched int64 `json:"vouched"`
}

func (f *Failure) Error() string {
	if f.Range == nil {
		return "verification failed: " + f.Reason
	}
	text := fmt.Sprintf("verification failed in %s: %s", f.Range, f.Reason)
	if f.Vouched < f.Range.From {
		text += fmt.Sprintf("; nor was the trusted key seen to sign for %s", Range{f.Vouched, f.Range.From - 1})
	}
	return text
}

func failure(format string, args ...any) *Failure {
	return &Failure{Reason: fmt.Sprintf(format, args...)}
}
