package bot

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

// A section is one of Home's lists.
type section struct {
	key, title string
	empty      string // what it says when it is empty; with "" it is hidden then
	has        func(v gate.View, admin bool) bool
	deadline   func(gate.View) time.Time // what the list is sorted by, earliest first
}

var sections = []section{
	{"approve", "Waiting for your approval", "Nothing waits for you.",
		func(v gate.View, _ bool) bool { return v.Status.Part == request.Wanted },
		func(v gate.View) time.Time { return v.Expires }},
	{"veto", "You can still veto", "",
		func(v gate.View, _ bool) bool { return v.State == request.Scheduled && v.Status.Can(request.Deny) },
		func(v gate.View) time.Time { return v.RunAt }},
	{"review", "Break glass to review", "",
		func(v gate.View, admin bool) bool {
			return v.Status.Part == request.Reviewer || (admin && v.Status.ReviewDue == request.ReviewOverdue)
		},
		func(v gate.View) time.Time { return v.Glass.ReviewBy }},
	{"settle", "To settle", "",
		func(v gate.View, admin bool) bool { return admin && v.NeedsSettling() },
		func(v gate.View) time.Time { return v.Created }},
	// Grants are listed apart. Being old, they would crowd out the open requests.
	{"own", "Your requests", "You have no request to follow.",
		func(v gate.View, _ bool) bool { return v.Status.Part == request.Asker && !granted(v) },
		func(v gate.View) time.Time {
			if v.Result != nil {
				return request.Never // those that are over keep their order
			}
			return v.Expires
		}},
	{"grants", "Active grants", "No grant of yours, or that you can revert, is in force.",
		func(v gate.View, _ bool) bool { return granted(v) },
		func(v gate.View) time.Time { return v.Grant.Due }},
}

func granted(v gate.View) bool {
	return v.Status.Access == request.InForce || v.Status.Access == request.MaybeInForce
}

// list returns the section's requests, the most urgent first.
func (s section) list(o gate.Overview) []gate.View {
	list := slices.DeleteFunc(slices.Concat(o.Requests, o.Others), func(v gate.View) bool { return !s.has(v, o.Admin) })
	slices.SortStableFunc(list, func(a, b gate.View) int { return s.deadline(a).Compare(s.deadline(b)) })
	return list
}

func (b *Bot) home(o gate.Overview) []slack.Block {
	var row []slack.BlockElement
	if len(o.Operations) > 0 {
		row = append(row, button("New request", newRequest, "").WithStyle(slack.StylePrimary))
	}
	if o.Screens {
		row = append(row, button("Screening inbox", openInbox, ""))
	}
	blocks := banners(o.Affairs)
	if barrier := o.Person.Barrier(b.now()); barrier == request.LockedOut || barrier == request.Suspended {
		blocks = append(blocks, rich(line(accountStatus(o.Person, b.now())...)))
	}
	if o.Partial != nil {
		blocks = append(blocks, rich(line(bold("⚠️ Countersign could not confirm all of your groups"), text(", so these lists may be incomplete. "+trouble(o.Partial)))))
	}
	const mostProblems = 5
	for _, p := range o.Problems[:min(mostProblems, len(o.Problems))] {
		blocks = append(blocks, problemBlock(p))
	}
	blocks = withButtons(blocks, append(row, button("Refresh", refreshHome, ""))...)
	for _, s := range sections {
		blocks = append(blocks, b.homeSection(s, o)...)
	}
	blocks = append(blocks, header("Your devices"), rich(line(accountStatus(o.Person, b.now())...)))
	return append(blocks, deviceList(o.Person, true)...)
}

// noneToShow holds for an empty list even if the person's groups could not be checked.
const noneToShow = "There is none that Countersign can show you now."

// homeSection draws few enough that all sections and the devices stay within a
// view's hundred blocks. A button leads to the rest.
func (b *Bot) homeSection(s section, o gate.Overview) []slack.Block {
	list, most := s.list(o), 7
	switch {
	case len(list) == 0 && s.empty == "":
		return nil
	case len(list) == 0 && (o.Partial != nil || o.Person.Suspended):
		return []slack.Block{header(s.title), footnote(noneToShow)}
	case len(list) == 0:
		return []slack.Block{header(s.title), footnote(s.empty)}
	case s.empty == "":
		most = 3
	}
	blocks := append([]slack.Block{header(s.title)}, b.entries(list[:min(most, len(list))])...)
	if len(list) > most {
		blocks = withButtons(blocks, s.moreButton(most, len(list)))
	}
	return blocks
}

func (s section) moreButton(from, total int) slack.BlockElement {
	return button(fmt.Sprintf("Show %d more", total-from), listRequests, s.key+" "+strconv.Itoa(from))
}

func (b *Bot) entries(list []gate.View) (blocks []slack.Block) {
	for _, v := range list {
		parts := slices.Concat([]paragraph{line(bold(v.Title))}, b.gist(v), []paragraph{line(state(v)...)})
		if v.Glass != nil {
			parts = append(parts, line(reviewState(v)...))
		}
		if v.Grant != nil {
			parts = append(parts, line(grantState(v)...))
		}
		if s := v.Status; s.Barrier != request.NoBarrier && (s.Part == request.Wanted || s.Part == request.Reviewer) {
			parts = append(parts, line(text(barrierWords(s.Barrier))))
		}
		blocks = withButtons(append(blocks, rich(parts...)), append([]slack.BlockElement{detailsButton(v)}, buttons(v)...)...)
	}
	return blocks
}

// listClicked shows a page of a section that Home has no room for.
func (b *Bot) listClicked(ctx context.Context, e *event) (reply, error) {
	const page = 20
	key, offset, _ := strings.Cut(e.value, " ")
	i := slices.IndexFunc(sections, func(s section) bool { return s.key == key })
	if i < 0 {
		return reply{}, misuse("There is no such list. Open the Home tab again.")
	}
	o, err := b.gate.Overview(ctx, e.user)
	if err != nil {
		return reply{}, err
	}
	s, list := sections[i], sections[i].list(o)
	if len(list) == 0 {
		return show(*notice([]slack.Block{header(s.title), footnote(noneToShow)})), nil
	}
	from, _ := strconv.Atoi(offset)
	if from < 0 || from >= len(list) { // the list has shrunk
		from = 0
	}
	to := min(from+page, len(list))
	blocks := slices.Concat([]slack.Block{header(s.title), b.asOf(fmt.Sprintf("These are %d to %d of %d.", from+1, to, len(list)))}, b.entries(list[from:to]))
	if to < len(list) {
		blocks = withButtons(blocks, s.moreButton(to, len(list)))
	}
	return show(*notice(blocks)), nil
}
