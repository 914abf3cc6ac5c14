package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// MaxTexts is the most bytes that an operation's texts may take together.
const MaxTexts = 64 << 10

// A Show says how much of a preview approvers see, and who else does.
type Show string

// The ways to show a preview.
const (
	ShowCut     Show = ""        // as much as fits in a challenge
	ShowWhole   Show = "whole"   // as a long text
	ShowPrivate Show = "private" // as a long text, on the approvers' devices alone
)

func (p Param) isText() bool { return p.Kind == TextParam }

// PreviewsWhole reports whether the operation's preview is a long text.
func (op Operation) PreviewsWhole() bool { return op.Preview != nil && op.Preview.Show != ShowCut }

// checkText changes only what an editor adds unseen, since approvers answer for the exact bytes.
func (p Param) checkText(typed string) (string, error) {
	text := strings.ReplaceAll(strings.TrimPrefix(typed, "\ufeff"), "\r\n", "\n")
	switch {
	case strings.TrimSpace(text) == "":
		return "", errRequired
	case !utf8.ValidString(text):
		return "", errors.New("is not valid UTF-8")
	case int64(len(text)) > p.Max:
		return "", fmt.Errorf("has %d bytes, and may have %s", len(text), quantity.Bytes(int(p.Max)))
	}
	if i := strings.IndexFunc(text, func(r rune) bool { return plain.Hidden(r) && r != '\n' && r != '\t' }); i >= 0 {
		hidden, _ := utf8.DecodeRuneInString(text[i:])
		return "", fmt.Errorf("holds the control or invisible character %U on line %d", hidden, 1+strings.Count(text[:i], "\n"))
	}
	return text, nil
}

var sizeForm = regexp.MustCompile(`(?i)^([0-9]{1,6}) ?(KiB|B)?$`)

// readTextSize reads "true" or {max: SIZE}, and returns 0 for a parameter that is no text.
func readTextSize(v value) int64 {
	const usual = 16 << 10
	if v.absent() || (v.is(yaml.ScalarNode) && !v.boolean()) {
		return 0
	}
	if v.is(yaml.ScalarNode) {
		return usual
	}
	most := v.section("max").optional("max")
	parts := sizeForm.FindStringSubmatch(most.matching(sizeForm, "a size, such as 64KiB or 2000"))
	if parts == nil {
		return usual
	}
	size, _ := strconv.ParseInt(parts[1], 10, 64) // it has at most six digits
	if strings.EqualFold(parts[2], "KiB") {
		size <<= 10
	}
	if size < 1 || size > MaxTexts {
		most.refuse("must be from 1 byte to %s", quantity.Bytes(MaxTexts))
		return usual
	}
	return size
}

// checkTexts refuses what cannot go with an operation's texts.
func checkTexts(s section, op Operation) {
	var total int64
	for _, p := range op.Params {
		if p.isText() {
			total += p.Max
		}
	}
	if total > MaxTexts {
		s.optional("params").refuse("has texts that may total %s; lower their max to %s in all", quantity.Bytes(int(total)), quantity.Bytes(MaxTexts))
	}
	if total > 0 {
		s.forbid("revert", "cannot go with a text parameter, since no fixed command undoes whatever a text does")
	}
}
