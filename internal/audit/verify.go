package audit

import (
	"iter"
	"slices"
)

// Verify checks a stored log as far as it reached at the call; it may grow
// meanwhile. A log that is not what opt trusts gives a [*Failure].
func Verify(r Reader, opt Options) (Report, error) {
	return Walk(r, opt, Visitor{})
}

// A Visitor is shown a log while it is verified, and so before the verdict.
// Either function may be nil.
type Visitor struct {
	Entry      func(e Entry, data []byte) error
	Checkpoint func(Checkpoint) error
}

// Walk is [Verify] with a visitor, which sees exactly the bytes that are verified.
func Walk(r Reader, opt Options, visit Visitor) (Report, error) {
	// A checkpoint commits with its entry, so those up to size are all there now.
	size, err := r.LogSize()
	if err != nil {
		return Report{}, err
	}
	next, stop := iter.Pull2(r.Checkpoints())
	defer stop()
	w := &walk{checker: newChecker(opt), visit: visit, next: next}
	if err := w.advance(); err != nil {
		return Report{}, err
	}
	for record, err := range r.Records() {
		if err != nil {
			return Report{}, err
		}
		if record.Index >= size {
			break
		}
		if err := w.record(record); err != nil {
			return Report{}, err
		}
		if opt.Progress != nil {
			opt.Progress(w.size, size)
		}
	}
	if err := w.checkpointsUpTo(size); err != nil {
		return Report{}, err
	}
	if err := w.checkpointsBeyond(r, size); err != nil {
		return Report{}, err
	}
	return w.finish()
}

// A walk merges a stored log's two tables for a checker.
type walk struct {
	*checker
	visit   Visitor
	next    func() (Checkpoint, error, bool)
	pending Checkpoint
	more    bool // pending is set
}

func (w *walk) advance() (err error) {
	w.pending, err, w.more = w.next()
	return err
}

func (w *walk) record(record Record) error {
	if err := w.checkpointsUpTo(record.Index); err != nil {
		return err
	}
	if record.Index != w.size {
		w.blame("entry %d is missing, and a row numbered %d stands in its place", w.size, record.Index)
	}
	e, hashes := w.entry(record.Data)
	// The next checkpoint will be computed from these.
	if !slices.Equal(hashes, record.Hashes) {
		w.blame("entry %d disagrees with the hashes stored beside it", record.Index)
	}
	if w.fault == nil && w.visit.Entry != nil {
		return w.visit.Entry(e, record.Data)
	}
	return nil
}

func (w *walk) checkpointsUpTo(size int64) error {
	for w.more && w.pending.Size <= size {
		err := w.checkpoint(w.pending)
		if err == nil && w.visit.Checkpoint != nil {
			err = w.visit.Checkpoint(w.pending)
		}
		if err == nil {
			err = w.advance()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkpointsBeyond tells checkpoints that were added during the walk from
// those that a cut-off tail has left behind.
func (w *walk) checkpointsBeyond(r Reader, size int64) (err error) {
	for w.more && err == nil {
		if w.pending.Size > size {
			if size, err = r.LogSize(); err != nil {
				return err
			}
		}
		if w.pending.Size > size {
			w.blame("a checkpoint covers %d entries, and the log has only %d", w.pending.Size, size)
			return w.failUpTo(w.pending.Size)
		}
		err = w.advance()
	}
	return err
}
