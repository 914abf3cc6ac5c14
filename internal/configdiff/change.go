package configdiff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// A Change is one difference.
type Change struct {
	Setting string `json:"setting"` // such as operations.refund.delay
	Words   string `json:"words"`   // such as "from 10m to 5m"
	Weakens bool   `json:"weakens"`
}

func (c Change) String() string { return c.Setting + ": " + c.Words }

// Weakens reports whether any of the changes does.
func Weakens(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Weakens })
}

// A diff records the changes at and below one setting.
type diff struct {
	before, after *config.Config
	setting       string
	scope         string // ends the words of a change that holds for some requests only
	changes       *[]Change
}

func (d diff) at(name string) diff {
	if d.setting != "" {
		name = d.setting + "." + name
	}
	d.setting = name
	return d
}

func (d diff) add(weakens bool, format string, args ...any) {
	*d.changes = append(*d.changes, Change{d.setting, fmt.Sprintf(format, args...) + d.scope, weakens})
}

// A direction is the way in which a number weakens, as the sign of its change.
type direction int

const (
	less direction = -1
	more direction = 1
)

func number(d diff, before, after int, weaker direction) {
	text(d, fmt.Sprint(before), fmt.Sprint(after), cmp.Compare(after, before) == int(weaker))
}

func (d diff) duration(before, after time.Duration, weaker direction) {
	text(d, quantity.Duration(before), quantity.Duration(after), cmp.Compare(after, before) == int(weaker))
}

// text records a value that has changed, with both its versions.
func text[S ~string](d diff, before, after S, weakens bool) {
	if before != after {
		d.add(weakens, "from %s to %s", cmp.Or(before, "none"), cmp.Or(after, "none"))
	}
}

func (d diff) flag(before, after, weakens bool) {
	text(d, fmt.Sprint(before), fmt.Sprint(after), weakens)
}

// unprinted records a change to a value that must not be shown. Any such change weakens.
func (d diff) unprinted(changed bool) {
	if changed {
		d.add(true, "changed")
	}
}

// optional records a section that only one side has, and reports whether both have it.
func (d diff) optional(before, after, addingWeakens, removingWeakens bool) (both bool) {
	switch {
	case after && !before:
		d.add(addingWeakens, "added")
	case before && !after:
		d.add(removingWeakens, "removed")
	}
	return before && after
}

// set records the items that a list has gained and lost.
func set[S ~string](d diff, before, after []S, addingWeakens, removingWeakens bool) {
	if added := without(after, before); len(added) > 0 {
		d.add(addingWeakens, "adds %s", phrase.Join(added, ", "))
	}
	if removed := without(before, after); len(removed) > 0 {
		d.add(removingWeakens, "removes %s", phrase.Join(removed, ", "))
	}
}

func without[T comparable](all, others []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(others, item) })
}

func keysOfBoth[K ~string, V any](a, b map[K]V) []K {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
