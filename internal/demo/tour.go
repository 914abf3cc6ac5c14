package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/verify"
)

// Tour narrates a deletion, three attempts to cheat and a SQL fix. It stops with
// an error at the first outcome that is not what the story says.
func Tour(ctx context.Context, opt Options, n Narrator) error {
	return with(ctx, opt, "", func(d *Demo) error {
		ctx, cancel := context.WithTimeout(d.life, 3*waitTimeout)
		defer cancel()
		t := &tour{Demo: d, n: n, ctx: ctx}
		n.title("Countersign, on a simulated Slack")
		n.say("The server, its database and its commands are real. The people and the")
		n.say("accounts are samples, in a temporary folder that is removed at the end.")
		for i, scene := range scenes {
			n.scene(ctx, i+1, scene.title)
			if err := scene.play(t); err != nil {
				n.wrong("That is not how it should go.")
				return fmt.Errorf("the tour stopped at %q: %w", scene.title, err)
			}
		}
		n.title("Every outcome was as it should be. To try it yourself: countersign demo")
		return nil
	})
}

var scenes = []struct {
	title string
	play  func(*tour) error
}{
	{"Rhea asks to delete an account", (*tour).request},
	{"She tries to approve it herself", (*tour).selfApproval},
	{"Sam, a supervisor, approves", (*tour).approval},
	{"A thief with Sam's Slack account replays his answer", (*tour).replay},
	{"The thief guesses", (*tour).lockout},
	{"Rhea fixes data with SQL, and Sofia approves every line", (*tour).fix},
	{"The audit log has all of it", (*tour).audit},
}

const firstAccount, secondAccount = "4521", "4522"

type tour struct {
	*Demo
	n   Narrator
	ctx context.Context

	id         string // of the request in hand
	usedAnswer string
	texts      verify.Texts // the last that a device fetched
}

func (t *tour) request() error {
	if err := t.wantAccount(firstAccount, true); err != nil {
		return err
	}
	command := `account_deletion account_id=` + firstAccount + ` reason="erasure ticket 88"`
	t.n.turn("Rhea", "/countersign "+command)
	if err := t.ask(t.persona(rhea), command); err != nil {
		return err
	}
	t.n.turn("Rhea", "answers the challenge on her device, whose key Slack never sees.")
	card, err := t.persona(ben).WaitMessage(t.ctx, approvals, t.id, "Waiting for approval")
	if err != nil {
		return err
	}
	t.n.bot(lineWith(card.String(), "open invoice"))
	t.n.bot(strings.SplitAfter(lineWith(card.String(), "Waiting for approval"), ".")[0])
	t.n.right("Her code was accepted, and nothing has run.")
	return nil
}

func (t *tour) selfApproval() error {
	p := t.persona(rhea)
	t.n.turn("Rhea", "clicks Approve.")
	if err := t.clickApprove(p); err != nil {
		return err
	}
	var refusals []slacksim.Message
	err := t.sim.Wait(t.ctx, func() bool {
		_, challenged := p.Modal()
		refusals = p.Ephemerals(approvals)
		return challenged || len(refusals) > 0
	})
	if err != nil {
		return err
	}
	if len(refusals) == 0 {
		return fmt.Errorf("%s was offered a challenge", p.Name)
	}
	if err := t.hear(refusals[0].String(), "cannot approve your own"); err != nil {
		return err
	}
	return t.stillThere(firstAccount)
}

func (t *tour) approval() (err error) {
	t.n.turn("Sam", "taps Review in his direct message, and his device shows the request.")
	if t.usedAnswer, err = t.approveByLink(t.persona(sam)); err != nil {
		return err
	}
	t.n.turn("Sam", "gives today's password and taps Approve. The device sends its answer.")
	requester := t.persona(rhea)
	outcome, err := requester.WaitMessage(t.ctx, requester.DM(), t.id)
	if err != nil {
		return err
	}
	if err := t.hear(outcome.String(), "deleted account"); err != nil {
		return err
	}
	if err := t.wantAccount(firstAccount, false); err != nil {
		return err
	}
	t.n.right("A real command ran: account " + firstAccount + " is gone from " + sample.File + ".")
	return nil
}

