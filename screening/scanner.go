package screening

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A scanner reads JSON tokens. encoding/json will not do: it replaces lone
// surrogates, and its errors quote the input.
type scanner struct {
	src string
	pos int
}

func (s *scanner) rest() string { return s.src[s.pos:] }

// done skips white space and reports whether the input ends there.
func (s *scanner) done() bool {
	s.pos = len(s.src) - len(strings.TrimLeft(s.rest(), " \t\r\n"))
	return s.pos == len(s.src)
}

// take consumes token if it comes next.
func (s *scanner) take(token string) bool {
	if s.done() || !strings.HasPrefix(s.rest(), token) {
		return false
	}
	s.pos += len(token)
	return true
}

func (s *scanner) expected(what string) error {
	if s.rest() == "" {
		return fmt.Errorf("the JSON is cut off: expected %s", what)
	}
	return fmt.Errorf("invalid JSON on line %d: expected %s", 1+strings.Count(s.src[:s.pos], "\n"), what)
}

// restOfString reads a string whose opening quote has been taken.
func (s *scanner) restOfString() (Text, error) {
	var text []byte
	for s.rest() != "" {
		switch c := s.src[s.pos]; {
		case c == '"':
			s.pos++
			return Text(text), nil
		case c == '\\':
			r, size := unescape(s.rest())
			if size == 0 {
				return "", s.expected(`an escape such as \\, \n or \u00e9`)
			}
			text = appendRune(text, r)
			s.pos += size
		case c < ' ':
			return "", s.expected("a closing quote, or an escape in place of a line break or control character")
		default:
			text = append(text, c)
			s.pos++
		}
	}
	return "", s.expected("a closing quote")
}

// unescape decodes the escape, or the escaped surrogate pair, that starts s.
// The size is 0 if there is none.
func unescape(s string) (r rune, size int) {
	if high, ok := codeUnit(s); ok {
		low, _ := codeUnit(s[6:])
		if pair := utf16.DecodeRune(high, low); pair != utf8.RuneError {
			return pair, 12
		}
		return high, 6
	}
	if len(s) >= 2 {
		if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	return 0, 0
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}

var numberSyntax = regexp.MustCompile(`^(-?)(0|[1-9][0-9]*)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]+))?`)

// number reads a number as JavaScript does, to the nearest float64.
func (s *scanner) number() (float64, bool) {
	if s.done() {
		return 0, false
	}
	m := numberSyntax.FindStringSubmatch(s.rest())
	if m == nil {
		return 0, false
	}
	s.pos += len(m[0])
	// ParseFloat caps the exponent and the digits that it counts, so it misreads
	// a long run of zeros that the exponent cancels. Move the point first.
	sign, fraction := m[1], m[3]
	digits := strings.TrimLeft(m[2]+fraction, "0")
	exponent, _ := strconv.ParseInt(m[4], 10, 32) // 0 if absent; saturates if huge
	exponent += int64(len(digits) - len(fraction))
	f, err := strconv.ParseFloat(fmt.Sprintf("%s0.%se%d", sign, digits, exponent), 64)
	return f, err == nil
}
