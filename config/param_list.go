package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/keyboard"
)

var errListSyntax = errors.New("has brackets, but is not an array of plain items; write it as a,b or [\"a\", \"b\"]")

// checkList reads an array, or else items with commas or line breaks between them. Only
// if that fails does it try without the quotes or formatting around the whole list, and
// with the separators of other keyboards and of spreadsheets.
func (p Param) checkList(typed string, read func(string) (string, error)) (string, error) {
	if items, ok := keyboard.ListItems(keyboard.Unwrap(typed)); ok {
		return p.checkItems(items, read)
	}
	var first error
	for _, list := range []string{typed, keyboard.Unwrap(typed)} {
		for _, separators := range []string{",", keyboard.Commas, ";\t"} {
			items := strings.FieldsFunc(list, func(r rune) bool { return r == '\n' || r == '\r' || strings.ContainsRune(separators, r) })
			value, err := p.checkItems(slices.DeleteFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" }), read)
			if err == nil {
				return value, nil
			}
			first = cmp.Or(first, err)
		}
	}
	return "", first
}

func (p Param) checkItems(typed []string, read func(string) (string, error)) (string, error) {
	var items []string
	for _, typedItem := range typed {
		if len(items) == p.List {
			return "", fmt.Errorf("takes at most %d items", p.List)
		}
		item, err := read(typedItem)
		if err != nil {
			return "", fmt.Errorf("item %d %w", len(items)+1, err)
		}
		if first := slices.Index(items, item); first >= 0 {
			return "", fmt.Errorf("item %d repeats item %d", len(items)+1, first+1)
		}
		items = append(items, item)
	}
	switch {
	case len(items) == 0:
		return "", errRequired
	case holdsSyntax(items):
		return "", errListSyntax
	}
	return strings.Join(items, ","), nil
}

// holdsSyntax reports whether items that a wide pattern admits are really an
// array, or the pieces of something in brackets that was cut at its commas.
func holdsSyntax(items []string) bool {
	list := keyboard.Unwrap(strings.Join(items, ","))
	if _, ok := keyboard.ListItems(list); ok || (strings.HasPrefix(list, "[") && json.Valid([]byte(list))) {
		return true
	}
	return slices.ContainsFunc(items[:len(items)-1], func(item string) bool {
		closing := map[byte]string{'[': "]", '{': "}", '(': ")"}[item[0]]
		return closing != "" && strings.Count(item, item[:1]) > strings.Count(item, closing)
	})
}

// Items splits a value that Check returned.
func (p Param) Items(value string) []string {
	if p.List == 0 {
		return []string{value}
	}
	return strings.Split(value, ",")
}
