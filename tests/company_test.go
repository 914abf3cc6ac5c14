package tests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

const (
	headcount, teamCount, teamSize = 5000, 30, 10
	companyOperations              = 300
)

// A company has 5,000 members, 300 enrolled approvers in 30 user groups, 300 operations,
// and Slack's real limits. Team n asks for opN, and the next team approves it.
type company struct {
	*site
	teams [teamCount][]*person
}

func newCompany(t testing.TB, opt siteOptions) *company {
	var groups, all []string
	for n := range teamCount {
		groups, all = append(groups, fmt.Sprintf("  team%d: [S0TEAM%02[1]d]\n", n)), append(all, fmt.Sprintf("S0TEAM%02d", n))
	}
	opt.edit = strings.NewReplacer("groups:\n", "groups:\n  lone: [U0SUPER2]\n  everybody: ["+strings.Join(all, ", ")+"]\n"+strings.Join(groups, "")).Replace
	const operation = "  %s: {title: Test %[1]s, requesters: %s, approvers: %s, approvals: 1, run: {command: [./record, %[1]s]}}\n"
	opt.operations += fmt.Sprintf(operation, "broad", "ops", "everybody") + fmt.Sprintf(operation, "narrow", "ops", "lone")
	for n := range companyOperations {
		opt.operations += fmt.Sprintf(operation, fmt.Sprint("op", n), fmt.Sprint("team", n%teamCount), fmt.Sprint("team", (n+1)%teamCount))
	}
	c := &company{site: quietSite(t, opt, 0)}
	var approvers []*person
	for n := range headcount {
		user := slacksim.User{ID: slacksim.UserID(fmt.Sprintf("U0MEMBER%04d", n))}
		if n%16 == 0 && len(approvers) < teamCount*teamSize { // so that they are on every page of Slack's list
			approvers = append(approvers, c.addPerson(user))
		} else {
			c.sim.SetUser(user)
		}
	}
	for n := range teamCount {
		c.teams[n] = approvers[n*teamSize:][:teamSize]
		var ids []slacksim.UserID
		for _, p := range c.teams[n] {
			ids = append(ids, p.id)
		}
		c.sim.SetGroup(slacksim.GroupID(all[n]), ids...)
	}
	c.enrol(approvers...)
	c.dropQueued()
	return c
}

// coldStart starts a server that knows nobody, not even from the database.
func (c *company) coldStart() {
	c.stopAll()
	c.inStore(func(tx gate.Tx) error { return tx.SaveDirectory(nil) })
	c.start("--log-level=info")
}

// askInTeams has so many teams ask for an operation each, and returns the cards.
func (c *company) askInTeams(teams int) (cards []slacksim.Message) {
	var ids []string
	for n := range teams {
		ids = append(ids, c.teams[n][0].ask(fmt.Sprintf("op%d reason=sample", n)))
	}
	for _, id := range ids {
		cards = append(cards, c.bystander.sees(id, "[Approve]"))
	}
	return cards
}

// approveAtOnce approves each card while as many other people open Home, and waits
// until every command has started. It fails if anybody is refused.
func (c *company) approveAtOnce(cards []slacksim.Message) {
	people, ctx := errgroup.WithContext(c.ctx())
	for n, card := range cards {
		approver, viewer := c.teams[n+1][1], c.teams[teamCount-1-n%2][n/2] // for whom nothing waits
		people.Go(func() error {
			_, openErr := viewer.OpenHome(ctx)
			_, err := viewer.WaitHome(ctx, saysNothingWaits)
			return cmp.Or(openErr, err)
		})
		people.Go(func() error {
			_, clickErr := approver.Click(ctx, card, "Approve")
			view, viewErr := approver.WaitModal(ctx, "cs1.")
			challenge, _, err := challengeIn(view)
			if err := cmp.Or(clickErr, viewErr, err); err != nil {
				return err
			}
			code, codeErr := codeFor(approver.key, challenge)
			ack, err := approver.Submit(ctx, slacksim.Form{"Code": code})
			if err = cmp.Or(codeErr, err); err == nil && !strings.Contains(ack.String(), saysCodeAccepted) {
				err = fmt.Errorf("%s was refused: %s", approver.id, ack)
			}
			return err
		})
	}
	check(c.t, people.Wait())
	c.eventually("every start", func() bool { return len(c.runs()) == len(cards) })
}

