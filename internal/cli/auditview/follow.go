package auditview

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/retry"
)

const followEvery = 500 * time.Millisecond

// A Feed is the entries after an index that match.
type Feed struct {
	After     int64 // -1 for all
	Match     Filter
	FromStart bool // Match needs to see the earlier entries too
}

// Filter is Match for the entries after the index.
func (f Feed) Filter() Filter {
	return func(e audit.Entry) bool { return f.Match(e) && e.Index > f.After }
}

// Follow writes a line for each entry, until ctx ends or it would have to skip
// one. Writers take turns, so entries become visible in the order of their indexes.
func (f Feed) Follow(ctx context.Context, out io.Writer, r audit.Reader, asJSON bool) error {
	c := cursor{r: r, index: f.After}
	if f.After >= 0 {
		stored, err := r.LogHashes(f.After)
		if err != nil {
			return err
		}
		if c.hashes = stored[f.After]; c.hashes == nil {
			return fmt.Errorf("the log has no entry %d: it is another log, or was cut off or restored", f.After)
		}
	}
	if f.FromStart {
		c = cursor{r: r, index: -1}
	}
	w, match := bufio.NewWriter(out), f.Filter()
	for ; ctx.Err() == nil; retry.Sleep(ctx, followEvery) {
		err := c.advance(func(e audit.Entry, data []byte) error {
			if !match(e) {
				return nil
			}
			if !asJSON {
				data = []byte(line(e))
			}
			if w.Available() <= len(data) { // so that a kill leaves no half of a line
				_ = w.Flush() // the next write returns any error
			}
			_, err := fmt.Fprintf(w, "%s\n", data)
			return err
		})
		if err := cmp.Or(w.Flush(), err); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// A cursor is the last record that was read.
type cursor struct {
	r      audit.Reader
	index  int64
	hashes []tlog.Hash
}

// advance reads that record again, with those after it, to see that the log is still the same one.
func (c *cursor) advance(show func(audit.Entry, []byte) error) error {
	same := c.index < 0
	for record, err := range c.r.RecordsAfter(c.index - 1) {
		if err != nil {
			return err
		}
		if !same {
			if same = record.Index == c.index && slices.Equal(record.Hashes, c.hashes); !same {
				break
			}
			continue
		}
		e, err := audit.ParseEntry(record.Data)
		if err != nil || record.Index != c.index+1 || e.Index != record.Index {
			return fmt.Errorf("entry %d is missing or damaged; run 'countersign audit verify'", c.index+1)
		}
		if err := show(e, record.Data); err != nil {
			return err
		}
		c.index, c.hashes = record.Index, record.Hashes
	}
	if !same {
		return fmt.Errorf("entry %d has changed or gone: the log was cut off, restored or rewritten; run 'countersign audit verify --checkpoint'", c.index)
	}
	return nil
}
