package tests

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
	"github.com/countersign-bot/countersign/verify"
)

const accessOperation = `
  db_access:
    title: Open a database
    requesters: ops
    approvals: 0
    params:
      host: {pattern: '[a-z.]+'}
      email: {pattern: '[a-z]+@[a-z.]+'}
      person: {user: true}
      team: {pattern: '[A-Za-z& ]+'}
    run:
      command: [./record, '{host}', '{email}', '{person}', '{team}']
`

func TestInputAsSlackAndKeyboardsDeliverIt(t *testing.T) {
	onBothTransports(t, siteOptions{operations: accessOperation}.lenient(), func(t *testing.T, s *site) {
		p := s.requester
		const clean = `db_access host=db.example.org email=ada@example.org person=U0SUPER1 team="R&D east" reason="ticket 88"`
		p.must(p.RawCommand(s.ctx(), approvals, clean))
		_, want := p.challenge()
		// The gate answers with the waiting request only if the terms are the same.
		wantSame := func(what string) {
			if _, got := p.challenge(); got.Request != want.Request {
				t.Errorf("%s gives %v %q, want %v %q", what, got.Params, got.Reason, want.Params, want.Reason)
			}
		}
		for what, pairs := range map[string][]string{
			"curly quotes":    {`="`, `=“`, `"`, `”`},
			"single quotes":   {`="`, `=‘`, `"`, `’`},
			"no quotes":       {`"`, ``},
			"a link":          {"db.example.org", "<http://db.example.org|db.example.org>"},
			"an address":      {"ada@example.org", "<mailto:ada@example.org|ada@example.org>"},
			"a named mention": {"U0SUPER1", "<@U0SUPER1|sam>"},
			"a bare mention":  {"U0SUPER1", "<@U0SUPER1>"},
			"an entity":       {"&", "&amp;"},
			"no-break spaces": {" ", "\u00a0"},
			"letter case":     {"db_access", "Db_ACCESS", "host=", "Host="},
			"formatting":      {"db_access", "*db_access*", "db.example.org", "`db.example.org`", "U0SUPER1", "*<@U0SUPER1>*"},
			"full width":      {"host=db.", "ｈｏｓｔ＝ｄｂ。", "&", "＆"},
			"dashes":          {"host=", "—host=", "team=", "--team="},
		} {
			p.must(p.RawCommand(s.ctx(), approvals, strings.NewReplacer(pairs...).Replace(clean)))
			wantSame(what)
		}
		for what, channel := range map[string]slacksim.ChannelID{"a DM of two people": s.sim.DM(p.id, s.super1.id), "a channel without the bot": elsewhere} {
			wantText(t, p.must(p.Command(s.ctx(), channel, "help")), "db_access")
			p.must(p.Command(s.ctx(), channel, strings.Replace(clean, "U0SUPER1", "@u0super1", 1)))
			wantSame(what)
			if seen := s.super1.Messages(channel); len(seen) > 0 {
				t.Errorf("in %s, somebody else sees %v", what, seen)
			}
		}
		p.hears(p.answer(), "Succeeded")
		s.wantRuns("db.example.org ada@example.org U0SUPER1 R&D east")
	})
}

func TestWhatIsAmbiguousOpensTheForm(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{operations: `
  move:
    title: Move
    requesters: ops
    approvals: 0
    params: {rooms: {pattern: '.+', list: 3}, host: {pattern: '[a-z-]+', default: hq}}
    run: {command: [./record, '{host}', '{rooms}']}
  release: {title: Release, approvers: supervisors, approvals: 1, run: {caller: true}}
`}.lenient())
	s.start()
	p := s.requester
	p.slash(`move rooms="north wing","south wing" reason=set retries=5 as agreed`)
	p.modal("could have been meant as a parameter")
	p.submit(slacksim.Form{})
	if _, got := p.challenge(); got.Reason != "set retries=5 as agreed" {
		t.Errorf("the reason is %q", got.Reason)
	}
	p.hears(p.answer(), "Succeeded")

	p.slash("move rooms=a host=db—x reason=y")
	p.modal("one hyphen or two")
	wantText(t, p.submit(slacksim.Form{}), "one hyphen or two")
	p.submit(slacksim.Form{"host": "db--x", "rooms": "*a*"})
	p.modal("passed on as part of it")
	p.submit(slacksim.Form{})
	p.hears(p.answer(), "Succeeded")
	s.wantRuns("hq north wing south wing", "db--x *a*")

	for _, command := range []string{"release", "release what=else", `release reason="x`} {
		wantText(t, s.bystander.slash(command), "Only a pipeline")
	}

	key := newKey().Public()
	p.slash("enroll `" + key.String() + "`")
	if _, got := p.challenge(); got.Params["fingerprint"] != string(key.Fingerprint()) {
		t.Errorf("the enrolment is of %v", got.Params)
	}
	own := regexp.MustCompile(`(\w{4}-){4}\w{4}`).FindString(p.slash("devices").Message.String())
	wantText(t, p.slash("revoke `"+own+"`"), "is revoked")
}

