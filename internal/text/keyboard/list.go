package keyboard

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	// arrayItem matches a JSON string, an item in other quotes or a bare one, and the comma after it.
	arrayItem = regexp.MustCompile(`^(?:("(?:[^"\\]|\\.)*")|[` + DoubleQuotes + `]([^\\` + DoubleQuotes + `]*)[` + DoubleQuotes + `]|[` +
		SingleQuotes + `]([^\\` + SingleQuotes + `]*)[` + SingleQuotes + `]|([^][{},\s` + DoubleQuotes + SingleQuotes + `][^][{},]*))\s*(?:,\s*|$)`)
	// bracketed skips the language that a code fence leaves behind when it is unwrapped.
	bracketed = regexp.MustCompile(`(?s)^(?:json\r?\n\s*)?(\[.*\])$`)
	bullet    = regexp.MustCompile(`^[-•◦]\s+`)
)

// ListItems returns the items of a list that has a syntax of its own: an array
// as JSON or Python writes it, or lines with bullets. One bare word in
// brackets, such as [::1], is a value and no list.
func ListItems(s string) (items []string, ok bool) {
	s = strings.TrimSpace(s)
	if match := bracketed.FindStringSubmatch(s); match != nil {
		return arrayItems(match[1])
	}
	for line := range strings.Lines(s) {
		line = strings.TrimSpace(line)
		mark := bullet.FindString(line)
		if mark == "" {
			return nil, false
		}
		items = append(items, line[len(mark):])
	}
	return items, len(items) > 1
}

func arrayItems(array string) (items []string, ok bool) {
	ok = json.Valid([]byte(array))
	for rest := strings.TrimSpace(array[1 : len(array)-1]); rest != ""; {
		match := arrayItem.FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		item, bare := match[2]+match[3]+match[4], strings.TrimSpace(match[4])
		if bare == "null" || bare == "None" || (match[1] != "" && json.Unmarshal([]byte(match[1]), &item) != nil) {
			return nil, false
		}
		items, rest = append(items, item), rest[len(match[0]):]
		ok = ok || bare == "" || len(items) > 1
	}
	return items, ok
}
