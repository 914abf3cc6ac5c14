package client

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/textfile"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// A Job is one use of 'countersign run'. Make it with [NewJob].
type Job struct {
	draft   api.Draft
	program string // where the command's program was found

	For     config.UserID    // the person behind it, if any
	Key     string           // empty for a new request
	Timeout time.Duration    // how long to wait, or 0 for until the request ends; it does not bound the command
	Signals <-chan os.Signal // cancel the request, or go to its command
	Stdin   io.Reader        // the command's
	Stdout  io.Writer        // the command's
	Stderr  io.Writer        // the command's, and progress
}

// NewJob checks all that can be checked before anybody is asked for approval.
func NewJob(operation string, assignments []string, reason string, command []string) (Job, error) {
	// JSON would replace the bad bytes, and approvers would see something else than what runs.
	if slices.ContainsFunc(slices.Concat(assignments, command, []string{reason}), func(s string) bool { return !utf8.ValidString(s) }) {
		return Job{}, errors.New("an argument is not valid UTF-8")
	}
	job := Job{draft: api.Draft{Operation: config.OperationName(operation), Params: map[string]string{}, Reason: reason, Command: command}}
	for i, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return Job{}, fmt.Errorf("parameter %d is not NAME=VALUE; a command goes after --", i+1)
		}
		if _, repeated := job.draft.Params[name]; repeated {
			return Job{}, fmt.Errorf("parameter %d repeats a name; write a list as NAME=ITEM,ITEM", i+1)
		}
		job.draft.Params[name] = value
	}
	if len(command) == 0 {
		return job, nil
	}
	var err error
	if job.program, err = exec.LookPath(command[0]); err != nil {
		return Job{}, fmt.Errorf("cannot run the program after --, so nothing was asked: %w", textfile.Cause(errors.Unwrap(err)))
	}
	return job, nil
}

// ReadFiles gives parameters the contents of files, each named as NAME=PATH.
func (j Job) ReadFiles(assignments []string) error {
	const limit = 4 * config.MaxTexts // in UTF-16 with CRLF, a line break takes four bytes
	for _, assignment := range assignments {
		name, path, _ := strings.Cut(assignment, "=")
		if _, repeated := j.draft.Params[name]; repeated {
			return fmt.Errorf("--file gives %s a second value", plain.Visible(name))
		} else if name == "" || path == "" {
			return errors.New("--file takes NAME=PATH, as in --file sql=fix.sql")
		}
		text, err := textfile.ReadFile(path, limit)
		if err != nil {
			return fmt.Errorf("--file: %w", err)
		}
		if strings.TrimSpace(string(text)) == "" { // a failed export must not ask for the parameter's default
			return fmt.Errorf("--file: the file for %s is empty", plain.Visible(name))
		}
		j.draft.Params[name] = string(text)
	}
	return nil
}

// CheckKey refuses an idempotency key that the server would not get as written.
func CheckKey(key string) error {
	const maxKey = 255
	if !printable.MatchString(key) || len(key) > maxKey || key != strings.TrimSpace(key) {
		return fmt.Errorf("an idempotency key is 1 to %d printable ASCII characters, with no space at either end", maxKey)
	}
	return nil
}
