package auditview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A history follows who could do what through the log. It keeps how that stood
// at the start of a period, and what changed during it.
type history struct {
	AtStart *snapshot `json:"at_start,omitempty"` // nil if the log recorded no policy in time
	Changes []change  `json:"changes,omitempty"`
	Freezes []freeze  `json:"freezes,omitempty"`

	period audit.Span
	begun  bool

	// These are as of the last entry.
	record   policy.Record
	recorded time.Time
	listed   map[policy.Source][]config.UserID
	holders  map[audit.Actor][]config.UserID // of each token
	frozen   *freeze
}

// A snapshot is the policy and the groups' members at one time.
type snapshot struct {
	Recorded   time.Time                                         `json:"recorded_at"`
	Groups     map[config.GroupName]members                      `json:"groups"`
	Operations map[config.OperationName]policy.RecordedOperation `json:"operations"`
	Trusts     map[string]string                                 `json:"oidc,omitempty"`
	Detailed   bool                                              `json:"has_terms"`
}

type members struct {
	People  []config.UserID `json:"members"`
	Unknown []config.Entry  `json:"unlisted_sources,omitempty"` // whose answer the log did not have
}

type change struct {
	Index int64     `json:"index"`
	At    time.Time `json:"at"`
	By    party     `json:"by"`
	Words []string  `json:"words"`

	kind exception
}

type freeze struct {
	From    time.Time `json:"from,omitzero"` // zero if a slice holds only its end
	By      party     `json:"by,omitzero"`
	Note    string    `json:"note,omitempty"`
	Until   time.Time `json:"until,omitzero"`
	EndedBy party     `json:"ended_by,omitzero"`
}

func newHistory(period audit.Span) *history {
	return &history{period: period, listed: map[policy.Source][]config.UserID{}, holders: map[audit.Actor][]config.UserID{}}
}

func (h *history) take(e audit.Entry) {
	if !e.Time.Before(h.period.Since) {
		h.begin()
	}
	switch e.Event {
	case audit.ConfigChanged:
		h.takeConfig(e)
	case audit.PolicyChanged:
		h.add(policyChange, e, "The screening policy changed: "+cmp.Or(strings.Join(e.Changes, "; "), e.Detail))
	case audit.MembersListed:
		if e.Request == "" {
			h.takeMembers(e)
		}
	case audit.TokenCreated:
		h.holders[audit.Actor(request.TokenPrefix+e.Params["token"])] = userIDs(e.Params["holders"])
	case audit.Frozen:
		h.frozen = &freeze{From: e.Time, By: actorOf(e), Note: e.Note}
	case audit.Unfrozen:
		h.frozen = cmp.Or(h.frozen, &freeze{})
		h.frozen.Until, h.frozen.EndedBy = e.Time, actorOf(e)
		h.keepFreeze()
	}
}

// end completes the history after the log's last entry.
func (h *history) end() {
	h.begin()
	h.keepFreeze()
}

func (h *history) begin() {
	if !h.begun && !h.recorded.IsZero() {
		h.AtStart = h.snapshot()
	}
	h.begun = true
}

// covers reports whether t is in the period. Once an entry has reached the period's start,
// every later one counts as after it, so that no change is lost when a clock steps back.
func (h *history) covers(t time.Time) bool {
	return h.begun && (h.period.Before.IsZero() || t.Before(h.period.Before))
}

func (h *history) add(kind exception, e audit.Entry, words ...string) {
	if h.covers(e.Time) && len(words) > 0 {
		h.Changes = append(h.Changes, change{e.Index, e.Time, actorOf(e), words, kind})
	}
}

func (h *history) keepFreeze() {
	if h.frozen != nil && h.covers(h.frozen.From) {
		h.Freezes = append(h.Freezes, *h.frozen)
	}
	h.frozen = nil
}

func (h *history) takeConfig(e audit.Entry) {
	before, first := h.record, h.recorded.IsZero()
	h.record, h.recorded = policy.ReadRecord(e.Params), e.Time
	maps.DeleteFunc(h.listed, func(source policy.Source, _ []config.UserID) bool {
		_, groups := h.groupsWith(source.Entry)
		return !slices.ContainsFunc(groups, func(g config.GroupName) bool { return slices.Contains(h.record.Groups[g].Sources, source) })
	})
	if !first {
		h.add(policyChange, e, configChanges(before, h.record, e.Changes)...)
		return
	}
	if h.covers(e.Time) {
		h.AtStart = h.snapshot()
	}
	h.add(policyChange, e, append([]string{"The policy above was recorded."}, e.Changes...)...)
}

