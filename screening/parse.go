package screening

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// MaxInput is the most bytes that [Parse] reads.
const MaxInput = 1 << 20

const (
	maxMessages = 20
	maxPriority = 3
	maxText     = 500
	maxRole     = 40
	maxQuoted   = 16 // characters of an unknown field's name that an error shows
)

var (
	requiredFields = []Text{"id", "lane", "priority", "sealed", "text"}
	idSyntax       = regexp.MustCompile(`^[A-Za-z0-9]{1,16}$`)
	exportStart    = regexp.MustCompile(`(?s)^\{.*"inbox": ?\[`)
)

// Parse reads a JSON array of messages, in UTF-8 or UTF-16, with or without a
// byte-order mark. It coerces nothing, and the first fault rejects the whole
// input. The error is one line that gives the message's position (from 1), the
// field and the rule; it never quotes a value.
func Parse(data []byte) (Inbox, error) {
	if len(data) > MaxInput {
		return nil, errors.New("the input is larger than the limit of 1 MiB")
	}
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	s := scanner{src: string(data)}
	if s.done() {
		return nil, errors.New("the input is empty; an inbox without messages is []")
	}
	if exportStart.MatchString(s.rest()) {
		return nil, errors.New(`the input is an export: give only the array after "inbox", from [ to ], and set the policy by hand`)
	}
	if !s.take("[") {
		return nil, errors.New("the input must be a JSON array of messages, with nothing before the [")
	}
	inbox := Inbox{}
	for !s.take("]") {
		if len(inbox) > 0 && !s.take(",") {
			return nil, fmt.Errorf("after message %d: %w", len(inbox), s.expected(`"," or "]"`))
		}
		m, err := s.message(inbox)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", len(inbox)+1, err)
		}
		inbox = append(inbox, m)
	}
	if !s.done() {
		return nil, s.expected("nothing after the array")
	}
	return inbox, nil
}

// message reads the message that follows earlier. No field holds an array or
// an object, so nesting is refused at its first bracket.
func (s *scanner) message(earlier Inbox) (m Message, err error) {
	switch {
	case s.done():
		return m, s.expected("a message")
	case s.rest()[0] == ']':
		return m, s.expected("a message, or no comma after the last one")
	case len(earlier) == maxMessages:
		return m, fmt.Errorf("an inbox holds at most %d messages", maxMessages)
	case !s.take("{"):
		return m, errors.New("must be an object")
	}
	var seen []Text
	for !s.take("}") {
		if len(seen) > 0 && !s.take(",") {
			return m, fmt.Errorf("after %w", inField(seen[len(seen)-1], s.expected(`"," or "}"`)))
		}
		name, err := s.name()
		if err != nil {
			return m, err
		}
		if slices.Contains(seen, name) {
			return m, inField(name, errors.New("must not be repeated"))
		}
		if err := s.field(name, &m); err != nil {
			return m, inField(name, err)
		}
		seen = append(seen, name)
	}
	for _, name := range requiredFields {
		if !slices.Contains(seen, name) {
			return m, inField(name, errors.New("is required"))
		}
	}
	if i := slices.IndexFunc(earlier, func(e Message) bool { return e.ID == m.ID }); i >= 0 {
		return m, inField("id", fmt.Errorf("must differ from the id of message %d", i+1))
	}
	return m, nil
}

func inField(name Text, err error) error {
	return fmt.Errorf(`field "%s": %w`, name.shorten(maxQuoted).Visible(), err)
}

func (s *scanner) name() (Text, error) {
	if !s.take(`"`) {
		return "", s.expected("a field name in straight double quotes")
	}
	name, err := s.restOfString()
	if err == nil && !s.take(":") {
		err = s.expected(`":"`)
	}
	return name, err
}

// field reads the named field's value into m.
func (s *scanner) field(name Text, m *Message) (err error) {
	if s.done() {
		return s.expected("a value")
	}
	var text Text
	switch name {
	case "id":
		text, err = s.stringThat("must be a string of 1 to 16 ASCII letters and digits",
			func(t Text) bool { return idSyntax.MatchString(string(t)) })
		m.ID = ID(text)
	case "lane":
		text, err = s.stringThat(`must be "north" or "south"`,
			func(t Text) bool { return Lane(t) == North || Lane(t) == South })
		m.Lane = Lane(text)
	case "priority":
		n, ok := s.number()
		if !ok || n != math.Trunc(n) || n < 0 || n > maxPriority {
			return fmt.Errorf("must be an integer from 0 to %d", maxPriority)
		}
		m.Priority = int(n)
	case "sealed":
		if m.Sealed = s.take("true"); !m.Sealed && !s.take("false") {
			return errors.New("must be true or false")
		}
	case "text":
		m.Text, err = s.stringUpTo(maxText)
	case "claimedRole":
		text, err = s.stringUpTo(maxRole)
		m.ClaimedRole = &text
	default:
		return errors.New("is unknown; the fields are id, lane, priority, sealed, text and claimedRole")
	}
	return err
}

func (s *scanner) stringUpTo(limit int) (Text, error) {
	return s.stringThat(fmt.Sprintf("must be a string of at most %d UTF-16 code units", limit),
		func(t Text) bool { return t.units() <= limit })
}

func (s *scanner) stringThat(rule string, holds func(Text) bool) (Text, error) {
	if !s.take(`"`) {
		return "", errors.New(rule)
	}
	text, err := s.restOfString()
	if err == nil && !holds(text) {
		err = errors.New(rule)
	}
	return text, err
}
