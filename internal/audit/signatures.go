package audit

import (
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/sync/errgroup"
)

// signatures checks checkpoints' signatures, which take far longer than
// hashing, on other cores. No verdict may be given before wait.
type signatures struct {
	workers errgroup.Group
	batch   []signature

	mu    sync.Mutex
	first *Failure
}

type signature struct {
	note    []byte
	key     note.Verifier
	covers  Range // since the checkpoint before
	vouched int64
}

func newSignatures() *signatures {
	s := &signatures{}
	s.workers.SetLimit(runtime.GOMAXPROCS(0))
	return s
}

func (s *signatures) add(sig signature) {
	const batchSize = 256
	if s.batch = append(s.batch, sig); len(s.batch) == batchSize {
		s.flush()
	}
}

func (s *signatures) flush() {
	batch := s.batch
	s.batch = nil
	s.workers.Go(func() error {
		for _, sig := range batch {
			if _, ok := signedTree(sig.note, sig.key); !ok {
				s.reject(sig)
				break
			}
		}
		return nil
	})
}

const badSignature = "the checkpoint after entry %d is damaged, or not signed by the key in force there"

func (s *signatures) reject(sig signature) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == nil || sig.covers.To < s.first.Range.To {
		s.first = &Failure{&sig.covers, fmt.Sprintf(badSignature, sig.covers.To), sig.vouched}
	}
}

// wait returns the failure of the earliest bad signature, or nil.
func (s *signatures) wait() *Failure {
	s.flush()
	_ = s.workers.Wait() // they report through first
	return s.first
}
