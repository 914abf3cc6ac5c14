package terminal

import (
	"errors"
	"io"
	"os"
	"runtime"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/internal/secret"
)

// errNoTerminal is returned by [Ask] when there is nobody to ask.
var errNoTerminal = errors.New("there is no terminal to ask on")

// A Prompt asks a question and returns the answer.
type Prompt func(question string) (secret.Value[string], error)

// Ask is the [Prompt] of the process's terminal, and does not echo. It works
// while standard input is a pipe, if standard error is the terminal.
func Ask(question string) (answer secret.Value[string], err error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) && !term.IsTerminal(int(os.Stderr.Fd())) {
		return answer, errNoTerminal
	}
	keyboard, screen := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		keyboard, screen = "CONIN$", "CONOUT$"
	}
	in, err := os.OpenFile(keyboard, os.O_RDWR, 0)
	if err != nil {
		return answer, errNoTerminal
	}
	defer in.Close()
	out, err := os.OpenFile(screen, os.O_WRONLY, 0)
	if err != nil {
		return answer, errNoTerminal
	}
	defer out.Close()

	// In raw mode Ctrl-C is a key and not a signal, so echo always comes back.
	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, term.Restore(int(in.Fd()), before)) }()
	line, err := term.NewTerminal(console{in, out}, "").ReadPassword(question)
	if errors.Is(err, io.EOF) {
		_, _ = io.WriteString(out, "\r\n")
		return answer, errors.New("cancelled")
	}
	return secret.New(line), err
}

// A console reads a byte at a time, which leaves what was typed ahead for the next prompt.
type console struct {
	in io.Reader
	io.Writer
}

func (c console) Read(p []byte) (int, error) { return c.in.Read(p[:min(1, len(p))]) }