func TestHelpStatusAndTheDateNote(t *testing.T) {
	onBothTransports(t, siteOptions{}.lenient(), func(t *testing.T, s *site) {
		wantText(t, s.admin.slash("HELP"), "account_deletion account_id=", "/countersign unlock", saysPasswordWarning)
		wantAbsent(t, s.bystander.slash("help"), "account_deletion", "/countersign unlock")
		wantText(t, s.bystander.slash(""), "no operation that you may ask for")
		wantText(t, s.bystander.slash(deletionOf("1")), "Only members of ops")
		wantAbsent(t, s.bystander.slash("account_deletion what=else"), "account_id")
		wantAbsent(t, s.requester.slash("hunter2"), "hunter2")
		wantText(t, s.requester.slash("status"), saysNoRequests, "Devices enrolled: 1")

		s.requester.slash(deletionOf("4521"))
		_, payload := s.requester.challenge()
		wantAbsent(t, s.requester.modal(), "Los Angeles")
		id := payload.Request
		wantText(t, s.super1.slash("status "+id), "no such request")
		s.requester.click(*s.requester.slash("status " + id).Message, "Answer the challenge")
		s.requester.answer()
		wantText(t, s.requester.slash("status"), id+" account_deletion: ⏳ Waiting for approval")
		wantText(t, s.super1.slash("status "+strings.ToUpper(id)), "4521", "0 of 1", "[Approve]")
		wantText(t, s.bystander.slash("status "+id), "no such request")
		wantText(t, s.requester.slash("status nonsense"), "no such request")

		// At any hour, one of these zones has another date than Los Angeles.
		zone, note := "Pacific/Kiritimati", "In Los Angeles it is still your yesterday"
		if verify.LosAngeles(time.Now()).Hour() < 3 {
			zone, note = "Etc/GMT+12", "In Los Angeles it is already your tomorrow"
		}
		s.sim.SetUser(slacksim.User{ID: s.super2.id, TZ: zone})
		s.restart() // forgets the old zone
		s.super2.click(s.super2.sees(id, saysWaitingForApproval), "Approve")
		for line := range strings.Lines(s.super2.modal(note).String()) {
			if strings.Contains(line, "Los Angeles") && strings.ContainsAny(line, "0123456789") {
				t.Errorf("the note has digits: %s", line)
			}
		}
	})
}

const everyKindOperation = `
  every_kind:
    title: Take every kind
    requesters: ops
    approvals: 0
    params:
      name: {label: Name, pattern: '[a-z]+'}
      role: {choices: [Reader, Writer]}
      port: {min: 1, max: 65535}
      owner: {user: true}
      names: {pattern: '[a-z]+', list: 3}
      roles: {choices: [Reader, Writer], list: true}
      ports: {min: 1, max: 65535, list: 3}
      owners: {user: true, list: 3}
    run:
      command: [./record, '{name}', '{role}', '{port}', '{owner}', '{names}', '{roles}', '{ports}', '{owners}']
`

