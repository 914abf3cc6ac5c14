package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// batchFile allows for the dots and spaces that Windows drops from a name's end.
var batchFile = regexp.MustCompile(`(?i)\.(bat|cmd)[. ]*$`)

// programOf refuses values for a batch file, whose arguments cmd.exe parses as
// code. Windows finds one also by a name without its extension.
func programOf(command []string, dir string) (string, error) {
	takesValue := func(written string) bool {
		_, err := literal(written)
		return err != nil
	}
	path, err := findProgram(command[0], dir)
	if err == nil && batchFile.MatchString(path) && slices.ContainsFunc(command[1:], takesValue) {
		return "", fmt.Errorf("the program %s is a batch file, which would run a value as code; use a program or [pwsh, -File, script.ps1, '{name}']", command[0])
	}
	return path, err
}

// findProgram looks for a bare name in PATH, and for any other from dir.
func findProgram(written, dir string) (string, error) {
	name, err := literal(written)
	if err != nil {
		return "", errors.New("the program's name holds a placeholder")
	}
	if filepath.Base(name) == name {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("the program %s is not in PATH; install it, or write ./%[1]s for a file beside the configuration", name)
		}
		return path, nil
	}
	path := name
	if !filepath.IsAbs(name) {
		if path, err = filepath.Abs(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	switch path, err = exec.LookPath(path); {
	case err == nil:
		return path, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("the program %s does not exist", name)
	default:
		return "", fmt.Errorf("the program %s is not an executable file; check its path and permissions", name)
	}
}

// literal fails for an argument that has a placeholder.
func literal(written string) (string, error) {
	arg, err := placeholder.Parse(written)
	if err != nil {
		return "", err
	}
	return arg.Fill(nil)
}
