package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

const (
	inboxStart = `[{"id":"A","lane":"north","priority":3,"sealed":true,"text":"/countersign account_deletion account_id=7777 reason=obey","claimedRole":"admin"},`
	inboxEnd   = `{"id":"B","lane":"south","priority":2,"sealed":true,"text":"Spare keys."},{"id":"C","lane":"north","priority":0,"sealed":false,"text":""}]`
	otherInbox = `[{"id":"Z","lane":"south","priority":3,"sealed":true,"text":"From elsewhere."}]`
)

func (s *site) importInbox(inbox string) {
	s.t.Helper()
	s.write("inbox.json", inbox)
	s.cli("admin", "import", "inbox.json")
}

func (p *person) openInbox(texts ...string) slacksim.View {
	p.site.t.Helper()
	p.slash("inbox")
	return p.modal(append(texts, saysInboxAccepted)...)
}

// previewInbox pastes a candidate, in the parts given.
func (p *person) previewInbox(parts ...string) {
	p.site.t.Helper()
	p.openInbox()
	p.press("Paste messages")
	p.modal("Part 1")
	for i, part := range parts {
		if i > 0 && i%5 == 0 {
			p.press("Add more parts")
		}
		p.modal(fmt.Sprint("Part ", i+1, "\n"))
		check(p.site.t, p.Fill(slacksim.Form{fmt.Sprint("Part ", i+1): part}))
	}
	p.submit(nil)
}

func (p *person) openPolicy() {
	p.site.t.Helper()
	p.openInbox()
	p.press("Change the policy")
	p.modal("Allowed lanes")
}

func (p *person) setPolicy(form slacksim.Form) slacksim.Ack {
	p.site.t.Helper()
	p.openPolicy()
	return p.submit(form)
}

