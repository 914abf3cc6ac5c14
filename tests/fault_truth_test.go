//go:build unix

package tests

import (
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

var (
	headlineID = regexp.MustCompile(`ask(?:s|ed) for \S+ · (r-[a-z2-7]{8,12})\b`)
	// onlyWhileOpen are the words and buttons that are false of a request that is over.
	onlyWhileOpen = regexp.MustCompile(`\[(Review|Approve|Deny|Cancel|Break glass)\]|is wanted|still wanted|Waiting for|Scheduled|On hold|Running|It expires`)
)

// untruth says how a message contradicts a request that is over, or returns "".
func untruth(text string, r *request.Request) string {
	has := func(words string) bool { return strings.Contains(text, words) }
	aboutGrant := has("Reverted") || has(saysRevertFailed) || has("ended early") || has("Superseded by")
	switch {
	case onlyWhileOpen.MatchString(text):
		return "shows it open"
	case !has(drillEndings[r.State].words) && !aboutGrant && !has("Refused by the executor"):
		return "does not say how it ended"
	case (has("Timed grant") || has("[Revert now]") || has("[Extend]")) && !r.Grant.Is(request.GrantActive):
		return "shows a grant that is not active"
	case (has(saysRevertFailed) || has("[Retry the revert]")) && !r.Grant.Is(request.GrantStuck), has("Reverted") && !r.Grant.Is(request.GrantReverted),
		has("Superseded by") && !r.Grant.Is(request.GrantSuperseded):
		return "shows another state of the grant"
	case has("[Settle]") && !r.NeedsSettling():
		return "offers to settle it"
	}
	return ""
}

// checkTruth holds every message and every Home to the stored state. A post whose answer
// was lost leaves a copy that the bot cannot know of; a few such are excused.
func (d *drill) checkTruth(stored map[string]*request.Request) {
	people := append([]*person{d.admin, d.admin2}, d.approvers...)
	for _, s := range d.stories {
		if !slices.Contains(people, s.requester) {
			people = append(people, s.requester)
		}
	}
	places := [][]slacksim.Message{d.admin.Messages(approvals)}
	for _, p := range people {
		places = append(places, p.Messages(p.DM()))
	}
	checked, strays := 0, 0
	for _, messages := range places {
		for _, m := range messages {
			match := headlineID.FindStringSubmatch(m.String())
			if match == nil || m.VisibleTo != "" || stored[match[1]] == nil || strings.Contains(m.String(), "See /countersign status") {
				continue
			}
			fault := untruth(m.String(), stored[match[1]])
			switch checked++; {
			case fault == "":
			case m.Edits == 0: // counted, since only a lost answer or a kill can cause one
				strays++
			default:
				d.t.Errorf("%s is %s, but this message in %s %s:\n%s", match[1], stored[match[1]].State, m.Channel, fault, m)
			}
		}
	}
	d.t.Logf("%d messages agree with the stored state, and %d are stray copies", checked-strays, strays)
	if checked < len(d.stories) || strays > checked/10 {
		d.t.Errorf("of %d messages, %d are stray copies", checked, strays)
	}
	for _, p := range append(people[:2:2], d.approvers...) {
		home, admin := p.window().homeTab("Your devices").String(), p == d.admin || p == d.admin2
		for id, r := range stored {
			if waits := admin && r.NeedsSettling(); waits && !strings.Contains(home, id) && !strings.Contains(home, " more]") {
				d.t.Errorf("the Home of %s hides %s, which needs settling", p.id, id)
			}
		}
		if strings.Contains(home, "[Approve]") || strings.Contains(home, "[Deny]") {
			d.t.Errorf("everything is over, but the Home of %s offers a decision:\n%s", p.id, home)
		}
	}
}
