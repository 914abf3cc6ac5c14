package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestEnrolmentVouchedByAnAdmin(t *testing.T) {
	onBothTransports(t, siteOptions{}.lenient(), func(t *testing.T, s *site) {
		p := s.newcomer
		key, fingerprint := p.key.Public().String(), p.fingerprint()
		wantText(t, p.slash("devices"), saysNoDevice)
		// A reason would be a way to put the fingerprint on the card.
		wantText(t, p.slash("enroll "+key+" "+fingerprint), saysNotAParameter)
		wantText(t, p.slash("enroll "+key+" reason="+fingerprint), saysNotAParameter)
		p.slash("enroll")
		wantAbsent(t, p.modal("Enrol a device", "countersign key new"), "Reason")
		wantText(t, p.submit(slacksim.Form{"key": s.admin.key.Public().String()}), "belongs to somebody else")
		wantText(t, p.submit(slacksim.Form{"key": key}), fingerprint)
		id := p.answer()

		card := s.admin.sees(id, saysWaitingForApproval)
		p.pressRefused(card, "Approve", "give an admin the fingerprint")
		s.super1.pressRefused(card, "Approve", "Only members of admins")
		review, status := s.admin.hears(id, saysApprovalWanted), s.admin.slash("status "+id)
		s.admin.click(review, "Details")
		details := s.admin.modal(id)
		s.admin.click(card, "Approve")
		vouch := s.admin.modal("outside Slack")
		mismatch := s.admin.submit(slacksim.Form{"Fingerprint": string(newKey().Public().Fingerprint())})
		wantText(t, mismatch, "not this key's fingerprint")
		for _, seen := range []interface{ String() string }{card, review, status, details, vouch, mismatch} {
			wantAbsent(t, seen, fingerprint[:9], key, "cs1.")
		}

		s.admin.submit(slacksim.Form{"Fingerprint": strings.ToUpper(fingerprint)})
		if _, payload := s.admin.challenge(); payload.Params["fingerprint"] != fingerprint || payload.Params["person"] != string(p.id) {
			t.Fatalf("the admin vouches for %v", payload.Params)
		}
		s.admin.answer()
		p.hears(fingerprint, saysWasEnrolled, "spare")
		s.bystander.sees(fingerprint, "was enrolled for @u0newcomer")

		id = s.requester.ask(deletionOf("1"))
		p.approve(id)
		s.requester.hears(id, "Succeeded")
	})
}

func TestASpareDeviceAndRevocation(t *testing.T) {
	onBothTransports(t, siteOptions{}.lenient(), func(t *testing.T, s *site) {
		old, spare := s.requester, s.requester.window()
		spare.key = newKey()
		oldPrint, sparePrint := old.fingerprint(), spare.fingerprint()

		spare.slash("enroll " + spare.key.Public().String())
		code, _ := spare.challenge()
		accepted := spare.typeCode(code, saysCodeAccepted)
		spare.must(spare.Click(s.ctx(), *accepted.View, "Vouch with another device"))
		challenge, _, err := challengeIn(spare.modal("Approve this request", sparePrint))
		check(t, err)
		code, err = codeFor(old.key, challenge)
		check(t, err)
		spare.typeCode(code, saysCodeAccepted)
		old.hears(sparePrint, saysWasEnrolled)

		byOld, bySpare := old.ask(deletionOf("1")), spare.ask(deletionOf("2"))
		wantText(t, s.super1.slash("devices @u0requester"), "Only members of admins")
		wantText(t, s.admin.slash("devices @u0requester"), oldPrint, sparePrint)
		old.click(*old.slash("devices").Message, "Revoke "+oldPrint[:9])
		s.bystander.sees(oldPrint, saysWasRevoked)
		s.bystander.sees(byOld, "Cancelled", "revoked")
		wantAbsent(t, old.slash("devices"), oldPrint)
		wantText(t, old.slash("status "+bySpare), saysWaitingForApproval)

		old.slash(deletionOf("3"))
		code, _ = old.challenge()
		old.typeCode(code, "Wrong code")

		s.admin.ask("revoke @u0requester " + sparePrint + " lost on a train")
		s.bystander.sees(sparePrint, saysWasRevoked, "lost on a train")
		s.bystander.sees(bySpare, "Cancelled")
		wantText(t, spare.slash(deletionOf("4")), "device")
		s.wantRuns()
	})
}

// The codes here come from the product's own commands, as in the manual.
func TestFromInitToARehearsalWithTheRealCommands(t *testing.T) {
	t.Parallel()
	for _, mode := range []config.SlackMode{config.SocketMode, config.HTTPMode} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, siteOptions{mode: mode}.lenient())
			s.dir = t.TempDir() // nothing that newSite prepared
			s.cli("init")
			read := func(name string) string {
				data, err := os.ReadFile(filepath.Join(s.dir, name))
				check(t, err)
				return string(data)
			}
			s.masterKey = strings.TrimSpace(read("master.key"))
			s.write("countersign.yaml", strings.NewReplacer(
				"127.0.0.1:8080", "127.0.0.1:0", "mode: socket", "api_url: "+s.sim.APIURL()+"\n  mode: "+string(mode), "CREPLACEME", string(approvals),
				"UREPLACEME1", string(s.super1.id), "UREPLACEME2", string(s.super2.id), "UREPLACEME3", string(s.requester.id),
			).Replace(read("countersign.yaml")))
			s.start()

			run := func(cmd *exec.Cmd, input string) string {
				var complaints strings.Builder
				cmd.Env = append(cmd.Env, "COUNTERSIGN_KEY_PASSPHRASE=some sample words")
				cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
				out, err := cmd.Output()
				if err != nil {
					t.Fatalf("%v: %v\n%s", cmd.Args, err, &complaints)
				}
				return string(out)
			}
			for p, flags := range map[*person][]string{s.super2: nil, s.super1: {"--no-passphrase"}} {
				made := run(s.command(slices.Concat([]string{"key", "new", "--key", string(p.id)}, flags)...), "")
				s.cli("admin", "enroll", string(p.id), publicKeyText.FindString(made))
			}
			respond := func(p *person) {
				challenge := challengeText.FindString(p.modal("countersign respond cs1.").String())
				cmd := s.command("respond", "--key", string(p.id), "--password-stdin", challenge)
				p.typeCode(strings.TrimSpace(run(cmd, todaysPassword()+"\n")), saysCodeAccepted)
			}

			s.super2.slash(`rehearsal reason="first try"`)
			wantAbsent(t, s.super2.modal("Run this on your device"), "Open the responder")
			respond(s.super2)
			s.super1.click(s.super1.sees("first try", saysWaitingForApproval), "Approve")
			respond(s.super1)
			s.super2.hears("Succeeded", "nothing was changed")
		})
	}
}

func TestAnOpenEnrolmentSaysHowToGetPastIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{}.lenient())
	s.start()
	p, other := s.newcomer, "enroll "+newKey().Public().String()
	p.slash("enroll " + p.key.Public().String())
	id := p.answer()
	wantText(t, p.slash(other), "/countersign status "+id, "choose Cancel")
	p.click(*p.slash("status " + id).Message, "Cancel")
	p.slash(other)
	p.modal("Answer with the new key")
}
