package tests

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// supervised defines an operation that ops ask for and one supervisor approves.
func supervised(name, settings string) string {
	return fmt.Sprintf("  %s: {title: Test %[1]s, requesters: ops, approvers: supervisors, approvals: 1, %s}\n", name, settings)
}

// approved takes a typed command through both codes.
func (s *site) approved(command string) (id string) {
	s.t.Helper()
	id = s.requester.ask(command)
	s.super1.approve(id)
	return id
}

func TestWebhookOutcomes(t *testing.T) {
	key := make([]byte, 32)
	rand.Read(key)
	verifier, err := standardwebhooks.NewWebhookRaw(key)
	check(t, err)
	type call struct{ path, key, body string }
	calls, dropFirst := make(chan call, 100), make(chan bool, 1)
	dropFirst <- true
	close(dropFirst)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the signature
		if err := verifier.Verify(body, r.Header); err != nil {
			t.Errorf("%s: %v", r.URL.Path, err)
		}
		calls <- call{r.URL.Path, r.Header.Get("Idempotency-Key"), string(body)}
		switch {
		case r.URL.Path == "/lost", r.URL.Path == "/retried" && <-dropFirst:
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/plain", http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, "refund booked")
		}
	}))
	t.Cleanup(receiver.Close)
	hook := func(name, more string) string {
		return supervised(name, fmt.Sprintf("params: {order: {min: 1, max: 99}}, run: {webhook: '%s/%s'%s}", receiver.URL, name, more))
	}
	s := servedSite(t, siteOptions{
		operations: hook("plain", "") + hook("moved", "") + hook("retried", ", idempotent: true") + hook("lost", ""),
		env:        []string{"COUNTERSIGN_WEBHOOK_SECRET=" + base64.StdEncoding.EncodeToString(key)},
	})

	var id string
	for _, c := range []struct {
		operation, outcome string
		calls              int
	}{{"plain", "refund booked", 1}, {"moved", "Failed", 1}, {"retried", "Succeeded", 2}, {"lost", saysOutcomeUnknown, 1}} {
		id = s.approved(c.operation + " order=42 reason=chargeback")
		wantAbsent(t, s.requester.hears(id, c.outcome), "[Settle]")
		if len(calls) != c.calls {
			t.Fatalf("%s made %d calls, want %d", c.operation, len(calls), c.calls)
		}
		for range c.calls {
			got := <-calls
			if got.path != "/"+c.operation || got.key != id {
				t.Fatalf("%s of %s made the call %+v", c.operation, id, got)
			}
			wantText(t, printed(got.body), `"order":"42"`, `"requester":"U0REQUESTER"`, `"approvers":["U0SUPER1"]`)
		}
	}

	s.allSent()
	s.bystander.wantMessages(approvals, "refund booked", 0)
	alarm := s.admin.sees(id, saysOutcomeUnknown, "@u0requester", "[Settle]")
	s.super1.click(alarm, "Settle")
	s.super1.sees("admins", "ask for settle")
	s.admin.click(alarm, "Settle")
	wantAbsent(t, s.admin.modal("order 42", "chargeback", "Choose succeeded if it took effect"), "Choose reverted")
	s.admin.submit(slacksim.Form{"What really happened": "succeeded", "Reason": "It is in the ledger."})
	s.admin.answer()
	s.requester.hears(id, "Succeeded", "settled by @u0admin", "It is in the ledger.")
	s.bystander.sees(id, "chargeback", "settled by @u0admin")
	s.admin2.clickStale(alarm, "Settle")
	s.admin2.sees("nothing to settle", id, "settled by @u0admin")
	if len(calls) > 0 {
		t.Fatalf("settling made the call %+v", <-calls)
	}
}

