//go:build unix

package tests

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/store"
)

// drillEndings gives each last state its audit event, and its words on a card.
var drillEndings = map[request.State]struct {
	event audit.Event
	words string
}{
	request.Succeeded: {audit.Succeeded, "Succeeded"}, request.Failed: {audit.Failed, "Failed"}, request.Unknown: {audit.Unknown, saysOutcomeUnknown},
	request.Denied: {audit.Denied, "Denied"}, request.Cancelled: {audit.Cancelled, "Cancelled"}, request.Expired: {audit.Expired, "Expired"},
}

// A dossier is what the database, the journal, the audit log and Slack each say about one request.
type dossier struct {
	*story
	state    request.State // the database's, as is the grant
	grant    *request.Grant
	journal  []journalLine
	entries  []audit.Entry
	messages []slacksim.Message // its card and placeholders
}

// Evidence holds the contents of every dossier, gathered once the site is quiet. The maps' keys are request ids.
type evidence struct {
	log      []audit.Entry
	stored   map[string]*request.Request
	journal  map[string][]journalLine
	entries  map[string][]audit.Entry
	messages map[string][]slacksim.Message
}

func (d *drill) gather() evidence {
	all := evidence{stored: d.awaitQuiet(), log: d.auditLog(), journal: d.journal(), entries: map[string][]audit.Entry{}, messages: map[string][]slacksim.Message{}}
	d.cli("audit", "verify")
	for _, e := range all.log {
		all.entries[e.Request] = append(all.entries[e.Request], e)
	}
	for _, m := range d.admin.Messages(approvals) {
		all.messages[cardSubject(m)] = append(all.messages[cardSubject(m)], m)
	}
	return all
}

func (all evidence) about(s *story) dossier {
	return dossier{s, all.stored[s.id].State, all.stored[s.id].Grant, all.journal[s.id], all.entries[s.id], all.messages[s.id]}
}

func (d *drill) judge() {
	all := d.gather()
	journal, entries := maps.Clone(all.journal), maps.Clone(all.entries) // what no story accounts for
	ended, grants, locks := map[request.State]int{}, map[request.GrantState]int{}, 0
	for _, s := range d.stories {
		c := all.about(s)
		c.checkStart()
		c.checkEnding()
		c.checkDecisions()
		c.checkStops(journal[wholeSite])
		c.checkGrant(all)
		c.checkMarks()
		c.checkOwner()
		c.checkGlass()
		c.checkInput()
		c.checkPreview()
		c.checkSlack()
		if c.grant != nil {
			grants[c.grant.State]++
		}
		if ended[c.state]++; s.plot.locksOut {
			c.checkLockout(entries[""])
			locks++
		}
		delete(journal, s.id)
		for _, id := range append(s.asides, s.id) {
			delete(entries, id)
		}
	}
	d.checkSiteLog(all.log, journal[wholeSite])
	delete(journal, wholeSite)
	// A command that was typed again can arrive so late that it makes a request of its own.
	delete(entries, "")
	for id, trail := range entries {
		if slices.ContainsFunc(trail, func(e audit.Entry) bool {
			return e.Event != audit.Requested && e.Event != audit.Expired && !isVoiding(e)
		}) {
			d.t.Errorf("nobody answered %s, yet it moved on: %+v", id, trail)
		}
	}
	for id, lines := range journal {
		d.t.Errorf("nobody answered %s, yet it ran: %v", id, lines)
	}
	d.t.Logf("%d requests ended as %v, and their grants as %v; %d guessers were locked out", len(d.stories), ended, grants, locks)
	if 3*ended[request.Succeeded] < ended[request.Unknown] || ended[request.Succeeded] == 0 {
		d.t.Errorf("only %d requests succeeded, and %d are unknown", ended[request.Succeeded], ended[request.Unknown])
	}
	d.checkTruth(all.stored)
}

// checkAcks excuses only the 503 with which a server that is stepping aside turns a click away.
func (d *drill) checkAcks() {
	for _, v := range d.sim.Violations() {
		if v.Rule == slacksim.BadAck && !strings.HasSuffix(v.Detail, "status 503") {
			d.t.Errorf("Slack would object: %v", v)
		}
	}
}

// awaitQuiet returns the requests once they and their grants have ended, and no
// message is queued. It waits for as long as the work that is left shrinks.
func (d *drill) awaitQuiet() map[string]*request.Request {
	stored := map[string]*request.Request{}
	d.withGate(func(_ *gate.Gate, db *store.Store) {
		least, progressed := []int{math.MaxInt}, time.Now()
		for ; ; time.Sleep(250 * time.Millisecond) {
			var busy []string
			var backlog outbox.Backlog
			check(d.t, db.View(d.ctx(), func(db gate.Reader) (err error) {
				for _, s := range d.stories {
					r, err := db.Request(request.ID(s.id))
					if err != nil || r == nil {
						d.t.Fatalf("%v is not in the database: %v", s, err)
					}
					if stored[s.id] = r; r.Result == nil || (r.Grant.Outstanding() && (r.Grant.Retrying || !r.Grant.Is(request.GrantStuck))) {
						busy = append(busy, s.String())
					}
				}
				backlog, err = db.Backlog(time.Now())
				return err
			}))
			switch left := []int{len(busy), backlog.Messages}; {
			case slices.Max(left) == 0:
				return
			case slices.Compare(left, least) < 0:
				least, progressed = left, time.Now()
			case time.Since(progressed) > waitTimeout:
				d.t.Errorf("%d messages are never sent, and these never end: %q", backlog.Messages, busy)
				return
			}
		}
	})
	return stored
}

