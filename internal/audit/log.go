package audit

import (
	"fmt"
	"iter"

	"golang.org/x/mod/sumdb/tlog"
)

// A Record is an entry as it is stored.
type Record struct {
	Index int64
	Data  []byte // the leaf: one line of JSON, never re-encoded
	// Hashes are the tree's nodes that this record completes, from the leaf's
	// own hash upwards. They save work and prove nothing.
	Hashes []tlog.Hash
}

// A Checkpoint is a signed note about the tree of the first Size entries.
type Checkpoint struct {
	Size int64
	Note []byte
}

// A Reader reads a stored log, and vouches for none of it. The log only grows,
// so whatever lies below a size that was once read stays as it is.
type Reader interface {
	// LogSize returns one more than the highest index.
	LogSize() (int64, error)
	// LogHashes returns the Hashes of at least these records, by index. Do not change the result.
	LogHashes(indexes ...int64) (map[int64][]tlog.Hash, error)
	// Records streams every record in order of index.
	Records() iter.Seq2[Record, error]
	// RecordsAfter streams those with a higher index.
	RecordsAfter(index int64) iter.Seq2[Record, error]
	// Checkpoints streams every checkpoint in order of size.
	Checkpoints() iter.Seq2[Checkpoint, error]
}

// A Writer extends a log inside the transaction of the change that it records.
type Writer interface {
	Reader
	AddRecord(Record) error
	// AddCheckpoint keeps an existing checkpoint of the same size.
	AddCheckpoint(Checkpoint) error
}

// Append adds e to the log, with a checkpoint if e finishes something.
func (s *Signer) Append(w Writer, e Entry) error {
	index, err := w.LogSize()
	if err != nil {
		return err
	}
	e.Version, e.Index, e.Time, e.Until = entryVersion, index, e.Time.UTC(), e.Until.UTC()
	data, err := Marshal(e)
	if err != nil {
		return err
	}
	hashes, err := tlog.StoredHashes(index, data, storedHashes(w))
	if err != nil {
		return err
	}
	if err := w.AddRecord(Record{index, data, hashes}); err != nil {
		return err
	}
	switch {
	case e.Event.sealed():
		_, err = s.Seal(w)
	case e.Event == Started || e.Event == RevertStarted:
		_, err = s.storedTree(w) // what a rolled-back log starts may have run already
	}
	return err
}

// Seal stores and returns a checkpoint of the whole log.
func (s *Signer) Seal(w Writer) (Checkpoint, error) {
	tree, err := s.storedTree(w)
	if err != nil {
		return Checkpoint{}, err
	}
	checkpoint, err := s.sign(tree)
	if err != nil {
		return Checkpoint{}, err
	}
	return checkpoint, w.AddCheckpoint(checkpoint)
}

// storedHashes reads the nodes that one computation needs in one query.
func storedHashes(r Reader) tlog.HashReader {
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		records, levels := make([]int64, len(indexes)), make([]int, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			records[i], levels[i] = (n+1)<<level-1, level // the record that completed this node
		}
		stored, err := r.LogHashes(records...)
		if err != nil {
			return nil, err
		}
		found := make([]tlog.Hash, len(indexes))
		for i, record := range records {
			if levels[i] >= len(stored[record]) {
				return nil, fmt.Errorf("audit entry %d lacks a hash; run 'countersign audit verify'", record)
			}
			found[i] = stored[record][levels[i]]
		}
		return found, nil
	})
}