// configChanges returns the changes that the server logged, and says of each added setting
// what it holds. The server logged none after a rekey or in the first release, so then the
// two records are compared.
func configChanges(before, after policy.Record, logged []string) []string {
	words, old, now := slices.Clone(logged), settings(before), settings(after)
	for _, setting := range slices.Sorted(maps.Keys(now)) {
		switch was, had := old[setting]; {
		case len(logged) > 0:
			if i := slices.Index(words, setting+": added"); i >= 0 {
				words[i] += "; " + now[setting]
			}
		case !had:
			words = append(words, setting+": added; "+now[setting])
		case was != now[setting]:
			words = append(words, fmt.Sprintf("%s: now [%s], in place of [%s]", setting, now[setting], was))
		}
	}
	if len(logged) > 0 {
		return words
	}
	for _, setting := range slices.Sorted(maps.Keys(old)) {
		if _, has := now[setting]; !has {
			words = append(words, setting+": removed")
		}
	}
	return append(words, "The log does not list this change in full, so other settings may have changed.")
}

// settings puts a record into words, under the names that the server's own changes use.
func settings(record policy.Record) map[string]string {
	words := map[string]string{}
	for name, group := range record.Groups {
		entries := slices.Clone(group.Users)
		for _, source := range group.Sources {
			entries = append(entries, config.UserID(source.Entry))
		}
		words["groups."+string(name)] = cmp.Or(phrase.Join(entries, ", "), "nobody")
	}
	for name, op := range record.Operations {
		words["operations."+string(name)] = op.String()
	}
	for name, trust := range record.Trusts {
		words["oidc."+name] = trust
	}
	return words
}

func (h *history) takeMembers(e audit.Entry) {
	source, groups := h.groupsWith(config.Entry(e.Detail))
	before, had := h.listed[source]
	after := userIDs(e.Params["members"])
	h.listed[source] = after
	subject := describe.Sources([]config.Entry{source.Entry})
	if len(groups) > 0 {
		subject = phrase.Join(groups, ", ") + ", through " + subject
	}
	var words []string
	say := func(verb string, ids, except []config.UserID) {
		if ids = slices.DeleteFunc(slices.Clone(ids), func(id config.UserID) bool { return slices.Contains(except, id) }); len(ids) > 0 || !had {
			words = append(words, subject+": "+verb+" "+cmp.Or(phrase.Join(ids, ", "), "nobody"))
		}
	}
	if had {
		say("adds", after, before)
		say("removes", before, after)
	} else {
		say("first listed as", after, nil)
	}
	h.add(membersChange, e, words...)
}

// groupsWith finds a source by the name that its answers are logged under, and the groups that have it.
func (h *history) groupsWith(entry config.Entry) (source policy.Source, groups []config.GroupName) {
	source.Entry = entry
	for _, name := range slices.Sorted(maps.Keys(h.record.Groups)) {
		for _, s := range h.record.Groups[name].Sources {
			if s.Entry == entry {
				source, groups = s, append(groups, name)
			}
		}
	}
	return source, groups
}

func (h *history) members(name config.GroupName) members {
	m := members{People: append([]config.UserID{}, h.record.Groups[name].Users...)}
	for _, source := range h.record.Groups[name].Sources {
		listed, known := h.listed[source]
		m.People = append(m.People, listed...)
		if !known {
			m.Unknown = append(m.Unknown, source.Entry)
		}
	}
	slices.Sort(m.People)
	m.People = slices.Compact(m.People)
	return m
}

func (h *history) snapshot() *snapshot {
	s := &snapshot{h.recorded, map[config.GroupName]members{}, h.record.Operations, h.record.Trusts, h.record.Detailed}
	for name := range h.record.Groups {
		s.Groups[name] = h.members(name)
	}
	return s
}

// Unlisted says which of the group's sources may add to its people, if any.
func (m members) Unlisted() string {
	if len(m.Unknown) == 0 {
		return ""
	}
	return "whoever is listed by " + describe.Sources(m.Unknown) + "; any answers are with the changes or the requests"
}

func userIDs(list string) (ids []config.UserID) {
	for id := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		ids = append(ids, config.UserID(id))
	}
	return ids
}