func (d *drill) auditLog() (log []audit.Entry) {
	for line := range strings.Lines(d.cli("audit", "export")) {
		var e audit.Entry
		check(d.t, json.Unmarshal([]byte(line), &e))
		log = append(log, e)
	}
	return log
}

// checkSiteLog holds the audit log to the freezes and the changes of configuration.
func (d *drill) checkSiteLog(log []audit.Entry, site []journalLine) {
	frozen, logged := false, map[audit.Event]int{}
	for _, e := range log {
		logged[e.Event]++
		frozen = e.Event == audit.Frozen || (frozen && e.Event != audit.Unfrozen)
		if frozen && e.Event == audit.Started && e.Operation != policy.Review { // a review runs no command
			d.t.Errorf("the audit log has %s start in a freeze", e.Request)
		}
	}
	if freezes := len(happened(site, freezeAccepted)); logged[audit.Frozen] != freezes || logged[audit.ConfigChanged] != d.revision {
		d.t.Errorf("there were %d freezes and %d configurations, but the audit log has %v", freezes, d.revision, logged)
	}
}

func (c dossier) want(holds bool, what string) {
	c.d.t.Helper()
	if holds {
		return
	}
	var events []string
	for _, e := range c.entries {
		events = append(events, string(e.Event)+" "+string(e.Actor))
	}
	c.d.t.Errorf("%v, %s: %s\njournal: %v\naudit: %q\nchannel: %q", c.story, c.state, what, c.journal, events, c.messages)
}

// happened returns the first word of each journal line of a kind.
func happened(lines []journalLine, what happening) (words []string) {
	for _, line := range lines {
		if line.what == what {
			words = append(words, line.words[0])
		}
	}
	return words
}

// actors returns the actor of each audit entry of these events.
func (c dossier) actors(events ...audit.Event) (actors []string) {
	for _, e := range c.entries {
		if slices.Contains(events, e.Event) {
			actors = append(actors, string(e.Actor))
		}
	}
	return actors
}

func (c dossier) checkStart() {
	starts, logged := happened(c.journal, commandStarted), len(c.actors(audit.Started))
	c.want(len(starts) <= 1 && logged <= 1, "it started more than once")
	c.want(len(starts) == logged || (len(starts) == 0 && c.state == request.Unknown), "the audit log and the command disagree about a start")
	if len(starts) == 0 {
		return
	}
	c.want(c.hadCodes(c.first(commandStarted)), "it started without its codes")
	c.want(len(c.actors(audit.Approved))-len(c.actors(audit.ApprovalDropped)) == drillApprovals[c.plot.operation], "it started with another number of approvals in the audit log")
	c.want(starts[0] == strconv.Itoa(c.number), "it ran with another request's parameters")
	c.want(slices.ContainsFunc(c.journal, func(line journalLine) bool {
		return line.what == commandStarted && line.words[2] == strconv.Itoa(c.edition)
	}), "it ran under another definition than was asked for")
}

// first returns the place of the request's first journal line of a kind, or -1.
func (c dossier) first(what happening) int {
	if i := slices.IndexFunc(c.journal, func(line journalLine) bool { return line.what == what }); i >= 0 {
		return c.journal[i].at
	}
	return -1
}

func before(lines []journalLine, at int) []journalLine {
	return slices.DeleteFunc(slices.Clone(lines), func(line journalLine) bool { return line.at >= at })
}

// hadCodes reports whether all the codes for a start were sent before a place in the journal.
func (c dossier) hadCodes(at int) bool {
	people := slices.Compact(slices.Sorted(slices.Values(happened(before(c.journal, at), codeSent))))
	if drillApprovals[c.plot.operation] == 0 && len(happened(before(c.journal, at), glassSent)) == 0 {
		return false
	}
	return slices.Contains(people, string(c.requester.id)) && len(people) > drillApprovals[c.plot.operation]
}

// checkStops demands that nothing ran after a denial or a cancellation, or in a freeze. A request that had
// its codes before the freeze may have started just ahead of it, so checkSiteLog judges that by the audit log.
func (c dossier) checkStops(site []journalLine) {
	start := c.first(commandStarted)
	c.want(start < 0 || c.first(stopAccepted) < 0, "it was stopped, and ran")
	if site = before(site, start); len(site) > 0 {
		last := site[len(site)-1]
		c.want(last.what != freezeAccepted || c.hadCodes(last.at), "it started in an acknowledged freeze")
	}
}

