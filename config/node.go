package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A value is a place in the file. Its readers complain about what is wrong
// there and return a zero or default, so that reading always goes on.
type value struct {
	node     *yaml.Node // nil if the setting is left out
	path     string     // such as operations.export.run
	line     int
	problems *problems
	// continued are the entries that included files add to this mapping.
	continued []entry
}

func (v value) absent() bool { return v.node == nil }

func (v value) is(kind yaml.Kind) bool { return !v.absent() && v.node.Kind == kind }

// refuse records a problem. The message continues a sentence that starts with the path.
func (v value) refuse(format string, args ...any) {
	subject := v.path
	if subject == "" {
		subject = "the file"
	}
	v.problems.add(v.line, subject+" "+fmt.Sprintf(format, args...))
}

func (v value) child(path string, n *yaml.Node, line int) value {
	return value{node: resolve(n), path: strings.TrimPrefix(v.path+path, "."), line: line, problems: v.problems}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Alias != nil {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// items reads a list. Nothing at all is an empty one.
func (v value) items() []value {
	if v.absent() || isNull(v.node) {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		v.refuse("must be a list, such as [first, second]")
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.child(fmt.Sprintf("[%d]", i), n, n.Line)
	}
	return items
}

// someItems reads a list that makes no sense empty.
func (v value) someItems(most int) []value {
	items := v.items()
	if (v.is(yaml.SequenceNode) || (!v.absent() && isNull(v.node))) && (len(items) == 0 || len(items) > most) {
		v.refuse("must list from 1 to %d items", most)
		return nil
	}
	return items
}

type entry struct {
	key string
	value
}

// entries reads a mapping in the file's order. What it merges with << comes
// next, and yields to its own keys. What included files add comes last. If v is
// not a mapping, it complains and ok is false.
func (v value) entries() (entries []entry, ok bool) {
	if v.absent() || isNull(v.node) {
		return v.withContinued(nil), true
	}
	if v.node.Kind != yaml.MappingNode {
		v.refuse("must hold settings, each written as name: value")
		return v.withContinued(nil), false
	}
	var merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := resolve(pair[0])
		e := entry{key.Value, v.child("."+shown(key.Value), pair[1], pair[0].Line)}
		if first, repeated := lines[e.key]; repeated {
			e.refuse("is already set on line %d; keep one of the two", first)
			continue
		}
		lines[e.key] = e.line
		if key.ShortTag() == "!!merge" {
			merged = v.child("", pair[1], e.line).mergedEntries()
		} else {
			entries = append(entries, e)
		}
	}
	for _, e := range merged {
		if _, set := lines[e.key]; !set {
			lines[e.key] = e.line
			entries = append(entries, e)
		}
	}
	return v.withContinued(entries), true
}

// setting finds one key of a mapping. It reports none of the mapping's faults,
// since the mapping is also read whole, which does.
func (v value) setting(key string) value {
	quiet := v
	quiet.problems = newProblems("")
	entries, _ := quiet.entries()
	for _, e := range entries {
		if e.problems = v.problems; e.key == key {
			return e.value
		}
	}
	return v.child("."+key, nil, v.line)
}

func (v value) mergedEntries() []entry {
	sources := []*yaml.Node{v.node}
	if v.node.Kind == yaml.SequenceNode {
		sources = v.node.Content
	}
	var all []entry
	for _, source := range sources {
		entries, _ := v.child("", source, v.line).entries()
		all = append(all, entries...)
	}
	return all
}

// A section is a mapping with fixed keys.
type section struct {
	value
	known    []string
	settings map[string]value
	// unreadable is set when the section is missing or no mapping: one complaint is enough.
	unreadable bool
}

var zoneKey = regexp.MustCompile(`(?i)^(tz|zone|.*time.?zone)$`)

func (v value) section(known ...string) section {
	entries, ok := v.entries()
	s := section{value: v, known: known, settings: map[string]value{}, unreadable: !ok || v.absent()}
	for _, e := range entries {
		switch {
		case slices.Contains(known, e.key):
			s.settings[e.key] = e.value
		case v.path == "" && strings.HasPrefix(e.key, "x-"): // a home for anchors
		case zoneKey.MatchString(e.key) && !slices.Contains(known, "zone"):
			e.refuse("cannot be set: the daily password always follows America/Los_Angeles, so that every server and person agrees on the date; remove it")
		case secretKey.MatchString(e.key) && !slices.Contains(known, "secret"):
			e.refuse("does not belong in this file: secrets come only from the environment; remove it")
		default:
			e.refuse("is not a setting; %s", suggest(e.key, known))
		}
	}
	return s
}

func (s section) optional(key string) value {
	if v, ok := s.settings[key]; ok {
		return v
	}
	return s.child("."+key, nil, s.line)
}

func (s section) required(key, example string) value {
	v := s.optional(key)
	if v.absent() && !s.unreadable {
		v.refuse("is missing; add it, such as %s: %s", key, example)
	}
	return v
}

// given returns those of the keys that are set.
func (s section) given(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return s.optional(key).absent() })
}

// forbid refuses a key that is known here but makes no sense beside its neighbours.
func (s section) forbid(key, why string) {
	if v := s.optional(key); !v.absent() {
		v.refuse("%s; remove it", why)
	}
}

// forbidAny is [section.forbid] for a mapping that is read as a section elsewhere.
// It looks only for the keys, so that no other fault is reported twice.
func (v value) forbidAny(why string, keys ...string) {
	for _, key := range keys {
		if setting := v.setting(key); !setting.absent() {
			setting.refuse("%s; remove it", why)
		}
	}
}
