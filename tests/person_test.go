package tests

import (
	"crypto/rand"
	"encoding/hex"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/responder/terminal"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/verify"
)

// A person has a Slack window and a device. Their methods fail the test on any
// error, so other goroutines use the embedded client.
type person struct {
	*slacksim.Client
	site *site
	id   slacksim.UserID
	key  verify.DeviceKey
}

func newKey() verify.DeviceKey {
	var seed [32]byte
	rand.Read(seed[:])
	return verify.NewDeviceKey(seed)
}

func (s *site) populate() {
	s.sim.SetChannel(slacksim.Channel{ID: approvals, Name: "approvals", Shared: true})
	s.sim.SetChannel(slacksim.Channel{ID: elsewhere, Name: "elsewhere"})
	s.sim.Join(approvals, slacksim.BotUserID)
	member := func(id slacksim.UserID) *person { return s.addPerson(slacksim.User{ID: id}) }
	s.admin, s.admin2, s.requester = member("U0ADMIN"), member("U0ADMIN2"), member("U0REQUESTER")
	s.super1, s.super2, s.bystander, s.newcomer = member("U0SUPER1"), member("U0SUPER2"), member("U0BYSTANDER"), member("U0NEWCOMER")
	s.guest = s.addPerson(slacksim.User{ID: "U0GUEST", Kind: slacksim.Guest})
	s.outsider = s.addPerson(slacksim.User{ID: "U0OUTSIDER", Kind: slacksim.Outsider})
	// The guest and the outsider are in the group and enrolled, so only their kind of account stops them.
	s.sim.SetGroup(supervisorsGroup, s.super1.id, s.super2.id, s.newcomer.id, s.guest.id, s.outsider.id)
	enrol := s.enrol
	if s.opt.program != "" {
		enrol = s.enrolByCommand
	}
	enrol(s.admin, s.admin2, s.requester, s.super1, s.super2, s.bystander, s.guest, s.outsider)
}

func (s *site) addPerson(user slacksim.User) *person {
	s.sim.SetUser(user)
	s.sim.Join(approvals, user.ID)
	if user.Kind != slacksim.Outsider {
		s.sim.Join(elsewhere, user.ID)
	}
	return &person{s.sim.Client(user.ID), s, user.ID, newKey()}
}

// withGate opens the site's database as a host command does.
func (s *site) withGate(fn func(*gate.Gate, *store.Store)) {
	s.t.Helper()
	cfg, err := config.Load(filepath.Join(s.dir, "countersign.yaml"))
	check(s.t, err)
	db, err := store.Open(s.ctx(), cfg.Database)
	check(s.t, err)
	defer db.Close()
	key, err := hex.DecodeString(s.masterKey)
	check(s.t, err)
	g, err := gate.Open(s.ctx(), gate.Options{Config: cfg, Store: db, MasterKey: secret.New([32]byte(key))})
	check(s.t, err)
	fn(g, db)
}

// enrol does what 'admin enroll' does, without a process for each person.
func (s *site) enrol(people ...*person) {
	s.t.Helper()
	s.withGate(func(g *gate.Gate, _ *store.Store) {
		for _, p := range people {
			check(s.t, g.Host("test").Enroll(s.ctx(), p.id, p.key.Public().String()))
		}
	})
}

func (p *person) fingerprint() string { return string(p.key.Public().Fingerprint()) }

// window returns the same person in another Slack window.
func (p *person) window() *person { return &person{p.site.sim.Client(p.id), p.site, p.id, p.key} }

func (p *person) must(ack slacksim.Ack, err error) slacksim.Ack {
	p.site.t.Helper()
	check(p.site.t, err)
	return ack
}

func (p *person) closeModals() {
	p.site.t.Helper()
	if _, open := p.Modal(); open {
		check(p.site.t, p.CloseModals(p.site.ctx()))
	}
}

// slash types a command in the bot's channel.
func (p *person) slash(text string) slacksim.Ack {
	p.site.t.Helper()
	p.closeModals()
	return p.must(p.Command(p.site.ctx(), approvals, text))
}

// click presses a button on a message or the Home tab.
func (p *person) click(on slacksim.Surface, button string) slacksim.Ack {
	p.site.t.Helper()
	p.closeModals()
	return p.must(p.Click(p.site.ctx(), on, button))
}

// clickStale presses a button that the message has since lost, as a client that is behind could.
func (p *person) clickStale(on slacksim.Message, button string) {
	p.site.t.Helper()
	p.closeModals()
	p.must(p.ClickStale(p.site.ctx(), on, button))
}

func (p *person) submit(form slacksim.Form) slacksim.Ack {
	p.site.t.Helper()
	return p.must(p.Submit(p.site.ctx(), form))
}

