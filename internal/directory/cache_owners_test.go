package directory

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

func addressOf(id config.UserID) Address {
	return Address(strings.ToLower(string(id)) + "@example.com")
}

func (c *company) Owner(_ context.Context, address Address) (account Account, err error) {
	err = c.call(oneAddress, func() {
		if id := config.UserID(strings.ToUpper(strings.TrimSuffix(string(address), "@example.com"))); id < person(headcount) {
			account = c.account(id)
		}
	})
	return account, err
}

func wantOwner(t *testing.T, d *Directory, n int, want config.UserID) {
	t.Helper()
	if got, err := d.Owner(t.Context(), addressOf(person(n)), ToNotify); got != want || err != nil {
		t.Fatalf("the address of %s is %q's (%v), want %q", person(n), got, err, want)
	}
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]Address{
		"Ada.O'Neil+x@Example.com": "ada.o'neil+x@example.com",
		"":                         "", "U0ADA": "", "a@": "", "a@b@c": "", " a@example.com": "", "<a@example.com>": "", "Ada <a@example.com>": "",
		"a@example.com,b@example.com": "", "\u212aim@example.com": "", strings.Repeat("a", 250) + "@example.com": "",
	} {
		if got, ok := ParseAddress(text); got != want || ok != (want != "") {
			t.Errorf("ParseAddress(%q) = %q, %t; want %q", text, got, ok, want)
		}
	}
}

func TestOwnersAreRememberedUntilTheAccountChanges(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		for range 2 {
			wantOwner(t, d, 1, person(1))
			wantOwner(t, d, headcount, "")
		}
		c.wantCalls(t, map[method]int{oneAddress: 2})

		c.change(func() { c.statuses[person(1)] = Deactivated })
		time.Sleep(startAge)
		if confirms(t.Context(), d, 1, ToStart) {
			t.Fatal("the deactivation was not seen")
		}
		wantOwner(t, d, 1, "")
	})
}

func TestAThousandAddressesEachMinuteComeFromTheList(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		for range 5 {
			began := time.Now()
			for n := range 500 {
				wantOwner(t, d, headcount+n, "")
				wantOwner(t, d, headcount-1-n, person(headcount-1-n))
			}
			c.change(func() {
				if c.calls[oneAddress] > 50 || c.calls[everybody] > headcount/pageSize {
					t.Errorf("one minute took the calls %v", c.calls)
				}
				clear(c.calls)
			})
			time.Sleep(time.Until(began.Add(time.Minute)))
		}
	})
}

func TestAMissingScopeIsNeverAnUnknownAddress(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		c.noScope, c.failures[oneAddress] = true, ErrNoAddressScope
		for n := range 100 { // more than the allowance, so that the list is asked too
			if _, err := d.Owner(t.Context(), addressOf(person(n)), ToNotify); !errors.Is(err, ErrNoAddressScope) {
				t.Fatalf("address %d gave %v", n, err)
			}
		}
	})
}