func (t *tour) replay() error {
	t.n.turn("Ada", "asks to delete account "+secondAccount+", and gives her code.")
	if err := t.ask(t.persona(ada), "account_deletion account_id="+secondAccount+` reason="closed by the customer"`); err != nil {
		return err
	}
	if err := t.clickApprove(t.persona(sam)); err != nil {
		return err
	}
	if _, _, err := t.codeOf(t.persona(sam)); err != nil {
		return err
	}
	if err := t.guess("clicks Approve, and pastes the answer that Sam just sent.", t.usedAnswer, "Wrong code"); err != nil {
		return err
	}
	return t.stillThere(secondAccount)
}

func (t *tour) lockout() error {
	p := t.persona(sam)
	modal, _ := p.Modal()
	right, _, err := t.codeOf(p)
	if err != nil {
		return err
	}
	forged, _, err := t.codeOf(&persona{Client: p.Client, seed: randomKey()})
	if err != nil {
		return err
	}
	if err := t.guess("works out a code from today's password and another key.", forged, "Wrong code"); err != nil {
		return err
	}
	if err := t.guess("tries 12345678.", "12345678", "locked out"); err != nil {
		return err
	}
	t.n.turn("Sam", "finds that even the right code is refused for now.")
	ack, err := p.SubmitStale(t.ctx, modal, slacksim.Form{"Code": right})
	if err != nil {
		return err
	}
	if err := t.hear(ack.String(), "locked out"); err != nil {
		return err
	}
	return t.stillThere(secondAccount)
}

const tourFix = `update accounts set daily_limit = 25000
where id in (4523, 4524);`

func (t *tour) fix() error {
	p := t.persona(rhea)
	t.n.turn("Rhea", "pastes the SQL into the form of sql_fix, and gives her code.")
	if _, err := p.Command(t.ctx, approvals, "sql_fix"); err != nil {
		return err
	}
	if _, err := p.WaitModal(t.ctx, "SQL"); err != nil {
		return err
	}
	if _, err := p.Submit(t.ctx, slacksim.Form{"SQL": tourFix, "Reason": "limits lost in an import"}); err != nil {
		return err
	}
	if err := t.answer(p); err != nil {
		return err
	}
	if _, err := t.approveByLink(t.persona(sofia)); err != nil {
		return err
	}
	t.n.turn("Sofia", "approves on her device, which checks and shows the SQL and its preview:")
	for _, name := range []string{"sql", verify.PreviewText} {
		for i, line := range strings.Split(t.texts[name].Text, "\n") {
			t.n.turn("", fmt.Sprintf("%d | %s", i+1, line))
		}
	}
	outcome, err := p.WaitMessage(t.ctx, p.DM(), t.id)
	if err != nil {
		return err
	}
	if err := t.hear(outcome.String(), "changed 2 rows"); err != nil {
		return err
	}
	data, err := sample.Read(t.dir)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(data.Accounts, func(a sample.Account) bool { return a.ID == "4523" && a.Limit == 25000 }) {
		return fmt.Errorf("account 4523 does not have its new limit in %s", sample.File)
	}
	t.n.right("That SQL ran: account 4523 has its new limit in " + sample.File + ".")
	return nil
}

func (t *tour) audit() error {
	signer, err := audit.NewSigner(t.masterKey)
	if err != nil {
		return err
	}
	err = t.db.View(t.ctx, func(r gate.Reader) error {
		_, err := audit.Verify(r, audit.Options{Key: signer.PublicKey()})
		return err
	})
	if err != nil {
		return err
	}
	entries, err := t.auditLog(t.ctx)
	if err != nil {
		return err
	}
	seen := map[audit.Event]int{}
	for _, e := range entries {
		seen[e.Event]++
	}
	if seen[audit.Started] != 2 || seen[audit.WrongCode] != 3 || seen[audit.Locked] != 1 {
		return fmt.Errorf("the log should hold two runs, three wrong codes and one lock, but holds %v", seen)
	}
	t.n.right(fmt.Sprintf("It verifies. Its %d entries hold two runs, three wrong codes and one lock.", len(entries)))
	return nil
}