func (p *person) modal(texts ...string) slacksim.View {
	p.site.t.Helper()
	view, err := p.WaitModal(p.site.ctx(), texts...)
	check(p.site.t, err)
	return view
}

// sees waits for a message, ephemeral or not, in the bot's channel.
func (p *person) sees(texts ...string) slacksim.Message {
	p.site.t.Helper()
	message, err := p.WaitMessage(p.site.ctx(), approvals, texts...)
	check(p.site.t, err)
	return message
}

// hears waits for a direct message.
func (p *person) hears(texts ...string) slacksim.Message {
	p.site.t.Helper()
	message, err := p.WaitMessage(p.site.ctx(), p.DM(), texts...)
	check(p.site.t, err)
	return message
}

var (
	challengeText = regexp.MustCompile(`cs1\.[\w-]+`)
	publicKeyText = regexp.MustCompile(`csk1\.[\w-]+`)
)

// challengeIn reads the challenge off a modal, as a person would copy it.
func challengeIn(view slacksim.View) (verify.Challenge, verify.Payload, error) {
	challenge, err := verify.ParseChallenge(challengeText.FindString(view.String()))
	if err != nil {
		return challenge, verify.Payload{}, err
	}
	payload, err := challenge.Payload()
	return challenge, payload, err
}

// textsOf fetches a challenge's long texts, as a responder does.
func (s *site) textsOf(challenge verify.Challenge) (verify.Texts, error) {
	route, err := responder.AnswersURL(s.running()[0].url)
	if err != nil {
		return nil, err
	}
	return terminal.FetchTexts(s.ctx(), route, challenge)
}

// withTexts makes a challenge ready to be answered.
func (s *site) withTexts(challenge verify.Challenge) (verify.Challenge, error) {
	if payload, err := challenge.Payload(); err != nil || len(payload.Texts) == 0 {
		return challenge, err
	}
	texts, err := s.textsOf(challenge)
	if err != nil {
		return challenge, err
	}
	return challenge.WithTexts(texts)
}

func todaysPassword() string { return verify.PasswordAt(time.Now()).Reveal() }

// codeFor is what a responder with this key and today's password gives.
func codeFor(key verify.DeviceKey, challenge verify.Challenge) (string, error) {
	code, err := key.Answer(challenge, verify.PasswordAt(time.Now()))
	return code.Reveal(), err
}

// challenge waits for the challenge modal, and returns the right code for it.
func (p *person) challenge() (code string, payload verify.Payload) {
	p.site.t.Helper()
	challenge, payload, err := challengeIn(p.modal("countersign respond cs1."))
	check(p.site.t, err)
	challenge, err = p.site.withTexts(challenge)
	check(p.site.t, err)
	code, err = codeFor(p.key, challenge)
	check(p.site.t, err)
	return code, payload
}

// answer gives the right code, and returns the request's id.
func (p *person) answer() (id string) {
	p.site.t.Helper()
	code, payload := p.challenge()
	wantText(p.site.t, p.submit(slacksim.Form{"Code": code}), saysCodeAccepted)
	p.closeModals()
	return payload.Request
}

// answerWithKeyFile gets the code from 'countersign respond' and the site's device.key, and returns the request's id.
func (p *person) answerWithKeyFile() (id string) {
	p.site.t.Helper()
	challenge, payload, err := challengeIn(p.modal("cs1."))
	check(p.site.t, err)
	var complaints strings.Builder
	cmd := p.site.command("respond", "--key", "device.key", "--password-stdin", challenge.String())
	cmd.Stdin, cmd.Stderr = strings.NewReader(todaysPassword()+"\n"), &complaints
	code, err := cmd.Output()
	if err != nil {
		p.site.t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	p.typeCode(strings.TrimSpace(string(code)), saysCodeAccepted)
	return payload.Request
}

// ask types a whole command and answers its challenge.
func (p *person) ask(text string) (id string) {
	p.site.t.Helper()
	if ack := p.slash(text); ack.Message != nil {
		p.site.t.Fatalf("no challenge, but: %s", ack)
	}
	return p.answer()
}

func (p *person) approve(id string) {
	p.site.t.Helper()
	p.click(p.sees(id, saysWaitingForApproval), "Approve")
	p.answer()
}

// previewOnDevice presses Approve, and returns the preview that the person's device then fetches.
func (p *person) previewOnDevice(id string) printed {
	p.site.t.Helper()
	p.click(p.sees(id, saysWaitingForApproval, "[Approve]"), "Approve")
	challenge, _, err := challengeIn(p.modal("cs1."))
	check(p.site.t, err)
	texts, err := p.site.textsOf(challenge)
	check(p.site.t, err)
	return printed(texts[verify.PreviewText].Text)
}