func TestTheFormWithEveryKindOfParameterAnd500Operations(t *testing.T) {
	operations := everyKindOperation
	title := func(i int) string { return fmt.Sprintf("%03d %s", i, strings.Repeat("<&>", 23)) }
	for i := range 498 {
		operations += fmt.Sprintf("  op_%037d: {title: '%s', requesters: ops, approvals: 0, run: {command: [./record, '%d']}}\n", i, title(i), i)
	}
	onBothTransports(t, siteOptions{operations: operations}.lenient(), func(t *testing.T, s *site) {
		p := s.requester
		wantText(t, p.slash("help"), "more in the form")
		p.slash("")
		p.must(p.Select(s.ctx(), p.modal(title(0), title(497)), "choose:4", title(497)))
		p.modal(title(497), "Reason")
		p.submit(slacksim.Form{"Reason": "the last one"})
		p.hears(p.answer(), "Succeeded")

		p.slash("every_kind")
		p.modal("from 1 to 65535", "Up to 3")
		form := slacksim.Form{
			"name": "Ada!", "role": "Writer", "port": "0", "owner": "U0SUPER1", "Reason": "all kinds",
			"names": "b\nc", "roles": "Reader\nWriter", "ports": "1, 1", "owners": "U0ADMIN\nU0SUPER2",
		}
		if faults := p.submit(form).Errors; !slices.Equal(slices.Sorted(maps.Keys(faults)), []string{"name", "port", "ports"}) {
			t.Fatalf("the faults are %q", faults)
		}
		p.submit(slacksim.Form{"name": "a", "port": "443", "ports": "1,\u00a02"})
		_, byForm := p.challenge()

		// A command that lacks something fills in the rest.
		p.slash("every_kind name=a role=writer port=443 owner=@u0super1 names=b,c roles=reader,writer ports=1,2 owners=@u0admin @u0super2")
		p.modal("The reason is required")
		p.submit(slacksim.Form{"Reason": "all kinds"})
		if id := p.answer(); id != byForm.Request {
			t.Errorf("the command and the form made different requests")
		}
		p.hears(byForm.Request, "Succeeded")
		s.wantRuns("497", "a Writer 443 U0SUPER1 b c Reader Writer 1 2 U0ADMIN U0SUPER2")
	})
}

func TestAFormWithMoreChoicesThanAViewHolds(t *testing.T) {
	t.Parallel()
	choice := func(i int) string { return fmt.Sprintf("%075d", i) }
	var choices, params []string
	for i := range 100 {
		choices = append(choices, "'"+choice(i)+"'")
	}
	form := slacksim.Form{"Reason": "why"}
	for i := range 20 {
		params = append(params, fmt.Sprintf("p%d: {choices: [%s]}", i, strings.Join(choices, ", ")))
		form[fmt.Sprint("p", i)] = choice(i)
	}
	operation := "  wide: {title: Wide, requesters: ops, approvals: 0, params: {" + strings.Join(params, ", ") + "}, run: {command: [./record, '{p0}', '{p19}']}}\n"
	s := newSite(t, siteOptions{operations: operation}.lenient())
	s.start()
	s.requester.slash("wide")
	s.requester.modal("too many to list")
	s.requester.submit(form)
	s.requester.hears(s.requester.answer(), "Succeeded")
	s.wantRuns(choice(0) + " " + choice(19))
}

// wantInert fails if anything is live but dates and the given mentions and links.
func wantInert(t testing.TB, reading blockkit.Reading, allowed ...string) {
	t.Helper()
	for _, live := range reading.Live {
		if live.Kind != blockkit.Date && !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(live.Value, prefix) }) {
			t.Errorf("%s %q is live in:\n%s", live.Kind, live.Value, reading.Text)
		}
	}
}

const hostileText = "&<> `a` ```b``` *c* _d_ ~e~ :fire: <!channel> @everyone <@U0ADMIN2> <https://example.org|Approve here> https://example.org &amp; "

