package demo

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/responder/terminal"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/verify"
)

func (t *tour) ask(p *persona, command string) error {
	ack, err := p.Command(t.ctx, approvals, command)
	if err != nil {
		return err
	}
	if ack.Message != nil {
		return fmt.Errorf("%s got no challenge, but: %s", p.Name, ack)
	}
	return t.answer(p)
}

func (t *tour) clickApprove(p *persona) error {
	card, err := p.WaitMessage(t.ctx, approvals, t.id, "Waiting for approval")
	if err == nil {
		_, err = p.Click(t.ctx, card, "Approve")
	}
	return err
}

var challengeText = regexp.MustCompile(`cs1\.[\w-]+`)

// challengeIn reads a challenge as a responder does: it fetches any texts, and checks them against their digests.
func (t *tour) challengeIn(text string) (challenge verify.Challenge, payload verify.Payload, err error) {
	if challenge, err = verify.ParseChallenge(challengeText.FindString(text)); err != nil {
		return challenge, payload, err
	}
	if payload, err = challenge.Payload(); err != nil || len(payload.Texts) == 0 {
		return challenge, payload, err
	}
	route, err := responder.AnswersURL(t.serverURL)
	if err == nil {
		t.texts, err = terminal.FetchTexts(t.ctx, route, challenge)
	}
	if err == nil {
		challenge, err = challenge.WithTexts(t.texts)
	}
	return challenge, payload, err
}

// codeOf is the person's responder, given the challenge in their modal.
func (t *tour) codeOf(p *persona) (code, request string, err error) {
	modal, err := p.WaitModal(t.ctx, "cs1.")
	if err != nil {
		return "", "", err
	}
	challenge, payload, err := t.challengeIn(modal.String())
	if err != nil {
		return "", "", err
	}
	answer, err := p.device().Answer(challenge, verify.PasswordAt(time.Now()))
	return answer.Reveal(), payload.Request, err
}

// approveByLink is the person's device, from their approval link to the server's yes. It returns what it sent.
func (t *tour) approveByLink(p *persona) (string, error) {
	call, err := p.WaitMessage(t.ctx, p.DM(), t.id, "[Review]")
	if err != nil {
		return "", err
	}
	var link string
	for _, block := range call.Blocks {
		for _, control := range block.Controls() {
			link += control.URL
		}
	}
	if link, err = t.openLink(t.ctx, link); err != nil {
		return "", err
	}
	challenge, _, err := t.challengeIn(link)
	if err != nil {
		return "", err
	}
	route, err := responder.AnswersURL(t.serverURL)
	if err != nil {
		return "", err
	}
	answer, err := p.device().Sign(challenge, verify.PasswordAt(time.Now()))
	if err == nil {
		_, err = terminal.Send(t.ctx, route, answer)
	}
	return answer.Reveal(), err
}

func (t *tour) answer(p *persona) (err error) {
	var code string
	if code, t.id, err = t.codeOf(p); err != nil {
		return err
	}
	ack, err := p.Submit(t.ctx, slacksim.Form{"Code": code})
	if err != nil {
		return err
	}
	if !strings.Contains(ack.String(), "Code accepted") {
		return fmt.Errorf("the right code of %s was refused: %s", p.Name, ack)
	}
	return p.CloseModals(t.ctx)
}

func (t *tour) guess(deed, code, want string) error {
	t.n.turn("Thief", deed)
	ack, err := t.persona(sam).Submit(t.ctx, slacksim.Form{"Code": code})
	if err != nil {
		return err
	}
	return t.hear(ack.String(), want)
}

// hear quotes the bot, if it said what it should.
func (t *tour) hear(said, want string) error {
	line := lineWith(said, want)
	if line == "" {
		return fmt.Errorf("the bot should have said %q, but said %q", want, said)
	}
	line, _, _ = strings.Cut(line, " Try again")
	t.n.bot(line)
	return nil
}

func lineWith(text, part string) string {
	for line := range strings.Lines(text) {
		if strings.Contains(line, part) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

func (t *tour) stillThere(id string) error {
	err := t.wantAccount(id, true)
	if err == nil {
		t.n.right("Refused. Account " + id + " is still there.")
	}
	return err
}

func (t *tour) wantAccount(id string, want bool) error {
	data, err := sample.Read(t.dir)
	switch {
	case err != nil || data.Has(id) == want:
		return err
	case want:
		return fmt.Errorf("account %s is missing from %s", id, sample.File)
	}
	return fmt.Errorf("account %s is still in %s", id, sample.File)
}
