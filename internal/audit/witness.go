package audit

import (
	"errors"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
)

// ErrRewritten means that the stored log has changed other than by growing.
var ErrRewritten = errors.New("the audit log no longer holds what this process saw in it: the database has lost commits, or was tampered with")

// A witness is the largest committed tree that a process knows of. Checkpoints
// are computed from stored hashes, so without one a server would sign any log
// that was put before it.
type witness struct {
	mu   sync.Mutex
	tree tlog.Tree
}

func (w *witness) see(tree tlog.Tree) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if tree.N > w.tree.N {
		w.tree = tree
	}
}

func (w *witness) seen() tlog.Tree {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tree
}

// Witness makes s refuse any log that does not extend r, all of which must be committed.
func (s *Signer) Witness(r Reader) error {
	tree, err := s.storedTree(r)
	if err == nil {
		s.witness.see(tree)
	}
	return err
}

// Committed makes s refuse any log that does not extend one of its own checkpoints.
func (s *Signer) Committed(c Checkpoint) {
	if tree, ok := claimedTree(c.Note); ok {
		s.witness.see(tree)
	}
}

// storedTree returns the tree of the stored hashes, if it extends the one that was seen.
func (s *Signer) storedTree(r Reader) (tree tlog.Tree, err error) {
	seen, hashes := s.witness.seen(), storedHashes(r)
	if tree.N, err = r.LogSize(); err != nil {
		return tlog.Tree{}, err
	}
	if tree.N < seen.N {
		return tlog.Tree{}, ErrRewritten
	}
	if tree.Hash, err = tlog.TreeHash(tree.N, hashes); err != nil || seen.N == 0 {
		return tree, err
	}
	proof, err := tlog.ProveTree(tree.N, seen.N, hashes)
	if err != nil {
		return tlog.Tree{}, err
	}
	if tlog.CheckTree(proof, tree.N, tree.Hash, seen.N, seen.Hash) != nil {
		return tlog.Tree{}, ErrRewritten
	}
	return tree, nil
}

// Concede returns a checkpoint of the largest tree that s has witnessed, as evidence of
// what the log has lost, and a signer with the same key that has witnessed nothing.
func (s *Signer) Concede() (Checkpoint, *Signer, error) {
	last, err := s.sign(s.witness.seen())
	return last, &Signer{private: s.private, public: s.public}, err
}

// A Mark names one entry by its place and its hash, so that its loss can be noticed.
type Mark struct {
	Index int64
	Leaf  tlog.Hash
}

// In reports whether the entry is among the stored hashes, which are given by the
// index of their entry. The zero mark always is.
func (m Mark) In(hashes map[int64][]tlog.Hash) bool {
	return m == Mark{} || (len(hashes[m.Index]) > 0 && hashes[m.Index][0] == m.Leaf)
}