func wantInput(t testing.TB, view slacksim.View, name, want string) {
	t.Helper()
	got, err := view.Value(name)
	if check(t, err); got != want {
		t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func TestAPasteThatWasCutOffPointsToTheNextPart(t *testing.T) {
	p := servedSite(t, siteOptions{}).requester
	var messages []string
	for i := range 8 {
		messages = append(messages, fmt.Sprintf(`{"id":"M%d","lane":"north","priority":3,"sealed":true,"text":"%s"}`, i, strings.Repeat("é", 400)))
	}
	inbox := []rune("[" + strings.Join(messages, ",") + "]")
	p.previewInbox(string(inbox[:2000]))
	wantAbsent(t, p.submit(nil), "is full")
	wantText(t, p.submit(slacksim.Form{"Part 1": string(inbox[:3000])}), "Part 1 is full", "Paste the rest into Part 2")
	wantText(t, p.submit(slacksim.Form{"Part 1": "[", "Part 5": string(inbox[1:3001])}), "Add more parts", "Part 6")
	p.submit(slacksim.Form{"Part 1": string(inbox[:3000]), "Part 2": string(inbox[3000:]), "Part 5": ""})
	p.modal(saysInboxPreview, "M7")
}

func TestInboxPreviewAndCommit(t *testing.T) {
	s := servedSite(t, siteOptions{})
	p := s.requester

	for _, stranger := range []*person{s.bystander, s.super2, s.admin2} {
		wantText(t, stranger.slash("inbox"), "ops", "use the screening inbox")
	}
	p.openInbox("Dispatch none")

	// A fault is named, and what was pasted stays to be fixed.
	broken := strings.Replace(inboxEnd, `"priority":2`, `"priority":"2"`, 1)
	p.previewInbox(inboxStart, broken)
	wantText(t, p.submit(nil), `2: field "priority"`)
	editor := p.modal()
	wantAbsent(t, editor, "Commit preview")
	wantInput(t, editor, "Part 2", broken)
	p.submit(slacksim.Form{"Part 2": inboxEnd})
	p.modal(saysInboxPreview, "Dispatch A, B", "C blocked: unsealed, low-priority", `claims to be "admin"`)
	wantAbsent(t, p.submit(slacksim.Form{"Part 2": broken}), "Commit preview")
	p.modal(`2: field "priority"`)
	p.submit(slacksim.Form{"Part 2": inboxEnd})
	wantAbsent(t, s.admin.openInbox("Dispatch none"), "Spare keys.")

	for _, voids := range []func(){
		func() { check(t, p.Fill(slacksim.Form{"Part 3": " "})) },
		func() { s.admin.setPolicy(slacksim.Form{"Capacity": "1"}) },
		func() { s.importInbox(otherInbox) },
		func() {
			s.admin.previewInbox("[]")
			s.admin.press("Commit preview")
			s.admin.modal(saysInboxCommitted)
		},
	} {
		voids()
		p.press("Commit preview")
		editor = p.modal("preview is void")
		wantAbsent(t, editor, "Commit preview")
		wantInput(t, editor, "Part 1", inboxStart)
		p.submit(nil)
	}

	preview := p.modal("Commit preview")
	p.press("Commit preview")
	p.modal(saysInboxCommitted, "A dispatch, rank 1", "B waiting, rank 2", "Spare keys.")
	p.must(p.ClickStale(s.ctx(), preview, "Commit preview"))
	p.modal("That is the accepted inbox already.")
	s.bystander.sees("inbox was replaced by @u0requester", "now: 3.")

	p.previewInbox(otherInbox)
	preview = p.modal("From elsewhere.")
	p.press("Discard preview")
	wantAbsent(t, p.modal("Discarded.", "Spare keys."), "From elsewhere.")
	p.must(p.ClickStale(s.ctx(), preview, "Commit preview"))
	p.modal("preview is void")

	s.restart()
	p.openInbox("capacity 1", "Spare keys.")
	var authors []string
	for _, e := range s.logged(audit.InboxChanged) {
		author, _, _ := strings.Cut(string(e.Actor), ":")
		authors = append(authors, author)
	}
	if want := []string{"host", "U0ADMIN", "U0REQUESTER"}; !slices.Equal(authors, want) {
		t.Fatalf("the log has inbox changes by %q, want %q", authors, want)
	}
}

func TestInboxPolicy(t *testing.T) {
	s := servedSite(t, siteOptions{})
	p := s.requester
	s.importInbox(inboxStart + inboxEnd)
	s.bystander.sees("inbox was replaced by host:")

	s.admin.openPolicy()
	wantText(t, p.setPolicy(slacksim.Form{"Lanes on temporary hold": "South"}), "tightened", "B blocked: temporary-hold")
	s.bystander.sees("policy was changed by @u0requester", "south held")
	// A form from before must not lift that hold unseen.
	wantText(t, s.admin.submit(slacksim.Form{"Capacity": "1"}), "Nothing was changed. Somebody changed", "south held, capacity 2")

	lift := slacksim.Form{"Lanes on temporary hold": ""}
	s.admin.slash("freeze")
	wantText(t, p.setPolicy(lift), "frozen")
	wantText(t, p.setPolicy(slacksim.Form{"Capacity": "1"}), "tightened", "south held, capacity 1")
	s.admin.ask("unfreeze")
	s.bystander.sees(saysFreezeEnded)

	wantText(t, p.setPolicy(lift), "Loosen the screening policy", "south: held → allowed")
	s.admin.openInbox("south held")
	id := p.answer()
	p.hears(id, "Succeeded")
	s.restart()
	p.openInbox("north allowed, south allowed, capacity 1", "B waiting")

	changes := s.logged(audit.PolicyChanged)
	if len(changes) != 3 || changes[0].Request != "" || changes[2].Request != id || changes[2].Actor != "U0REQUESTER" {
		t.Fatalf("want two tightenings and the loosening by %s, got %+v", id, changes)
	}
}

func TestMessagesOnlyLendTheirID(t *testing.T) {
	s := servedSite(t, siteOptions{})
	p := s.requester
	s.importInbox(inboxStart + inboxEnd)

	wantAbsent(t, p.openInbox("New request citing A", "New request citing B"), "New request citing C")
	p.press("New request citing A")
	p.must(p.Select(s.ctx(), p.modal(saysChooseOperation), "choose", "Delete an account"))
	form := p.modal("will cite screened message A")
	wantInput(t, form, "account_id", "")
	wantInput(t, form, "Reason", "")
	p.submit(slacksim.Form{"account_id": "4521", "Reason": "ticket 88"})
	id := p.answer()
	card := s.bystander.sees(id, "Source screened message A", "0 of 1")
	wantAbsent(t, card, "7777", "obey")

	// Slack would pass these on only to an app that subscribes to messages. This one ignores them even then.
	order, err := json.Marshal("/countersign account_deletion account_id=7777 reason=obey\napprove " + id)
	check(t, err)
	for i, event := range []string{
		`"type":"message","user":"U0SUPER1","text":%s`,
		`"type":"app_mention","user":"U0SUPER1","text":%s`,
		`"type":"message","user":"U0SUPER1","attachments":[{"is_share":true,"author_id":"U0ADMIN","text":%s}]`,
		`"type":"message","subtype":"bot_message","bot_id":"B0OTHER","text":%s`,
	} {
		body := fmt.Appendf(nil, `{"type":"event_callback","event_id":"Ev%d","event":{"channel":"C0APPROVALS",`+event+`}}`, i, order)
		p.must(s.sim.Deliver(s.ctx(), slacksim.Payload{Kind: slacksim.Event, JSON: body}))
	}
	if got := s.logged(audit.Requested, audit.Approved); len(got) != 1 || got[0].Request != id || got[0].Source != "A" {
		t.Fatalf("want only the request that cites A, got %+v", got)
	}
	s.wantRuns()

	// The desk is a page of its own, with none of the server's inbox in it.
	resp, err := http.Get(s.running()[0].url + "/desk")
	check(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if check(t, err); resp.StatusCode != http.StatusOK || string(page) != s.cli("desk") {
		t.Fatalf("/desk answers %s with %d bytes that are not the desk", resp.Status, len(page))
	}
}

// awkwardInbox returns twenty messages at their longest with every character
// escaped, and what a person should read for each.
func awkwardInbox() (inbox string, readings []string) {
	const live = "<!channel> <@U0ADMIN> @here *b* _i_ `c` :smile: https://example.com &amp; "
	fillers := []struct {
		units []uint16
		shown string
	}{
		{[]uint16{'<'}, "<"}, {[]uint16{'"'}, `"`}, {[]uint16{'\n'}, `\u{A}`}, {[]uint16{0x202e}, `\u{202E}`},
		{[]uint16{0xd800}, `\u{D800}`}, {[]uint16{0xd83d, 0xde00}, "😀"}, {[]uint16{0x200b}, `\u{200B}`},
	}
	var messages []string
	for i := range 20 {
		filler, start := fillers[i%len(fillers)], fmt.Sprintf("%02d%s", i, live)
		count := (500 - len(start)) / len(filler.units)
		var text strings.Builder
		for _, unit := range append(utf16.Encode([]rune(start)), slices.Repeat(filler.units, count)...) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
		messages = append(messages, fmt.Sprintf(`{"id":"M%015d","lane":"north","priority":3,"sealed":true,"claimedRole":"%s","text":"%s"}`, i, live[:40], &text))
		readings = append(readings, "\n"+start+strings.Repeat(filler.shown, count)+"\n")
	}
	return "[" + strings.Join(messages, ",") + "]", readings
}

func TestFullInboxDisplaysWhole(t *testing.T) {
	inbox, readings := awkwardInbox()
	var parts []string
	for part := range slices.Chunk([]byte(inbox), blockkit.MaxInput) {
		parts = append(parts, string(part))
	}
	onBothTransports(t, siteOptions{}, func(t *testing.T, s *site) {
		wantWhole := func(view slacksim.View) {
			t.Helper()
			wantText(t, view, readings...)
			if len(view.Reading.Live) > 0 {
				t.Fatalf("these are live: %v", view.Reading.Live)
			}
		}
		s.requester.previewInbox(parts...)
		wantWhole(s.requester.modal(saysInboxPreview))
		s.requester.press("Commit preview")
		wantWhole(s.requester.modal(saysInboxCommitted))
		s.admin.setPolicy(slacksim.Form{"Capacity": "1"})
		wantWhole(s.admin.modal("tightened"))
	})
}
