package audit

import (
	"errors"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
)

// ErrRewritten means that the stored log has changed other than by growing.
var ErrRewritten = errors.New("the audit log no longer holds what this process saw in it: the database was rolled back or tampered with; " +
	"stop every server, run 'countersign audit verify --checkpoint', and treat the database as a restored backup")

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
