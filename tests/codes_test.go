package tests

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/big"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/verify"
)

const twoApprovalsOperation = `
  wipe:
    title: Wipe a disk
    requesters: ops
    approvers: supervisors
    approvals: 2
    run:
      command: [./record, wipe]
`

// wrongAnswers returns codes that each differ from the right one in one input.
func wrongAnswers(p *person, role verify.Role) map[string]string {
	t := p.site.t
	challenge, payload, err := challengeIn(p.modal("countersign respond cs1."))
	check(t, err)
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(challenge.String(), "cs1."))
	check(t, err)
	answer := func(key verify.DeviceKey, from, to string) string {
		altered, err := verify.ParseChallenge("cs1." + base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(raw), from, to, 1))))
		check(t, err)
		code, err := codeFor(key, altered)
		check(t, err)
		return code
	}
	tomorrow, err := p.key.Answer(challenge, verify.PasswordAt(time.Now().Add(26*time.Hour)))
	check(t, err)
	mac := hmac.New(sha256.New, []byte(todaysPassword()))
	mac.Write(raw)
	return map[string]string{
		"another request":         answer(p.key, payload.Request, "r-22222222"),
		"another user":            answer(p.key, `"user":"`+payload.User, `"user":"U0ADMIN2`),
		"another role":            answer(p.key, `"role":"`+string(payload.Role), `"role":"`+string(role)),
		"another parameter value": answer(p.key, `"4521"`, `"4522"`),
		"another person's device": answer(p.site.admin2.key, "", ""),
		"a key never enrolled":    answer(newKey(), "", ""),
		"a later day's password":  tomorrow.Reveal(),
		"the password and no key": fmt.Sprintf("%08d", new(big.Int).SetBytes(mac.Sum(nil)[:8]).Uint64()%100_000_000),
	}
}

func TestACodeAnswersOneChallengeOnce(t *testing.T) {
	opt := siteOptions{operations: twoApprovalsOperation, edit: withSettings("verification: {max_attempts: 20}")}
	onBothTransports(t, opt.lenient(), func(t *testing.T, s *site) {
		wantAllWrong := func(p *person, codes map[string]string) {
			for what, code := range codes {
				if ack := p.submit(slacksim.Form{"Code": code}); !strings.Contains(ack.String(), "Wrong code") {
					t.Fatalf("the code for %s got: %s", what, ack)
				}
			}
		}
		s.requester.slash(deletionOf("4521"))
		wantAllWrong(s.requester, wrongAnswers(s.requester, verify.RoleApprove))
		first, _ := s.requester.challenge()
		id := s.requester.answer()

		s.requester.slash(deletionOf("4521")) // the same in all but its id
		s.requester.challenge()
		s.requester.typeCode(first, "Wrong code")

		card := s.super1.sees(id, saysWaitingForApproval)
		s.super2.click(card, "Approve")
		s.super1.click(card, "Approve")
		codes := wrongAnswers(s.super1, verify.RoleRequest)
		codes["the other approver"], _ = s.super2.challenge()
		codes["the requester"] = first
		wantAllWrong(s.super1, codes)
		wantText(t, s.requester.slash("status "+id), "0 of 1")

		// A second time, by the requester and by an approver.
		s.requester.slash("wipe reason=retired")
		for _, p := range []*person{s.requester, s.super1} {
			code, payload := p.challenge()
			spent := p.modal()
			p.typeCode(code, saysCodeAccepted)
			wantAbsent(t, p.must(p.SubmitStale(s.ctx(), spent, slacksim.Form{"Code": code})), saysCodeAccepted)
			if id = payload.Request; p == s.requester {
				s.super1.click(s.super1.sees(id, "0 of 2"), "Approve")
			}
		}
		wantText(t, s.requester.slash("status "+id), "1 of 2")

		// After expiry.
		s.configure(withSettings("verification: {challenge_ttl: 1s}"))
		s.restart()
		s.admin.slash(deletionOf("7"))
		code, payload := s.admin.challenge()
		time.Sleep(time.Until(time.Unix(payload.Expires, 0)))
		s.admin.typeCode(code, "That challenge has expired", "countersign respond cs1.")
		wantText(t, s.admin.slash("status "+payload.Request), "Waiting for the requester's code")
		s.wantRuns()
	})
}

func TestAStolenSlackAccountGetsNowhere(t *testing.T) {
	onBothTransports(t, siteOptions{operations: labelOperation}.lenient(), func(t *testing.T, s *site) {
		thief := s.admin.window() // the account of an admin, who approves enrolments
		run := func(texts ...string) {
			thief.key = newKey()
			thief.slash("label text=x reason=urgent")
			code, _ := thief.challenge()
			thief.typeCode(code, texts...)
		}
		run("2 tries left")

		thief.slash("enroll " + thief.key.Public().String())
		id := thief.answer() // anybody can answer for a key of their own making
		thief.click(thief.sees(id, saysWaitingForApproval), "Approve")
		code, _ := thief.challenge()
		thief.typeCode(code, "1 try left")
		wantText(t, thief.slash("unlock @u0admin"), "Another admin must")
		run("locked")

		if record := thief.record(); len(record.Devices) != 1 || record.Devices[0].Fingerprint != s.admin.key.Public().Fingerprint() || record.Attempts.Wrong != 3 {
			t.Errorf("the account has the devices %v and %d wrong codes, want its own one and 3", record.Devices, record.Attempts.Wrong)
		}
		wantText(t, thief.slash("enroll "+newKey().Public().String()), "locked")
		s.wantRuns()
	})
}

func TestLockout(t *testing.T) {
	onBothTransports(t, siteOptions{}.lenient(), func(t *testing.T, s *site) {
		p := s.requester
		waiting := s.admin.ask(deletionOf("1"))
		card := s.super1.sees(waiting, saysWaitingForApproval)

		p.slash(deletionOf("2"))
		right, _ := p.challenge()
		view := p.modal()
		var guesses sync.WaitGroup
		for range 100 {
			guesses.Go(func() {
				if _, err := p.window().SubmitStale(t.Context(), view, slacksim.Form{"Code": otherCode(right)}); err != nil {
					t.Error(err)
				}
			})
		}
		guesses.Wait()
		if checked := len(s.logged(audit.WrongCode)); checked != 3 || p.record().Attempts.Wrong != 3 {
			t.Fatalf("%d of 100 guesses were checked and %d charged, want 3", checked, p.record().Attempts.Wrong)
		}
		p.hears("locked out", "until")
		s.bystander.sees("@u0requester was locked out")

		s.restart()
		until := p.record().Attempts.LockedUntil.Add(time.Second - 1).UTC().Format(time.DateTime)
		wantText(t, p.must(p.SubmitStale(s.ctx(), view, slacksim.Form{"Code": right})), "locked", until)
		wantText(t, p.slash("account_deletion"), "locked", until)
		wantText(t, p.slash("status"), "Locked out", until)

		s.super1.click(card, "Approve") // posted before the restart
		s.super1.answer()
		s.bystander.sees(waiting, "Succeeded")

		wantText(t, s.super1.slash("unlock @u0requester"), "Only members of admins")
		s.admin.ask("unlock @u0requester")
		p.hears(saysWasUnlocked, "@u0admin")
		wantText(t, p.must(p.SubmitStale(s.ctx(), view, slacksim.Form{"Code": right})), "expired or been replaced")
		p.slash(deletionOf("2"))
		right, _ = p.challenge()
		p.typeCode(otherCode(right), "2 tries left")
		p.typeCode(right[:4]+" - "+right[4:], saysCodeAccepted)
		s.wantRuns("delete 1")
	})
}
