package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/text/keyboard"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// A ParamKind says which rule a parameter's values follow.
type ParamKind string

// The kinds.
const (
	PatternParam  ParamKind = "pattern"
	ChoiceParam   ParamKind = "choices"
	IntegerParam  ParamKind = "integer"
	UserParam     ParamKind = "user"
	DecimalParam  ParamKind = "decimal"
	DurationParam ParamKind = "duration"
	TimeParam     ParamKind = "time"
	AddressParam  ParamKind = "requester_email" // the server fills it in
	TextParam     ParamKind = "text"            // of many lines, and too long for a challenge
)

// A Param is a value that the requester supplies. It is required unless it has a default.
type Param struct {
	Name     string
	Label    string // for the form; defaults to Name
	Kind     ParamKind
	Pattern  string // must match the whole value
	Choices  []string
	Min, Max int64 // for a decimal in units of its last place, for a duration in nanoseconds, for a text in bytes
	List     int   // the most items of a list; 0 for a single value

	Decimals int    `json:",omitzero"` // places after the point
	Default  string `json:",omitzero"` // as [Param.Check] returns it, or "now" for a time
	Hint     string `json:",omitzero"` // Pattern in plain words, or what a text should hold

	Search *Step `json:",omitzero"` // a look-up that suggests values in the form; see [SearchQuery]
}

var (
	userID  = regexp.MustCompile(`^[UW][A-Z0-9]{2,20}$`)
	mention = regexp.MustCompile(`^<@(\w+)(?:\|[^<>]*)?>$`)
)

// Valid reports whether id has the form of a Slack user id.
func (id UserID) Valid() bool { return userID.MatchString(string(id)) }

// Check returns a typed value in its one canonical form, with a list's items
// joined by commas. What the rule refuses as typed is tried in ASCII, and without
// quotes or formatting around it. Its error can follow the label, and never repeats the value.
// It has no clock, so it takes a time only with its offset; see [Param.CheckAt].
func (p Param) Check(typed string) (string, error) { return p.CheckAt(typed, time.Time{}, nil) }

// CheckAt is [Param.Check] for a request that is made at now, by somebody in
// zone, which may be nil. "now" becomes that instant, which Check accepts
// however much later.
func (p Param) CheckAt(typed string, now time.Time, zone *time.Location) (string, error) {
	if p.isText() {
		return p.checkText(typed)
	}
	if strings.TrimSpace(typed) == "" {
		typed = p.Default
	}
	read := func(item string) (string, error) {
		return keyboard.Read(item, func(form string) (string, error) { return p.checkItem(form, now, zone) })
	}
	if p.List == 0 {
		return read(typed)
	}
	return p.checkList(typed, read)
}

func anchored(pattern string) string { return `\A(?:` + pattern + `)\z` }

var errRequired = errors.New("is required")

