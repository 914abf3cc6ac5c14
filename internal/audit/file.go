package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// A format is named on a file's first line.
type format string

const (
	exportFormat  format = "countersign-audit-export-v1"
	receiptFormat format = "countersign-audit-receipt-v1"
	sliceFormat   format = "countersign-audit-slice-v1"
)

// Every line of a file is an entry, byte for byte, or one of these.
type (
	headerLine struct {
		Format  format `json:"format"`
		Request string `json:"request,omitempty"`
	}
	checkpointLine struct {
		Checkpoint string `json:"checkpoint"`
		End        bool   `json:"end,omitempty"`
	}
	proofLine struct {
		Proof tlog.RecordProof `json:"proof"`
	}
)

const maxLine = 16 << 20

// VerifyFile checks an export, a slice or a receipt. A file that is one of them, but not
// what opt trusts, gives a [*Failure].
func VerifyFile(r io.Reader, opt Options) (Report, error) {
	return WalkFile(r, opt, func(Entry) {})
}

// WalkFile is [VerifyFile], and shows each entry of an export or a slice to visit before the verdict.
func WalkFile(r io.Reader, opt Options, visit func(Entry)) (Report, error) {
	lines := newLineReader(r)
	report, err := verifyLines(lines, opt, visit)
	if failed, ok := errors.AsType[*Failure](err); ok && lines.reformatted {
		failed.Reason += "; the likely cause is that a program reformatted the file's JSON, but an edit cannot be ruled out: verify the file as it was exported"
	}
	return report, err
}

func verifyLines(lines *lineReader, opt Options, visit func(Entry)) (Report, error) {
	var header headerLine
	if lines.next() && lines.is(&header) {
		switch {
		case header == headerLine{Format: exportFormat}:
			return verifyExport(lines, opt, visit)
		case header.Format == sliceFormat && opt.Signers != nil:
			return Report{}, errors.New("people's signatures are not checked in a slice, which may hold half of a request; that takes a receipt or a whole export")
		case header == headerLine{Format: sliceFormat}:
			return verifySlice(lines, opt, visit)
		case header.Format == receiptFormat && len(opt.Kept) > 0:
			return Report{}, errors.New("a receipt cannot be compared with a checkpoint; that takes an export or the database")
		case header.Format == receiptFormat:
			return verifyReceipt(lines, header.Request, opt)
		case header.Format != "":
			return Report{}, errors.New("its format is not one that this version of Countersign knows")
		}
	}
	if err := lines.err(); err != nil {
		return Report{}, err
	}
	if lines.line == nil {
		return Report{}, errors.New("it is empty")
	}
	return Report{}, errors.New("its first line is not that of a JSON Lines export or a receipt; CSV and reformatted JSON cannot be verified")
}

// A lineReader yields the lines that are not blank, without the space around them.
type lineReader struct {
	scanner *bufio.Scanner
	line    []byte
	count   int
	// reformatted is set once a line was not spelled as Countersign spells JSON.
	reformatted bool
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(textfile.NewReader(r))
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	scanner.Split(splitLines())
	return &lineReader{scanner: scanner}
}

// splitLines ends a line at CR or LF. A scanner offers all of an unfinished line
// again after each read, so only what is new is searched.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
		if end := bytes.IndexAny(data[searched:], "\r\n"); end >= 0 {
			advance, line = searched+end+1, data[:searched+end]
		} else if atEOF && len(data) > 0 {
			advance, line = len(data), data
		} else {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return advance, line, nil
	}
}

func (l *lineReader) next() bool {
	for l.scanner.Scan() {
		if l.line = bytes.Trim(l.scanner.Bytes(), " \t\ufeff"); len(l.line) > 0 {
			l.count++
			l.reformatted = l.reformatted || respelled(l.line) || (l.count <= 2 && rearranged(l.line))
			return true
		}
	}
	l.line = nil
	return false
}

func (l *lineReader) err() error {
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than the limit of %d MiB", maxLine>>20)
	}
	return l.scanner.Err()
}

func (l *lineReader) isEntry() bool { return bytes.HasPrefix(l.line, entryPrefix) }

// is decodes the line. It allows no other fields, which nobody would have
// signed and another program might take for an entry's.
func (l *lineReader) is(into any) bool {
	dec := json.NewDecoder(bytes.NewReader(l.line))
	dec.DisallowUnknownFields()
	return dec.Decode(into) == nil && dec.InputOffset() == int64(len(l.line))
}

// A lineWriter's first error is returned by every later call.
type lineWriter struct{ *bufio.Writer }

func newLineWriter(w io.Writer) lineWriter { return lineWriter{bufio.NewWriterSize(w, 64<<10)} }

func (w lineWriter) raw(line []byte) error {
	_, _ = w.Write(line)
	return w.WriteByte('\n')
}

func (w lineWriter) json(value any) error {
	line, err := Marshal(value)
	if err != nil {
		return err
	}
	return w.raw(line)
}

// end closes a file with a fresh checkpoint of a verified log.
func (s *Signer) end(w lineWriter, verified Report) error {
	fresh, err := s.sign(verified.tree)
	if err == nil {
		err = w.json(checkpointLine{string(fresh.Note), true})
	}
	if err != nil {
		return err
	}
	return w.Flush()
}
