package legacy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/legacy/keyname"
)

// Blank marks, in a comment, each value that the operator must supply.
const Blank = "FILL IN"

// A Draft is a configuration that is valid once its blanks are filled in, and
// not before.
type Draft struct {
	YAML       string
	Operations int
	Blanks     int
	Unread     []Note // whose operations and settings are missing from it
}

// A draftSetting is a line of the draft, with where its value came from.
type draftSetting struct{ Key, Value, Source string }

// An importer keeps account of what it carries over, so as to list the rest.
type importer struct {
	groups  map[meaning][]quantity
	carried map[*node]bool
	reasons map[*node]string // why a setting was left, where there is more to say than whyLeft does

	Verification, Limits []draftSetting
	Operations           []*draftOperation
	Left                 []string
}

// Import drafts a configuration from the files below dir.
func Import(dir string) (Draft, error) {
	w, err := load(dir)
	if err != nil {
		return Draft{}, err
	}
	im := &importer{groups: byMeaning(w.quantities()), carried: map[*node]bool{}, reasons: map[*node]string{}}
	im.Verification = []draftSetting{
		im.setting("verification", "max_attempts", "3", meaning{attempts, ""}, plainNumber),
		im.setting("verification", "window", "5m", meaning{window, ""}, seconds),
		im.setting("verification", "lockout", "15m", meaning{lockout, ""}, seconds),
	}
	im.Limits = []draftSetting{
		im.setting("limits", "user_requests_per_minute", "5", meaning{rate, "user"}, perMinute),
		im.setting("limits", "requests_per_minute", "100", meaning{rate, ""}, perMinute),
	}
	for _, op := range w.operations {
		im.addOperation(op)
	}
	if len(im.carried) == 0 {
		return Draft{Unread: w.unread}, fmt.Errorf("%s has no operations and no settings to carry over; 'countersign init' starts afresh", dir)
	}
	im.listLeft(w)
	text := im.yaml()
	return Draft{text, len(im.Operations), strings.Count(text, "# "+Blank+":"), w.unread}, nil
}

// accepted asks the config package, whose rules these are, whether it would
// take these lines.
func accepted(format string, args ...any) bool {
	const rest = "site: s\ndatabase: d\nslack: {mode: socket, channel: C000}\ngroups: {admins: [U001, U002]}\n"
	_, err := config.Parse("", fmt.Appendf([]byte(rest), format, args...), ".")
	return err == nil
}

// setting carries over the ruling on a meaning, or else gives the default.
func (im *importer) setting(section, key, fallback string, m meaning, want dimension) draftSetting {
	group := im.groups[m]
	if len(group) == 0 {
		return draftSetting{key, fallback, "the default; the files do not say"}
	}
	right := ruling(group)
	value := right.amount.String()
	if want == perMinute {
		value = strconv.FormatFloat(max(math.Floor(right.amount.number+1e-9), 1), 'f', 0, 64)
	}
	unusable := ""
	if right.amount.dimension != want {
		unusable = "its unit is not clear"
	} else if !accepted("%s: {%s: %s}", section, key, value) {
		unusable = "it is outside what Countersign allows"
	}
	source := fmt.Sprint("from ", right.place)
	for _, q := range group {
		switch {
		case unusable != "":
			im.reasons[q.node] = unusable
		case q.amount.agrees(right.amount):
			im.carried[q.node] = true
		default:
			im.reasons[q.node] = fmt.Sprintf("%s gives way to the stricter %s", q.amount, right.amount)
		}
	}
	if unusable != "" {
		return draftSetting{key, fallback, fmt.Sprintf("the default; %s has %s, but %s", right.place, right.amount, unusable)}
	}
	if want == perMinute && value+" a minute" != right.amount.String() {
		source += ", rounded from " + right.amount.String()
	}
	return draftSetting{key, value, source}
}

// listLeft lists all that the files had and the draft has not. It names
// settings and omits their values, which could be secrets.
func (im *importer) listLeft(w *workspace) {
	settings := slices.Clone(w.settings)
	for _, op := range w.operations {
		settings = append(settings, op.record.children...)
	}
	type heading struct{ file, reason string }
	type item struct {
		heading
		name string
	}
	var order []heading
	names, listed := map[heading][]string{}, map[item]bool{}
	for _, s := range settings {
		if im.carried[s] {
			continue
		}
		h := heading{s.file, im.whyLeft(s)}
		if names[h] == nil {
			order = append(order, h)
		}
		if name := s.path(); !listed[item{h, name}] {
			names[h], listed[item{h, name}] = append(names[h], name), true
		}
	}
	for _, h := range order {
		im.Left = append(im.Left, h.file+": "+h.reason)
		for _, name := range names[h] {
			im.Left = append(im.Left, "    "+name)
		}
	}
	for _, f := range ranked(w.findings) {
		if f.Kind == UserTimezone {
			im.Left = append(im.Left, f.File+": users' zones play no part in the password")
		}
	}
	for _, note := range w.unread {
		im.Left = append(im.Left, note.File+": could not be read in full: "+note.Reason)
	}
}

var leftBecause = []struct {
	words  keyname.Set
	reason string
}{
	{keyname.NewSet("session sessions cookie"), "there are no sessions; each request has its own challenge"},
	{keyname.NewSet("progressive backoff"), "the lockout comes too soon for a growing delay to matter"},
	{keyname.NewSet("blocklist blacklist allowlist whitelist ip"), "Slack hides a user's address"},
	{keyname.NewSet("retention retain"), "the audit log only grows"},
	{loggingWords, "every step is audited, and no password or hash ever is"},
	{keyname.NewSet("burst"), "limits have no separate burst"},
}

func (im *importer) whyLeft(s *node) string {
	if reason, ok := im.reasons[s]; ok {
		return reason
	}
	if isZoneKey(s.words) {
		return "the password's zone is always America/Los_Angeles"
	}
	for _, rule := range leftBecause {
		if s.pathWords().Any(rule.words) {
			return rule.reason
		}
	}
	return "no such setting in Countersign"
}
