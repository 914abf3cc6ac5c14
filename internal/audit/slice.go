package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Span is the times from Since up to, but without, Before. Either may be zero, for no limit.
type Span struct {
	Since  time.Time `json:"since,omitzero"`
	Before time.Time `json:"before,omitzero"`
}

// Contains reports whether t is in the span.
func (s Span) Contains(t time.Time) bool {
	return !t.Before(s.Since) && (s.Before.IsZero() || t.Before(s.Before))
}

// A Statement says how many of the log's entries are dated in a span, and is signed with the
// log's key. Clocks step back, so no neighbouring entry could show where a span ends.
type Statement struct {
	Span
	Entries int64     `json:"entries"`
	Made    time.Time `json:"made"`
	Site    string    `json:"site,omitempty"` // since the entries that name it may be withheld
}

// A Slice is all the entries that a [Statement] counts.
type Slice struct {
	Statement
	Range    *Range `json:"range,omitempty"` // from the first to the last
	Withheld int64  `json:"withheld"`        // entries in Range that are dated outside the span
}

type (
	// A withheldLine stands for a complete subtree of entries.
	withheldLine struct {
		Size int64     `json:"withheld"`
		Root tlog.Hash `json:"root"`
	}
	statementLine struct {
		Note string `json:"statement"`
	}
)

func statementHead(tree tlog.Tree) string {
	return fmt.Sprintf("%s\n%d\n%s\n", sliceFormat, tree.N, tree.Hash)
}

// Slice is [Signer.Export] for the entries that are dated in a span. Of the
// others it writes only hashes.
func (s *Signer) Slice(out io.Writer, r Reader, span Span, now time.Time, progress func(done, total int64)) (Report, error) {
	w, statement := &sliceWriter{lineWriter: newLineWriter(out)}, Statement{Span: span, Made: now.UTC()}
	if err := w.json(headerLine{Format: sliceFormat}); err != nil {
		return Report{}, err
	}
	report, err := Walk(r, Options{Key: s.public, Progress: progress}, Visitor{Entry: func(e Entry, data []byte) error {
		statement.Site = cmp.Or(e.Site(), statement.Site)
		if !span.Contains(e.Time) {
			w.withhold(e.Index, data)
			return nil
		}
		statement.Entries++
		w.writeWithheld()
		return w.raw(data)
	}})
	if err != nil {
		return Report{}, err
	}
	w.writeWithheld()
	text, err := Marshal(statement)
	if err != nil {
		return Report{}, err
	}
	signed, err := note.Sign(&note.Note{Text: statementHead(report.tree) + string(text) + "\n"}, s.private.Reveal())
	if err != nil {
		return Report{}, err
	}
	if err := w.json(statementLine{string(signed)}); err != nil {
		return Report{}, err
	}
	return report, w.Flush()
}

// A sliceWriter gathers a run of withheld entries into as few subtrees as it can.
type sliceWriter struct {
	lineWriter
	run []withheldLine
}

func (w *sliceWriter) withhold(index int64, data []byte) {
	node := withheldLine{1, tlog.RecordHash(data)}
	for last := len(w.run) - 1; last >= 0 && index&node.Size != 0 && w.run[last].Size == node.Size; last-- {
		node, w.run = withheldLine{2 * node.Size, tlog.NodeHash(w.run[last].Root, node.Root)}, w.run[:last]
	}
	w.run = append(w.run, node)
}

func (w *sliceWriter) writeWithheld() {
	for _, node := range w.run {
		_ = w.json(node) // the next write returns any error
	}
	w.run = w.run[:0]
}

// A sliceReader rebuilds the whole tree from a slice's entries and subtrees.
type sliceReader struct {
	frontier
	visit            func(Entry)
	kept             []Checkpoint
	agreed           int
	diverged         *Failure
	entries          int64
	indexes          *Range
	earliest, latest time.Time
}