func (p Param) checkItem(value string, now time.Time, zone *time.Location) (string, error) {
	switch value = strings.TrimSpace(value); {
	case value == "":
		return "", errRequired
	case plain.HasHidden(value):
		return "", errors.New("holds a control or invisible character")
	case p.List > 0 && strings.Contains(value, ","):
		return "", errors.New("holds a comma, which separates items")
	case value[0] == '-':
		return "", errors.New("must not start with a hyphen, which a command would take for an option")
	}
	switch p.Kind {
	case PatternParam:
		if ok, err := regexp.MatchString(anchored(p.Pattern), value); err != nil || !ok {
			return "", mismatch(p.Hint)
		}
		return value, nil
	case ChoiceParam:
		i := slices.IndexFunc(p.Choices, func(choice string) bool { return strings.EqualFold(choice, value) })
		if i < 0 {
			i = p.choiceTypedAs(value)
		}
		if i < 0 {
			return "", fmt.Errorf("must be one of %s", strings.Join(p.Choices, ", "))
		}
		return p.Choices[i], nil
	case IntegerParam:
		// Commas and spaces could also stand between several ids, which must not become one.
		n, ok := quantity.ParseDecimal(quantity.PlainNumber(value), 0)
		if !ok || strings.ContainsAny(value, ", ") || strings.Count(value, ".") > 1 || n < p.Min || n > p.Max {
			return "", fmt.Errorf("must be a %s, in digits alone, such as %d", p.quantity(), p.nearest(1200))
		}
		return strconv.FormatInt(n, 10), nil
	case DecimalParam:
		n, ok := quantity.ParseDecimal(quantity.PlainNumber(value), p.Decimals)
		if !ok || n < p.Min || n > p.Max {
			example, _ := quantity.ParseDecimal("1200.5", p.Decimals)
			return "", fmt.Errorf("must be a %s, and no commas, such as %s", p.quantity(), quantity.Decimal(p.nearest(example), p.Decimals))
		}
		return quantity.Decimal(n, p.Decimals), nil
	case DurationParam:
		d, ok := quantity.ParseDuration(value)
		if !ok || int64(d) < p.Min || int64(d) > p.Max || d%time.Second != 0 {
			return "", fmt.Errorf("must be a %s, such as %s", p.quantity(), quantity.Duration(time.Duration(p.nearest(int64(90*time.Minute)))))
		}
		return quantity.Duration(d), nil
	case TimeParam:
		return checkTime(value, now, zone)
	case AddressParam:
		return checkAddress(value)
	case UserParam:
		if value = mention.ReplaceAllString(value, "$1"); !UserID(value).Valid() {
			return "", errors.New("must be a Slack user, or their id, such as U012AB3CD")
		}
		return value, nil
	case TextParam: // it has no items, and is not tidied
	}
	return "", errors.New("has no rule")
}

// nearest brings an example into the parameter's range.
func (p Param) nearest(n int64) int64 { return min(max(n, p.Min), p.Max) }

// choiceTypedAs finds the one choice, such as Bob’s, of which value is the plain form.
func (p Param) choiceTypedAs(value string) int {
	fits := func(choice string) bool { return strings.EqualFold(keyboard.Plain(choice), value) }
	i := slices.IndexFunc(p.Choices, fits)
	if slices.ContainsFunc(p.Choices[i+1:], fits) {
		return -1
	}
	return i
}

// mismatch leaves the pattern out, which few requesters could read.
func mismatch(hint string) error {
	const complaint = "is not in the form that the operation expects"
	if hint == "" {
		return errors.New(complaint)
	}
	return errors.New(complaint + ": " + strings.TrimSuffix(hint, "."))
}

// quantity names what a number, a duration or a text may be, and is "" for other kinds.
func (p Param) quantity() string {
	switch p.Kind {
	case IntegerParam:
		return fmt.Sprintf("whole number from %d to %d", p.Min, p.Max)
	case DecimalParam:
		return fmt.Sprintf("number from %s to %s, with at most %s after the point",
			quantity.Decimal(p.Min, p.Decimals), quantity.Decimal(p.Max, p.Decimals), phrase.Count(p.Decimals, "digit", "digits"))
	case DurationParam:
		return fmt.Sprintf("duration from %s to %s, in d, h, m or s", quantity.Duration(time.Duration(p.Min)), quantity.Duration(time.Duration(p.Max)))
	case TextParam:
		return "text of at most " + quantity.Bytes(int(p.Max))
	case PatternParam, ChoiceParam, UserParam, TimeParam, AddressParam:
	}
	return ""
}

// Accepts returns the sentences to show under the parameter's field in a form,
// or "" if a menu or picker says it all.
func (p Param) Accepts() string {
	var sentences []string
	if p.Hint != "" {
		sentences = append(sentences, strings.TrimSuffix(p.Hint, ".")+".")
	}
	switch {
	case p.Kind == TimeParam:
		sentences = append(sentences, fmt.Sprintf("At most %d days ahead.", maxDaysAhead))
	case p.quantity() != "":
		sentences = append(sentences, "A "+p.quantity()+".")
	}
	switch {
	case p.List == 0:
	case p.Kind == ChoiceParam || p.Kind == UserParam:
		sentences = append(sentences, fmt.Sprintf("Up to %d.", p.List))
	default:
		sentences = append(sentences, fmt.Sprintf("Up to %d, with commas between them or one to a line.", p.List))
	}
	return strings.Join(sentences, " ")
}
