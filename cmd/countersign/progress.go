package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// frameInterval is the time between frames and before the first, so that quick work shows no bar.
const frameInterval = 200 * time.Millisecond

// A progressBar occupies the current line until it is cleared.
type progressBar struct {
	w     io.Writer // nil if nothing is to be drawn
	label string
	width int // of the bar itself
	due   time.Time
	drawn int // columns in use
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// newProgressBar returns a bar on w, which draws nothing unless w is a terminal.
func newProgressBar(w io.Writer, label string) *progressBar {
	if f, ok := w.(*os.File); ok {
		if columns, _, err := term.GetSize(int(f.Fd())); err == nil {
			return progressBarIn(w, label, columns)
		}
	}
	return &progressBar{}
}

func progressBarIn(w io.Writer, label string, columns int) *progressBar {
	const widest, frame = 40, len(" [] 100% ")
	width := widest
	if columns > 0 { // some terminals do not say
		width = max(0, min(widest, columns-len(label)-frame))
	}
	return &progressBar{w: w, label: label, width: width, due: time.Now().Add(frameInterval)}
}

// Set shows that done of total are done.
func (b *progressBar) Set(done, total int64) {
	if b.w == nil || total <= 0 || time.Now().Before(b.due) {
		return
	}
	share := min(1, float64(done)/float64(total))
	line := fmt.Sprintf("%s [%-*s] %3d%%", b.label, b.width, strings.Repeat("#", int(share*float64(b.width))), int(share*100))
	fmt.Fprint(b.w, "\r", line)
	b.due, b.drawn = time.Now().Add(frameInterval), len(line)
}

// Clear gives the line back.
func (b *progressBar) Clear() {
	if b.drawn > 0 {
		fmt.Fprintf(b.w, "\r%*s\r", b.drawn, "")
		b.drawn = 0
	}
}

// Follow returns a reader that moves the bar, if r is a file of known size.
func (b *progressBar) Follow(r io.Reader) io.Reader {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			return &progressReader{r: r, bar: b, total: info.Size()}
		}
	}
	return r
}

type progressReader struct {
	r           io.Reader
	bar         *progressBar
	done, total int64
}

func (f *progressReader) Read(p []byte) (int, error) {
	n, err := f.r.Read(p)
	f.done += int64(n)
	f.bar.Set(f.done, f.total)
	return n, err
}
