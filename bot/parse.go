package bot

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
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
	named map[string]string
}

// No error quotes the text, which may be the daily password.
var (
	errUnclosedQuote = errors.New("a quoted value has no closing quote")
	errRepeatedName  = errors.New("a parameter is given twice")
)

var (
	// Keyboards turn -- into a dash, and people add it out of habit.
	nameStart = regexp.MustCompile(`^[-–—]*([A-Za-z][\w-]*)=`)
	// A word may hold one of Slack's <…> forms, whose label can have spaces.
	wordStart = regexp.MustCompile(`^(?:<[^<>]*>|[^\s\v\x{85}\pZ])+`)
	markup    = regexp.MustCompile(`<([^<>|]*)(?:\|([^<>]*))?>`)

	entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// plainSpaces replaces the no-break and other spaces that keyboards and
// clipboards bring.
func plainSpaces(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, s)
}

// splitWord reads the first word alone, for commands that take free text.
func splitWord(typed string) commandLine {
	typed = strings.TrimSpace(plainSpaces(typed))
	word := wordStart.FindString(typed)
	return commandLine{word: strings.ToLower(strings.TrimLeft(word, "-–—")), rest: strings.TrimSpace(typed[len(word):])}
}

func (c *commandLine) parseArguments() error {
	c.named = map[string]string{}
	for rest := c.rest; rest != ""; rest = strings.TrimSpace(rest) {
		match := nameStart.FindStringSubmatch(rest)
		if match == nil {
			word := wordStart.FindString(rest)
			c.bare, rest = append(c.bare, word), rest[len(word):]
			continue
		}
		name := strings.ToLower(match[1])
		if _, repeated := c.named[name]; repeated {
			return errRepeatedName
		}
		var err error
		if c.named[name], rest, err = cutValue(rest[len(match[0]):]); err != nil {
			return err
		}
	}
	return nil
}

// Keyboards curl quotes either way, so any of a family closes any other.
var quoteFamilies = []string{`"“”„«»`, `'‘’‚`}

func cutValue(s string) (value, rest string, err error) {
	for _, family := range quoteFamilies {
		for _, open := range family {
			if inside, ok := strings.CutPrefix(strings.TrimSpace(s), string(open)); ok {
				return cutQuoted(inside, family)
			}
		}
	}
	for rest = s; !nameFollows(rest); {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		rest = rest[len(wordStart.FindString(rest)):]
	}
	return strings.TrimSpace(s[:len(s)-len(rest)]), rest, nil
}

// cutQuoted ends a value only at a quote that ends the line or comes before a
// name, so that apostrophes and quotations inside it need no escape.
func cutQuoted(s, family string) (value, rest string, err error) {
	for i, r := range s {
		if !strings.ContainsRune(family, r) {
			continue
		}
		rest = s[i+len(string(r)):]
		if escaped := strings.HasSuffix(s[:i], `\`) && strings.TrimSpace(rest) != ""; !escaped && nameFollows(rest) {
			value = s[:i]
			for _, mark := range family {
				value = strings.ReplaceAll(value, `\`+string(mark), string(mark))
			}
			return value, rest, nil
		}
	}
	return "", "", errUnclosedQuote
}

// nameFollows reports whether s is blank, or is a space and then "name=".
func nameFollows(s string) bool {
	next := strings.TrimLeftFunc(s, unicode.IsSpace)
	return next == "" || (len(next) < len(s) && nameStart.MatchString(next))
}

// asValue gives back what was typed for a parameter. A mention becomes its id.
func asValue(encoded string) string { return unmark(encoded, false) }

// asProse gives back what was typed for a reason. A mention becomes its name.
func asProse(encoded string) string { return unmark(encoded, true) }

func unmark(encoded string, prose bool) string {
	return entities.Replace(markup.ReplaceAllStringFunc(encoded, func(form string) string {
		parts := markup.FindStringSubmatch(form)
		target, name := parts[1], parts[2]
		switch {
		case target == "":
			return form
		case target[0] == '@' && !prose:
			return target[1:]
		case strings.ContainsAny(target[:1], "@#!"):
			if name == "" {
				name = target[1:]
			}
			return strings.Replace(target[:1], "!", "@", 1) + strings.TrimLeft(name, "@#")
		case name == "":
			return target
		case target == name || target == "http://"+name || target == "https://"+name || target == "mailto:"+name || strings.HasPrefix(target, "tel:"):
			return name // Slack made the link
		}
		return form // a person made it, and both halves matter
	}))
}
