package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A checker verifies a log in one pass and constant memory, given its entries
// in order and each checkpoint after the last entry that it covers.
//
// The log names its own keys, and each checkpoint is checked under the one in
// force at its size. That proves nothing until finish finds that the last key is
// the trusted one: its first checkpoint covers every entry that named a key.
type checker struct {
	trusted string
	kept    []Checkpoint // those not yet reached, smallest first
	report  Report

	signatures *signatures
	answers    *answerChecker

	frontier
	verifier note.Verifier // of report.Key
	unsigned bool          // the last entry needs a checkpoint
	vouched  int64         // the largest size that the trusted key signed
	agreed   int64         // the largest size at which a kept checkpoint agreed

	// A bad entry is reported at the next checkpoint, which ends its range.
	fault error
	// A kept checkpoint that disagrees is reported last, being the least precise.
	diverged *Failure
}

func newChecker(opt Options) *checker {
	bySize := func(a, b Checkpoint) int { return cmp.Compare(a.Size, b.Size) }
	return &checker{
		trusted: opt.Key, kept: slices.SortedFunc(slices.Values(opt.Kept), bySize),
		report: Report{Kept: len(opt.Kept)}, signatures: newSignatures(), answers: newAnswerChecker(opt.Signers),
	}
}

// entry takes the next leaf, and returns it with the hashes that it completes.
func (c *checker) entry(data []byte) (Entry, []tlog.Hash) {
	c.requireOwed()
	index := c.size
	hashes := c.add(data)
	e, err := ParseEntry(data)
	if err == nil {
		err = cmp.Or(c.follow(index, e), c.answers.check(e))
	}
	if err != nil {
		c.blame("entry %d %w", index, err)
	}
	if e.Event == CommitsLost {
		c.report.Losses = append(c.report.Losses, e)
	}
	c.unsigned, c.report.Latest = e.Event.sealed(), e.Time
	for c.fault == nil && len(c.kept) > 0 && c.kept[0].Size <= c.size {
		c.compare(c.kept[0])
		c.kept = c.kept[1:]
	}
	return e, hashes
}

// blame notes a fault, unless there is an earlier one.
func (c *checker) blame(format string, args ...any) {
	if c.fault == nil {
		c.fault = fmt.Errorf(format, args...)
	}
}

// requireOwed notes a fault if the last entry needed a checkpoint, and none has come.
func (c *checker) requireOwed() {
	if c.unsigned {
		c.blame("the checkpoint that belongs after entry %d is missing", c.size-1)
	}
}

// follow checks an entry's place, and takes up the key that it names.
func (c *checker) follow(index int64, e Entry) (err error) {
	switch {
	case e.Index != index:
		return fmt.Errorf("is missing or was moved: the one in its place calls itself %d", e.Index)
	case (index == 0) != (e.Event == LogCreated):
		return fmt.Errorf("breaks the rule that the first entry, and no other, is %s", LogCreated)
	case e.Event != LogCreated && e.Event != KeyChanged:
		return nil
	case e.PreviousKey != c.report.Key:
		return errors.New("replaces a key that was not in force")
	case e.Key == c.report.Key || slices.Contains(c.report.EarlierKeys, e.Key):
		return errors.New("brings back a key that was replaced")
	}
	if c.verifier, err = note.NewVerifier(e.Key); err != nil || copiedKey.FindString(e.Key) != e.Key {
		return errors.New("names a malformed key")
	}
	if index > 0 {
		c.report.EarlierKeys = append(c.report.EarlierKeys, c.report.Key)
	}
	c.report.Key = e.Key
	return nil
}

// checkpoint takes one of the log's own checkpoints.
func (c *checker) checkpoint(checkpoint Checkpoint) error {
	if checkpoint.Size != c.size || c.size == 0 {
		c.blame("a checkpoint of %d entries stands after %d of them: entries were removed or inserted", checkpoint.Size, c.size)
	}
	if c.fault == nil {
		if tree, ok := claimedTree(checkpoint.Note); !ok {
			c.blame(badSignature, c.size-1)
		} else if tree != c.tree() {
			c.blame("the checkpoint after entry %d was signed for other entries: something was edited, removed, inserted or moved", c.size-1)
		}
	}
	if c.fault != nil {
		return c.failUpTo(checkpoint.Size)
	}
	c.signatures.add(signature{checkpoint.Note, c.verifier, Range{min(c.report.Signed, c.size-1), c.size - 1}, c.vouched})
	if c.size > c.report.Signed {
		c.report.Checkpoints++
	}
	c.unsigned, c.report.Signed = false, c.size
	if c.report.Key == c.trusted {
		c.vouched = c.size
	}
	return nil
}

// failUpTo blames the fault on what lies between the last good checkpoint and size,
// unless a signature before it turns out to be bad.
func (c *checker) failUpTo(size int64) *Failure {
	from := c.report.Signed
	return cmp.Or(c.signatures.wait(), &Failure{&Range{from, max(from, size-1)}, c.fault.Error(), c.vouched})
}

const foreignKept = "the given checkpoint of %d entries is not signed by this log's key: " +
	"it was miscopied or is another log's, or this log is a copy from before a change of key"

// compare checks a kept checkpoint of the present size.
func (c *checker) compare(kept Checkpoint) {
	switch tree, ok := signedTree(kept.Note, c.verifier); {
	case c.diverged != nil:
	case !ok:
		c.diverged = failure(foreignKept, kept.Size)
	case tree != c.tree():
		c.diverged = &Failure{&Range{c.agreed, c.size - 1}, "the given checkpoint was signed for other entries: " +
			"the log was rewritten with its key, or was cut off or restored and has grown since", c.agreed}
	default:
		c.agreed = c.size
	}
}

// finish gives the verdict after the last entry and checkpoint.
func (c *checker) finish() (Report, error) {
	c.requireOwed()
	switch forged := c.signatures.wait(); {
	case forged != nil:
		return Report{}, forged
	case c.fault != nil:
		return Report{}, c.failUpTo(c.size)
	case c.size == 0:
		return Report{}, failure("the log is empty, and a real one starts with %s", LogCreated)
	case c.report.Key != c.trusted:
		return Report{}, c.untrusted()
	case c.diverged != nil:
		return Report{}, c.diverged
	case len(c.kept) > 0:
		return Report{}, c.shorterThan(c.kept[len(c.kept)-1])
	}
	report := c.report
	report.Size, report.tree, report.Answers = c.size, c.tree(), c.answers.counts()
	if report.Signed < report.Size {
		report.Unsigned = &Range{report.Signed, report.Size - 1}
	}
	return report, nil
}

func (c *checker) untrusted() *Failure {
	reason := "the log is not signed by the trusted key: either that is the wrong key, or the log was replaced"
	if c.vouched > 0 {
		reason = "the log says that the trusted key was replaced, which the trusted key cannot confirm; " +
			"if there was a rekey, get the new public key from whoever holds the master key, not from the log"
	}
	return &Failure{&Range{c.vouched, c.size - 1}, reason, c.vouched}
}

func (c *checker) shorterThan(kept Checkpoint) *Failure {
	if _, ok := signedTree(kept.Note, c.verifier); !ok {
		return failure(foreignKept, kept.Size)
	}
	reason := fmt.Sprintf("the given checkpoint covers %d entries, and the log ends after %d, at %s: it was cut off, or is an older copy",
		kept.Size, c.size, c.report.Latest.Format(time.RFC3339))
	return &Failure{&Range{c.report.Signed, kept.Size - 1}, reason, c.vouched}
}