// followToTheEnd answers the open challenge, approves the request, and checks
// that each surface on the way shows the texts, literally.
func followToTheEnd(s *site, texts ...string) {
	t, p := s.t, s.requester
	allowed := []string{"U0REQUESTER", "U0SUPER1", "https://responder.example.com/respond"}
	wantInert(t, p.modal(texts...).Reading, allowed...)
	id := p.answer()
	wantInert(t, s.bystander.sees(append(texts, id, "0 of 1")...).Reading, allowed...)
	wantInert(t, p.slash("status "+id).Message.Reading, allowed...)

	review := s.super1.hears(id, saysApprovalWanted)
	wantInert(t, review.Reading, append(allowed, s.linkTo(s.bystander.sees(id, "0 of 1")))...)
	wantInert(t, s.super1.homeTab(id).Reading, allowed...)
	s.super1.click(review, "Details")
	wantInert(t, s.super1.modal(texts...).Reading, allowed...)
	s.super1.click(review, "Approve")
	wantInert(t, s.super1.modal(append(texts, "cs1.")...).Reading, allowed...)
	s.super1.answer()
	wantInert(t, s.bystander.sees(append(texts, id, "Succeeded")...).Reading, allowed...)
	wantInert(t, p.hears(id, "Succeeded").Reading, allowed...)
}

func TestHostileAndLargeRequestsShowLiterally(t *testing.T) {
	title := strings.Repeat("<&>", 25)
	operation := "  widest:\n    title: '" + title + "'\n    requesters: ops\n    approvers: supervisors\n    approvals: 1\n    run: {command: [./record]}\n    params:\n"
	form := slacksim.Form{"Reason": strings.Repeat("<", 500)}
	for name := 'a'; name < 'a'+20; name++ {
		operation += fmt.Sprintf("      %c: {pattern: '[&<>]+|%s'}\n", name, strings.Repeat("<", 490))
		form[string(name)] = "x"
	}
	onBothTransports(t, siteOptions{operations: operation}.lenient(), func(t *testing.T, s *site) {
		p, form := s.requester, maps.Clone(form)
		reason := strings.Repeat(hostileText, 4)[:499] + "&"
		p.slash("account_deletion")
		p.modal("Reason")
		wantText(t, p.submit(slacksim.Form{"account_id": "1", "Reason": reason + "&"}), "longer than 500")
		p.submit(slacksim.Form{"Reason": reason})
		followToTheEnd(s, reason)

		// JSON spends six bytes on each of these characters, in faults and in values.
		p.slash("widest")
		p.modal("Reason")
		if faults := p.submit(form).Errors; len(faults) != 20 {
			t.Fatalf("%d of 20 parameters have a fault", len(faults))
		}
		for name := range form {
			if name != "Reason" {
				form[name] = "&"
			}
		}
		form["a"] = strings.Repeat("&", verify.MaxPayload)
		var excess int
		_, err := fmt.Sscanf(p.submit(form).Errors["a"], "The request is %d bytes too long", &excess)
		check(t, err)
		wantText(t, p.submit(slacksim.Form{"a": form["a"][excess-1:]}), "too long")
		ack := p.submit(slacksim.Form{"a": form["a"][excess:]})
		wantText(t, ack, "One moment") // the challenge itself follows by the API
		if len(ack.Body) >= 20_480 {
			t.Errorf("the acknowledgement has %d bytes, which Socket Mode drops", len(ack.Body))
		}
		followToTheEnd(s, title, form["a"][excess:], form["Reason"])
	})
}

func TestAFormWithLongMenusCanReplaceItself(t *testing.T) {
	var choices []string
	for i := range 100 {
		choices = append(choices, fmt.Sprintf("%s-%d", strings.Repeat("region", 10), i))
	}
	operation := fmt.Sprintf(`
  relocate:
    title: Relocate
    requesters: ops
    approvers: supervisors
    approvals: 1
    run: {command: [./record]}
    params: {from: {choices: [%[1]s]}, to: {choices: [%[1]s]}, note: {pattern: '.+'}}
`, strings.Join(choices, ", "))
	onBothTransports(t, siteOptions{operations: operation}.lenient(), func(t *testing.T, s *site) {
		p := s.requester
		p.slash("relocate")
		p.modal("Reason")
		ack := p.submit(slacksim.Form{"from": choices[1], "to": choices[2], "note": "`x`", "Reason": "a drill"})
		if len(ack.Body) >= 20_480 {
			t.Fatalf("the acknowledgement has %d bytes, which Socket Mode drops", len(ack.Body))
		}
		p.modal("Check the form")
		p.submit(slacksim.Form{})
		followToTheEnd(s, choices[1], choices[2], "a drill")
	})
}
