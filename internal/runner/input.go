package runner

import (
	"cmp"
	"io"
	"os"
)

// An input is a file that holds a command's whole text before the command starts. Through a pipe,
// a server that died meanwhile would leave it only a beginning, which it could not tell from the whole.
type input struct {
	*os.File
	named bool // it could not be removed while open, as on Windows, so discard must remove it
}

func newInput(text string) (input, error) {
	file, err := os.CreateTemp("", "countersign-text-")
	if err != nil {
		return input{}, err
	}
	in := input{file, os.Remove(file.Name()) != nil}
	_, writeErr := file.WriteString(text)
	_, seekErr := file.Seek(0, io.SeekStart)
	if err = cmp.Or(writeErr, seekErr); err != nil {
		in.discard()
	}
	return in, err
}

func (in input) discard() {
	if _ = in.Close(); in.named {
		_ = os.Remove(in.Name())
	}
}
