package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// ErrTooMuchOutput comes with the first of a look-up's lines, when the rest could not be kept.
var ErrTooMuchOutput = errors.New("too much output")

// LookUp runs a read-only command, and returns the lines that it prints, trimmed
// and without the blank ones. Its errors never repeat what the command printed.
func LookUp(ctx context.Context, job Job) (lines []string, err error) {
	job.Phase = LookUpPhase
	result := Run(ctx, job)
	if result.Status != Succeeded {
		return nil, errors.New(result.Summary)
	}
	if result.Truncated {
		result.Output, _, _ = bytes.Cut(result.Output, []byte(Gap))
		err = ErrTooMuchOutput
	}
	text, unreadable := textfile.Decode(result.Output)
	if unreadable != nil {
		return nil, fmt.Errorf("its output: %w", unreadable)
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines, err
}
