package bot

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/text/keyboard"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A commandLine is what follows /countersign:
//
//	word bare bare name=value name="two words"
//
// An unquoted value runs up to the next name. Words and values are still in
// Slack's encoding: see asValue and asProse.
type commandLine struct {
	word  string // in lower case
	rest  string // all that follows the word
	bare  []string
	named []argument
}

type argument struct {
	name, value string // the name in lower case
	quoting     quoting
	typed       string // name and value, as they stood
	formatted   bool   // Slack's code or bold marks were around both
}

// A quoting says how a value's end was found.
type quoting int

const (
	unquoted quoting = iota
	quoted
	partlyQuoted // it starts with a quotation and goes on; its quotes are kept
	unclosed     // it is taken to end at the next name
)

// Keyboards turn -- into a dash, and people add it out of habit.
const namePattern = "[-–—－]*[*`]?([A-Za-zＡ-Ｚａ-ｚ][\\w–Ａ-Ｚａ-ｚ０-９＿－-]*)[*`]?[=＝]"

var (
	nameStart = regexp.MustCompile(`^` + namePattern)
	// formattedStart matches arguments that are wholly in code or bold marks.
	formattedStart = regexp.MustCompile("^(`[\\w-]+=[^`]*`|\\*[\\w-]+=[^*]*\\*)(?:\\s|$)")
	// A word may hold one of Slack's <…> forms, whose label can have spaces.
	wordStart = regexp.MustCompile(`^(?:<[^<>]*>|[^\s\v\x{85}\pZ])+`)
)

// splitWord reads the first word alone, for commands that take free text.
func splitWord(typed string) commandLine {
	typed = keyboard.Unwrap(plain.Spaces(typed))
	word := wordStart.FindString(typed)
	return commandLine{word: strings.ToLower(strings.TrimLeft(keyboard.Clean(word), "-")), rest: strings.TrimSpace(typed[len(word):])}
}

// maxPairs is well over what an operation takes, since a reason without quotes may hold some too.
// Each pair can cost a search to the end of the line, for a quote that is never closed.
const maxPairs = 64

// parseArguments stops once it has more than maxPairs.
func (c *commandLine) parseArguments() {
	for rest := c.rest; rest != "" && len(c.named) <= maxPairs; rest = strings.TrimSpace(rest) {
		if match := formattedStart.FindStringSubmatch(rest); match != nil {
			inner := commandLine{rest: match[1][1 : len(match[1])-1]}
			inner.parseArguments()
			for _, arg := range inner.named {
				arg.formatted = true
				c.named = append(c.named, arg)
			}
			c.bare, rest = append(c.bare, inner.bare...), rest[len(match[0]):]
		} else if match := nameStart.FindStringSubmatch(rest); match != nil {
			value, how, after := cutValue(rest[len(match[0]):])
			name := strings.ToLower(keyboard.Plain(match[1]))
			c.named, rest = append(c.named, argument{name: name, value: value, quoting: how, typed: rest[:len(rest)-len(after)]}), after
		} else {
			word := wordStart.FindString(rest)
			c.bare, rest = append(c.bare, word), rest[len(word):]
		}
	}
}

var quoteFamilies = []string{keyboard.DoubleQuotes, keyboard.SingleQuotes, "`"}

// quoteFamily returns the family of the quote that opens s, if one does.
func quoteFamily(s string) string {
	first, _ := utf8.DecodeRuneInString(s)
	for _, family := range quoteFamilies {
		if strings.ContainsRune(family, first) && !strings.HasPrefix(s, "```") {
			return family
		}
	}
	return ""
}

func cutValue(s string) (value string, how quoting, rest string) {
	start := strings.TrimLeftFunc(s, unicode.IsSpace)
	if family := quoteFamily(start); family != "" && !nameFollows(s) {
		if value, how, rest = cutQuoted(start, family); how != unclosed {
			return value, how, rest
		}
		_, size := utf8.DecodeRuneInString(start)
		s = start[size:]
	}
	for rest = s; !nameFollows(rest); {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		rest = rest[len(wordStart.FindString(rest)):]
	}
	return strings.TrimSpace(s[:len(s)-len(rest)]), how, rest
}

// cutQuoted ends a value only where the line ends or a name follows, so that
// apostrophes and quotations inside it need no escape.
func cutQuoted(s, family string) (value string, how quoting, rest string) {
	_, start := utf8.DecodeRuneInString(s)
	depth, closedEarly := 1, false
	for i, r := range s {
		if i == 0 {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(s[:i])
		if depth == 0 && unicode.IsSpace(r) && !unicode.IsSpace(before) && nameFollows(s[i:]) {
			return s[:i], partlyQuoted, s[i:]
		}
		if !strings.ContainsRune(family, r) {
			continue
		}
		rest = s[i+utf8.RuneLen(r):]
		after, _ := utf8.DecodeRuneInString(rest)
		switch ends := nameFollows(rest); {
		case before == '\\' && strings.TrimSpace(rest) != "":
		case ends && depth == 1 && closedEarly:
			return s[:len(s)-len(rest)], partlyQuoted, rest
		case ends && depth <= 1:
			value = s[start:i]
			for _, mark := range family {
				value = strings.ReplaceAll(value, `\`+string(mark), string(mark))
			}
			return value, quoted, rest
		case family == keyboard.SingleQuotes && unicode.IsLetter(before) && unicode.IsLetter(after):
		case !ends && !unicode.IsSpace(after) && (unicode.IsSpace(before) || strings.ContainsRune("([=＝:"+keyboard.Commas, before)):
			depth++
		default:
			depth = max(depth-1, 0)
			closedEarly = closedEarly || depth == 0
		}
	}
	if depth == 0 {
		return s, partlyQuoted, ""
	}
	return "", unclosed, ""
}

// nameFollows reports whether s is blank, or is a space and then "name=".
func nameFollows(s string) bool {
	next := strings.TrimLeftFunc(s, unicode.IsSpace)
	return next == "" || (len(next) < len(s) && (nameStart.MatchString(next) || formattedStart.MatchString(next)))
}

// listItem matches an item in quotes, or else one up to the next comma, with what separates it from the next.
var listItem = func() *regexp.Regexp {
	const comma = "[\\n" + keyboard.Commas + "]"
	var forms []string
	for _, family := range quoteFamilies {
		forms = append(forms, "["+family+"]((?:[^"+family+"]|\\pL['’]\\pL)*)["+family+`](?:\s*`+comma+`|\s+|$)`)
	}
	return regexp.MustCompile(`\s*(?:` + strings.Join(forms, "|") + `|([^,\n]+))`)
}()

// listItems splits a list, any of whose items may have quotes of its own. It is
// not sure if words without quotes follow a quoted item with no comma between.
func listItems(s string) (items []string, sure bool) {
	sure, afterSpace := true, false
	for _, match := range listItem.FindAllStringSubmatch(s, -1) {
		bare := match[len(match)-1]
		sure = sure && (bare == "" || (!afterSpace && quoteFamily(bare) == ""))
		items, afterSpace = append(items, strings.Join(match[1:], "")), bare == "" && strings.HasSuffix(match[0], " ")
	}
	return items, sure
}
