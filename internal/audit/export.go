package audit

import "io"

// Export writes the log as JSON Lines, verifying it on the way. Only a log that
// verifies gets the closing checkpoint, without which no export verifies. The
// report describes the log as it is stored.
func (s *Signer) Export(out io.Writer, r Reader, progress func(done, total int64)) (Report, error) {
	w := newLineWriter(out)
	if err := w.json(headerLine{Format: exportFormat}); err != nil {
		return Report{}, err
	}
	report, err := Walk(r, Options{Key: s.public, Progress: progress}, Visitor{
		Entry:      func(_ Entry, data []byte) error { return w.raw(data) },
		Checkpoint: func(c Checkpoint) error { return w.json(checkpointLine{Checkpoint: string(c.Note)}) },
	})
	if err != nil {
		return Report{}, err
	}
	return report, s.end(w, report)
}

func verifyExport(lines *lineReader, opt Options, visit func(Entry)) (Report, error) {
	c := newChecker(opt)
	ended := false
	for !ended && lines.next() {
		if lines.isEntry() {
			if e, _ := c.entry(lines.line); c.fault == nil {
				visit(e)
			}
			continue
		}
		var line checkpointLine
		wellFormed := lines.is(&line)
		tree, ok := claimedTree([]byte(line.Checkpoint))
		if !wellFormed || !ok {
			c.blame("the line after the first %d entries is neither an entry nor a checkpoint", c.size)
			continue
		}
		if err := c.checkpoint(Checkpoint{tree.N, []byte(line.Checkpoint)}); err != nil {
			return Report{}, err
		}
		ended = line.End
	}
	if !ended {
		c.blame("the file is cut off: it lacks its closing checkpoint")
	} else if lines.next() {
		c.blame("something follows the closing checkpoint")
	}
	if err := lines.err(); err != nil {
		return Report{}, err
	}
	return c.finish()
}