// callEverybody makes a request for all 300 approvers, and waits for the first call.
func (c *company) callEverybody() {
	id := c.requester.ask("broad reason=sample")
	c.eventually("the first call", func() bool { return c.called(id) > 0 })
}

// called counts the approvers whose direct messages hold a text.
func (c *company) called(text string) (count int) {
	for _, p := range slices.Concat(c.teams[:]...) {
		if slices.ContainsFunc(p.Messages(p.DM()), func(m slacksim.Message) bool { return strings.Contains(m.String(), text) }) {
			count++
		}
	}
	return count
}

func TestABigCompanyApprovesAtOnceWithinSlacksLimits(t *testing.T) {
	t.Parallel()
	c := newCompany(t, siteOptions{})
	c.start()
	cards := c.askInTeams(20)
	c.allSent()
	c.coldStart()
	c.approveAtOnce(cards)
	if limited, held := c.rateLimited(), len(c.logged(audit.Held)); limited > 0 || held > 0 {
		t.Errorf("Slack limited %d calls, and %d starts were held", limited, held)
	}
}

func TestHostCommandsLearnABigCompanyInBulk(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{"admin people": `U0MEMBER4784 "u0member4784"`, "doctor": "U0MEMBER4784 (u0member4784)"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			c := newCompany(t, siteOptions{})
			wantText(t, printed(c.cli(strings.Fields(command)...)), want)
			calls := func(method string) int { return len(c.sim.Calls(method)) }
			if calls("users.info") > 50 || calls("users.list") > 6 || calls("usergroups.list") > 1 || c.rateLimited() > 0 {
				t.Errorf("%d look-ups, %d pages and %d lists of groups, of which Slack limited %d",
					calls("users.info"), calls("users.list"), calls("usergroups.list"), c.rateLimited())
			}
		})
	}
}

// The simulator objects to any post before the workspace's Retry-After has passed.
func TestAFreezeNoticeOvertakesCallsAtTheWorkspacesLimit(t *testing.T) {
	t.Parallel()
	c := newCompany(t, siteOptions{sim: slacksim.Options{PostBurst: 5}})
	c.start()
	c.callEverybody()
	c.eventually("Slack's limit", func() bool { return c.rateLimited() > 0 })
	time.Sleep(600 * time.Millisecond) // the simulator excuses a post that may have been on its way
	c.admin.slash("freeze")
	c.bystander.sees("was frozen")
	called := c.called("Test broad")
	c.eventually("the calls to go on", func() bool { return c.called("Test broad") > called })
}

func TestWhatSlackSaidOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{}, 0)
	s.start()
	card := s.bystander.sees(s.requester.ask(aDeletion), "[Deny]")
	stored := s.storedDirectory()
	s.stopAll()
	s.failLookups(slacksim.Lost, 10_000)
	s.start()
	s.super1.pressRefused(card, "Approve", "could not confirm")
	s.super2.click(card, "Deny")
	s.super2.modal("Note")
	wantText(t, s.super2.submit(slacksim.Form{}), "You denied") // and not merely objected
	if lists := len(s.sim.Calls("users.list")); lists != 1 {
		t.Errorf("two servers listed the workspace %d times", lists)
	}

	stored[len(stored)/2] ^= 1
	s.stopAll()
	s.inStore(func(tx gate.Tx) error { return tx.SaveDirectory(stored) })
	s.start()
	s.eventually("an altered copy to be passed over", func() bool { return len(s.sim.Calls("users.list")) > 1 })
}

// storedDirectory waits until a server has stored what Slack said, and returns it as stored.
func (s *site) storedDirectory() (stored []byte) {
	s.eventually("the answers to be stored", func() bool {
		time.Sleep(50 * time.Millisecond)
		s.inStore(func(tx gate.Tx) (err error) {
			stored, err = tx.Directory()
			return err
		})
		return len(stored) > 0
	})
	return stored
}

// failLookups makes every way of asking Slack about people fail.
func (s *site) failLookups(fault slacksim.Fault, times int) {
	for _, method := range []string{"users.info", "users.list", "usergroups.list"} {
		s.sim.Fail(method, fault, times)
	}
}