func verifySlice(lines *lineReader, opt Options, visit func(Entry)) (Report, error) {
	verifier, err := note.NewVerifier(opt.Key)
	if err != nil {
		return Report{}, err
	}
	r := &sliceReader{kept: opt.Kept, visit: visit}
	signed, err := r.read(lines)
	if readErr := lines.err(); readErr != nil {
		return Report{}, readErr
	} else if err != nil {
		return Report{}, err
	}
	opened, err := note.Open(signed, note.VerifierList(verifier))
	if err != nil {
		return Report{}, failure("the slice's statement is damaged, or not signed by the trusted key; a slice from before a rekey needs the public key of its time")
	}
	slice := &Slice{Range: r.indexes}
	text, sameTree := strings.CutPrefix(opened.Text, statementHead(r.tree()))
	switch {
	case !sameTree || json.Unmarshal([]byte(text), &slice.Statement) != nil:
		return Report{}, failure("the slice's statement was signed for other entries: something was edited, removed, inserted or moved")
	case r.entries > 0 && (!slice.Contains(r.earliest) || !slice.Contains(r.latest)):
		return Report{}, failure("the slice holds an entry from outside its span")
	case r.entries != slice.Entries:
		return Report{}, failure("entries were left out: the slice holds %d of the %d in its span", r.entries, slice.Entries)
	}
	if r.indexes != nil {
		slice.Withheld = r.indexes.To - r.indexes.From + 1 - r.entries
	}
	if err := r.checkKept(); err != nil {
		return Report{}, err
	}
	return Report{Size: r.size, Signed: r.size, Latest: r.latest, Kept: r.agreed, Key: opt.Key, Slice: slice}, nil
}

// read returns the signed statement.
func (r *sliceReader) read(lines *lineReader) ([]byte, error) {
	for lines.next() {
		if lines.isEntry() {
			if err := r.entry(lines.line); err != nil {
				return nil, err
			}
		} else if node := (withheldLine{}); lines.is(&node) && r.fits(node.Size) {
			r.addSubtree(node.Size, node.Root)
		} else {
			break
		}
		r.compareKept()
	}
	var last statementLine
	if r.size == 0 || !lines.is(&last) || lines.next() {
		return nil, failure("the slice is cut off or damaged after %d entries: entries and hashes must be followed by the statement alone", r.size)
	}
	return []byte(last.Note), nil
}

// fits reports whether a complete subtree of that size can come next.
func (r *sliceReader) fits(size int64) bool {
	const maxSize = 1 << 60
	return size > 0 && size < maxSize-r.size && bits.OnesCount64(uint64(size)) == 1 && r.size%size == 0
}

func (r *sliceReader) entry(data []byte) error {
	e, err := ParseEntry(data)
	switch {
	case err != nil:
		return failure("entry %d %v", r.size, err)
	case e.Index != r.size:
		return failure("entry %d is missing or was moved: the one in its place calls itself %d", r.size, e.Index)
	case r.indexes == nil:
		r.indexes, r.earliest, r.latest = &Range{From: e.Index}, e.Time, e.Time
	case e.Time.Before(r.earliest):
		r.earliest = e.Time
	case e.Time.After(r.latest):
		r.latest = e.Time
	}
	r.indexes.To, r.entries = e.Index, r.entries+1
	r.add(data)
	r.visit(e)
	return nil
}

// compareKept checks the kept checkpoints of the present size. It compares their roots and not
// their signatures, since an earlier key, which a slice does not name, may have made those.
func (r *sliceReader) compareKept() {
	for _, kept := range r.kept {
		if kept.Size != r.size {
			continue
		}
		if tree, _ := claimedTree(kept.Note); tree != r.tree() {
			r.diverged = failure("the given checkpoint of %d entries was signed for other entries: it is another log's, or this one was rewritten or restored", kept.Size)
		} else if r.indexes != nil { // an earlier one says nothing about the slice's entries
			r.agreed++
		}
	}
}

func (r *sliceReader) checkKept() error {
	switch {
	case r.diverged != nil:
		return r.diverged
	case len(r.kept) > 0 && r.agreed == 0:
		return errors.New("no checkpoint given can be compared with this slice; give one from within its span")
	}
	return nil
}