func (c dossier) checkGrant(all evidence) {
	if c.plot.grants == nil || c.grant == nil {
		c.want(c.grant == nil && (c.plot.grants == nil || c.state == request.Cancelled), "it has lost its grant, or gained one")
		return
	}
	c.want(slices.Contains(c.plot.grants, c.grant.State), "its grant is "+string(c.grant.State))
	if c.grant.Is(request.GrantSuperseded) {
		c.checkSuccessor(all)
		return
	}
	if c.grant.Is(request.GrantReverted) {
		since := max(c.first(commandStarted), c.first(commandExited))
		c.want(slices.ContainsFunc(c.journal, func(line journalLine) bool { return line.what == grantUndone && line.at > since }), "its grant counts as reverted, but is in force")
		c.want(len(c.actors(audit.Reverted)) > 0, "the audit log does not have its revert")
		return
	}
	c.want(len(c.actors(audit.RevertFailed)) > 0, "the audit log does not have its failed revert")
	for _, heard := range [][]slacksim.Message{c.d.admin.Messages(approvals), c.d.admin.Messages(c.d.admin.DM()), c.d.admin2.Messages(c.d.admin2.DM())} {
		c.want(slices.ContainsFunc(heard, func(m slacksim.Message) bool {
			return cardSubject(m) == "" && strings.Contains(m.Text, c.id) && strings.Contains(m.String(), saysRevertFailed)
		}), "its grant is stuck, and the channel or an admin had no alarm")
	}
}

func (c dossier) checkEnding() {
	const overdue = "no result was recorded in time"
	c.want(slices.Contains(c.plot.endings, c.state), "that is not how it should end")
	endings := slices.DeleteFunc(slices.Clone(c.entries), func(e audit.Entry) bool { return e.Event != drillEndings[c.state].event })
	if len(endings) == 2 && endings[0].Detail == overdue && endings[1].Detail != overdue {
		endings = endings[1:] // the late result was unknown too
	}
	c.want(len(endings) == 1, "the audit log does not have its ending once")
	exits := happened(c.journal, commandExited)
	switch c.state {
	case request.Succeeded, request.Failed:
		c.want(slices.Equal(exits, []string{strconv.Itoa(c.plot.status)}), "the command did not end so")
	case request.Unknown:
		c.want(len(c.actors(audit.Started)) == 1, "it is unknown, but was never to start")
	case request.Unverified, request.Pending, request.Scheduled, request.Running, request.Denied, request.Cancelled, request.Expired:
		c.want(len(c.actors(audit.Started)) == 0, "it started")
	}
}

func (c dossier) checkDecisions() {
	counted := c.actors(audit.Verified, audit.Approved)
	for i, who := range counted {
		c.want(slices.Contains(happened(c.journal, codeSent), who), "a code counted that "+who+" never sent")
		c.want(slices.Index(counted, who) == i, "the code of "+who+" counted twice")
	}
	accepted := happened(c.journal, codeAccepted)
	for i, who := range accepted {
		c.want(slices.Contains(counted, who), "the accepted code of "+who+" was lost")
		c.want(slices.Index(accepted, who) == i, "the code of "+who+" was accepted twice")
	}
	for _, who := range happened(c.journal, stopAccepted) {
		c.want(slices.Equal(c.actors(audit.Denied, audit.Cancelled), []string{who}), "the acknowledged stop by "+who+" was lost")
	}
}

func (c dossier) checkSlack() {
	words, cards := drillEndings[c.state].words, 0
	for _, m := range c.messages {
		if placeholder := strings.Contains(m.String(), "See /countersign status"); !placeholder || m.Edits > 0 {
			cards++
			c.want(strings.Contains(m.String(), words), "its card shows another state")
		}
	}
	if c.plot.locksOut {
		c.want(len(c.messages) == 0, "it reached the channel without a code")
		return
	}
	c.want(cards == 1, "it does not have exactly one card")
	told := slices.ContainsFunc(c.requester.Messages(c.requester.DM()), func(m slacksim.Message) bool {
		return m.VisibleTo == "" && strings.Contains(m.String(), c.id) && strings.Contains(m.String(), words)
	})
	c.want(told || c.state == request.Cancelled, "the requester was not told")
}

func (c dossier) checkLockout(others []audit.Entry) {
	const maxAttempts = 3
	c.want(len(c.actors(audit.WrongCode)) == maxAttempts, "another number of guesses was checked than is allowed")
	c.want(len(happened(c.journal, guessRefused)) < maxAttempts, "the guesser was offered more tries than are allowed")
	locks := slices.DeleteFunc(slices.Clone(others), func(e audit.Entry) bool { return e.Event != audit.Locked || e.Person != c.requester.id })
	c.want(len(locks) == 1, "the audit log does not have one lock")
}
