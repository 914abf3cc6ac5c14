package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

// customersScript searches three sample customers, and misbehaves for some queries.
const customersScript = `#!/bin/sh
echo "$COUNTERSIGN_REQUESTER $1" >> searches.log
case "$1" in
500) echo "the password is hunter2"; exit 3 ;;
408) trap '' TERM; sleep 5; : > outlived ;;
binary) printf '\377\000\001' ;;
rubbish) printf '<html>\n-1\tAn option\n7\t<!channel> *Bold*\033[2J\tInc\n7\tAgain\n\033[32m8\033[0m\n' ;;
many) seq 100000 ;;
wide) for i in $(seq 25); do printf '%0150d\t%0200d\n' "$i" 0 | tr 0 '<'; done ;;
*) printf '4521\tSample Bakery\n4522\tSample Florist\n4523\tSample Bakery\n' | grep -iF -e "$1" || true ;;
esac
`

// searchSite has the manual's example of a search. The edits are pairs of an old and a new text.
func searchSite(t *testing.T, edits ...string) siteOptions {
	recipe := codeBlocks(manualSection(t, "operations.md", "Pick a customer by name"), "yaml")[0]
	return siteOptions{
		operations: strings.NewReplacer(edits...).Replace(strings.TrimPrefix(recipe, "operations:\n")),
		files: map[string]string{
			"customers": customersScript, "describe": "#!/bin/sh\necho \"customer $1\"\n", "close": "#!/bin/sh\nexec ./record close \"$1\"\n",
		},
	}
}

func (p *person) openSearch() {
	p.site.t.Helper()
	p.slash("close_account")
	p.modal("Type to search")
}

func (p *person) search(typed string) blockkit.Menu {
	p.site.t.Helper()
	menu, err := p.Search(p.site.ctx(), "Customer", typed)
	check(p.site.t, err)
	return menu
}

func (p *person) wantMenu(typed string, lines ...string) {
	p.site.t.Helper()
	if got, want := p.search(typed).String(), strings.Join(lines, "\n"); got != want {
		p.site.t.Errorf("%.20q gives the menu\n%s\nwant\n%s", typed, got, want)
	}
}

func (s *site) wantSearches(want ...string) {
	s.t.Helper()
	log, err := os.ReadFile(filepath.Join(s.dir, "searches.log"))
	if got := strings.TrimSpace(string(log)); got != strings.Join(want, "\n") {
		s.t.Errorf("the searches that ran are %q (%v), want %q", got, err, want)
	}
}

func TestACustomerIsPickedByName(t *testing.T) {
	onBothTransports(t, searchSite(t).lenient(), func(t *testing.T, s *site) {
		p := s.requester
		p.openSearch()
		p.wantMenu("bak", "Matches: Sample Bakery (4521)", "Matches: Sample Bakery (4523)")
		p.submit(slacksim.Form{"Customer": "Sample Bakery (4523)", "Reason": "ticket 88"})
		id := p.answer()
		wantAbsent(t, s.super1.sees(id, "customer 4523"), "Bakery")
		s.super1.approve(id)
		p.hears(id, "Succeeded")

		// A value that the search does not know is typed, and asked for again without a search.
		p.openSearch()
		p.wantMenu("4521", "Matches: Sample Bakery (4521)")
		p.wantMenu("9", "As typed: 9", "Notice: The search found nothing.")
		wantText(t, p.submit(slacksim.Form{"Customer": "The search found nothing.", "Reason": "ticket 89"}), "only a notice")
		p.submit(slacksim.Form{"Customer": "9"})
		id = p.answer()
		s.super1.click(s.super1.sees(id, saysWaitingForApproval), "Deny")
		s.super1.modal("Deny")
		s.super1.submit(nil)
		p.click(p.hears(id, "[Ask again]"), "Ask again")
		p.modal("This is a new request")
		p.submit(nil)
		id = p.answer()
		s.super1.approve(id)
		p.hears(id, "Succeeded")
		s.wantRuns("close 4523", "close 9")
		s.wantSearches("U0REQUESTER bak", "U0REQUESTER 4521", "U0REQUESTER 9")
	})
}

