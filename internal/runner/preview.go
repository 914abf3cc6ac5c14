package runner

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// MaxPreview is the most bytes that a preview takes in a challenge.
const MaxPreview = 300

// RunPreview runs a job's preview, which fails if it prints more than can be compared or shown.
func RunPreview(ctx context.Context, job Job) Result {
	result := Run(ctx, job)
	if result.Truncated || (job.Step.Show != config.ShowCut && len(PreviewText(result.Output)) > MaxOutput) {
		result.Status, result.Summary = Failed, "too much output"
	}
	return result
}

// PreviewText returns a preview's output as people are shown it.
func PreviewText(output []byte) string {
	return cmp.Or(plain.VisibleLines(string(bytes.TrimSpace(plain.Unstyled(output)))), "(the preview printed nothing)")
}

// CutPreview returns as much of a preview's text as fits in a challenge, and how many bytes that leaves out.
func CutPreview(whole string) (text string, omitted int) {
	text = plain.Clip(whole, MaxPreview)
	for size := MaxPreview; len(text)+escapesIn(text) > MaxPreview; size-- {
		text = plain.Clip(whole, size)
	}
	if text == whole {
		return text, 0
	}
	return text, len(whole) - len(strings.TrimSuffix(text, "…"))
}

// escapesIn counts the characters that take a second byte in JSON.
func escapesIn(text string) (n int) {
	for _, c := range []string{`"`, `\`, "\n", "\t"} {
		n += strings.Count(text, c)
	}
	return n
}