func TestPreviewOnTheCard(t *testing.T) {
	s := servedSite(t, siteOptions{
		operations: supervised("purge", "preview: {command: [cat, invoices]}, run: {command: [./record, purge]}"),
	})
	id := s.requester.ask("purge reason=untidy")
	s.requester.hears(id, "Cancelled", "The preview failed", "invoices")
	s.write("invoices", "account 4521: 3 open invoices\n")

	id = s.requester.ask("purge reason=untidy")
	s.bystander.sees(id, "Will affect\naccount 4521: 3 open invoices")
	s.super1.click(s.super1.hears(id, "untidy", "3 open invoices"), "Approve")
	if _, payload := s.super1.challenge(); payload.Preview != "account 4521: 3 open invoices" {
		t.Fatalf("the approver's device shows the preview %q", payload.Preview)
	}
	s.write("invoices", "account 4521: 4 open invoices\n")
	s.super1.answer()
	s.bystander.sees(id, "3 open invoices", "Cancelled", "The preview has changed", "4 open invoices")
	s.requester.hears(id, "The preview has changed")
	s.wantRuns()

	s.requester.hears(s.approved("purge reason=untidy"), "Succeeded")
	s.wantRuns("purge")
}

func TestVetoWindow(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("slow", "delay: 1d90m, run: {command: [./record, slow]}") +
		supervised("brief", "delay: 1s, run: {command: [./record, brief]}") +
		"  alone: {title: Alone, requesters: ops, approvals: 0, delay: 1h, run: {command: [./record, alone]}}\n",
	})
	id := s.requester.ask("slow reason=tidy")
	s.super1.hears(id, "Veto window 1d1h30m")
	s.super1.approve(id)
	until := s.logged(audit.Scheduled)[0].Until.Add(time.Second - 1).Format("2006-01-02 15:04:05 UTC")
	card := s.bystander.sees(id, "It waits until "+until)
	s.bystander.click(card, "Deny")
	s.bystander.sees("supervisors", "deny this")
	s.super2.click(card, "Deny") // not the one who approved
	s.super2.modal("Note")
	s.super2.submit(slacksim.Form{"Note": "Wrong week."})
	s.requester.hears(id, "Denied", "@u0super2", "Wrong week.")

	id = s.approved("slow reason=tidy")
	s.requester.click(s.requester.sees(id, saysWaitsUntil), "Cancel")
	s.bystander.sees(id, "Cancelled", "by @u0requester")

	s.requester.hears(s.approved("brief reason=tidy"), "Succeeded")
	s.wantRuns("brief")
	steps := s.logged(audit.Approved, audit.Started)
	if waited := steps[len(steps)-1].Time.Sub(steps[len(steps)-2].Time); waited < time.Second {
		t.Fatalf("it started %s after its approval", waited)
	}

	wantAbsent(t, s.bystander.sees(s.requester.ask("alone reason=tidy"), saysWaitsUntil, "[Cancel]"), "[Deny]")
}

func TestBatchIsShownWhole(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("batch",
		"params: {accounts: {pattern: '[0-9]{12}', list: true}, owners: {user: true, list: true}}, run: {command: [./record, '{accounts}']}"),
	})
	var accounts []string
	for i := range 21 {
		accounts = append(accounts, fmt.Sprint(452100000000+i))
	}
	s.requester.slash("batch")
	s.requester.modal("Up to 20")
	wantText(t, s.requester.submit(slacksim.Form{"accounts": strings.Join(accounts, "\n"), "owners": "U0ADMIN2\nU0SUPER2", "Reason": "closed"}), "20")
	accounts = accounts[:20]
	all := []string{"(20) " + strings.Join(accounts, ", "), "@u0admin2, @u0super2"}
	wantText(t, s.requester.submit(slacksim.Form{"accounts": strings.Join(accounts, "\n")}), all...)
	id := s.requester.answer()

	s.bystander.sees(all...)
	s.super1.click(s.super1.hears(all...), "Approve")
	s.super1.modal(all...)
	_, payload := s.super1.challenge()
	wantText(t, printed(fmt.Sprint(payload.Params)), accounts...)
	s.super1.answer()
	s.requester.hears(id, "Succeeded")
	s.wantRuns(strings.Join(accounts, " "))
}

func TestTheHostSettlesAnUnknownOutcome(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("stall", "run: {command: [sleep, '60'], timeout: 1s}")})
	id := s.approved("stall reason=1")
	s.requester.hears(id, saysOutcomeUnknown)
	wantText(t, s.cliFails(2, "admin", "settle", id, "failed"), "too few arguments")
	s.cli("admin", "settle", id, "failed", "It", "never", "began.")
	s.requester.hears(id, "Failed", "settled by host:", "It never began.")
}