func TestABrokenSearchSaysSoAndLetsAValueBeTyped(t *testing.T) {
	onBothTransports(t, searchSite(t, "[0-9]{1,12}", "[0-9<]{1,200}").lenient(), func(t *testing.T, s *site) {
		const failed = "Notice: The search failed. Tell whoever runs Countersign if it goes on."
		p := s.requester
		p.openSearch()
		p.wantMenu("500", "As typed: 500", failed)
		p.wantMenu("binary", failed)
		p.wantMenu("rubbish", `Matches: <!channel> *Bold*\u{1B}[2J Inc (7)`, "Matches: 8",
			"Notice: The search gave 2 results that this field cannot take. Tell whoever runs Countersign.")
		if menu := p.search("many"); len(menu.Choices()) != 25 || !strings.HasSuffix(menu.String(), "The first 25; type more to narrow them: 25") {
			t.Errorf("a long answer gives:\n%s", menu)
		}
		wide := p.search("wide") // too large for a socket as it stands
		wantText(t, wide, fmt.Sprintf("The first %d; type more", len(wide.Choices())))

		p.wantMenu("408", "As typed: 408", "Notice: The search took too long. Try again, or type the value itself.")
		if _, err := os.Stat(filepath.Join(s.dir, "outlived")); err == nil {
			t.Error("the answer waited for a command that ignores SIGTERM")
		}
		p.submit(slacksim.Form{"Customer": "408", "Reason": "ticket 88"})
		if _, payload := p.challenge(); payload.Params["customer"] != "408" {
			t.Errorf("the request is for %v", payload.Params)
		}
		srv := s.running()[0]
		wantText(t, printed(srv.log()), "a search does not work", "exit status 3")
		srv.wantNotLogged("hunter2")

		// A value that no menu can hold stays text.
		long := strings.Repeat("7", 151)
		p.slash("close_account customer=" + long)
		if got, err := p.modal("reason is required").Value("Customer"); got != long {
			t.Errorf("the form holds %q (%v)", got, err)
		}
		s.eventually("the stuck command to end", func() bool { _, err := os.Stat(filepath.Join(s.dir, "outlived")); return err == nil })
	})
}

func TestOnlyRequestersSearchAndOnlyForValidText(t *testing.T) {
	s := servedSite(t, searchSite(t).lenient())
	p := s.requester
	p.openSearch()
	password := todaysPassword()
	for typed, want := range map[string]string{
		"--help": "must not start with a hyphen", "a\u202eb": "invisible character", " ": "is required",
		strings.Repeat("x", 151): "up to 150 characters", "csi1.secret": "holds an invitation", password: "holds the daily password",
	} {
		menu := p.search(typed)
		if wantText(t, menu, want); len(menu.Choices()) != 1 {
			t.Errorf("%q is repeated:\n%s", typed, menu)
		}
	}
	p.wantMenu("$(./record x); *", "Notice: The search found nothing.")

	// The form stays open while its owner loses the right to search.
	s.admin.slash("freeze")
	wantText(t, p.search("bak"), "frozen")
	s.admin.ask("unfreeze")
	s.bystander.sees(saysFreezeEnded)
	s.admin.openSearch()
	s.admin2.ask("suspend @u0requester")
	s.bystander.sees("@u0requester was suspended")
	wantText(t, p.search("bak"), "suspended")
	s.configure(func(text string) string { return strings.Replace(text, "U0REQUESTER, U0ADMIN,", "U0REQUESTER,", 1) })
	s.running()[0].reload("reloaded the configuration")
	s.admin.wantMenu("bak", "Notice: Only members of ops can ask for close_account.")
	s.wantSearches("U0REQUESTER $(./record x); *")
	s.wantRuns()
}

func TestAddingASearchVoidsNoRequest(t *testing.T) {
	opt := searchSite(t).lenient()
	opt.edit = func(text string) string { return strings.Replace(text, "search:", "# search:", 1) }
	s := servedSite(t, opt)
	id := s.requester.ask("close_account customer=4521 reason=ticket")
	s.configure(nil)
	s.running()[0].reload("reloaded the configuration")
	s.bystander.sees("configuration changed", "params.customer.search")
	s.super1.approve(id)
	s.requester.hears(id, "Succeeded")

	check(t, os.Remove(filepath.Join(s.dir, "customers")))
	for _, command := range [][]string{{"doctor"}, {"config", "check", "--strict"}} {
		wantText(t, s.cliFails(1, command...), "operations.close_account.params.customer.search: ")
	}
	wantText(t, printed(s.cli("config", "explain", "close_account", "customer=1", "--as", "U0REQUESTER", "--approver", "U0SUPER1", "--member", "U0SUPER1=supervisors")),
		"the search of customer was not run")
}
