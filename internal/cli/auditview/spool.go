package auditview

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"
)

// A spool keeps values on disk, as JSON. It keeps its first error.
type spool struct {
	file *os.File
	w    *bufio.Writer
	size int64
	err  error
}

// An extent is where a value is, and the index of the entry that it starts from.
type extent[T any] struct {
	index, offset int64
	length        int
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "countersign-report-")
	if err != nil {
		return nil, fmt.Errorf("a report needs a temporary file; set TMPDIR to a folder that can be written: %w", err)
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing; Windows refuses until it is closed
	return &spool{file: file, w: bufio.NewWriterSize(file, 64<<10)}, nil
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

func store[T any](s *spool, index int64, value T) extent[T] {
	text, err := json.Marshal(value)
	at := extent[T]{index, s.size, len(text)}
	_, _ = s.w.Write(text) // Flush returns any error
	s.size, s.err = s.size+int64(len(text)), cmp.Or(s.err, err)
	return at
}

// load yields the values of all the lists, in the log's order.
func load[T any](s *spool, lists ...[]extent[T]) iter.Seq[T] {
	extents := slices.Concat(lists...)
	slices.SortFunc(extents, func(a, b extent[T]) int { return cmp.Compare(a.index, b.index) })
	return func(yield func(T) bool) {
		s.err = cmp.Or(s.err, s.w.Flush())
		for _, at := range extents {
			var value T
			text := make([]byte, at.length)
			_, err := s.file.ReadAt(text, at.offset)
			if s.err = cmp.Or(s.err, err, json.Unmarshal(text, &value)); s.err != nil || !yield(value) {
				return
			}
		}
	}
}
