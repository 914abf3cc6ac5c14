package tests

import (
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestRecipeErasesACustomerWithoutNamingThem(t *testing.T) {
	t.Parallel()
	db := newShop(t, "postgres-erase", "erasure_reader", "eraser")
	s := recipeSite(t, "postgres-erase", db.env()...)
	p := s.requester

	p.slash("erase_customer")
	p.modal("Type to search")
	// On a loaded machine, a search can miss its two seconds.
	for typed, menu := range map[string]string{
		"BAK":                        "Matches: Sample Bakery (4521)\nMatches: Zoë's 100% Bakery 1 Forged (4523)",
		"%":                          "Matches: Zoë's 100% Bakery 1 Forged (4523)",
		"'; delete from orders; \\q": "Notice: The search found nothing.",
	} {
		s.eventually("the menu for "+typed, func() bool { return p.search(typed).String() == menu })
	}
	s.eventually("the menu", func() bool { return p.search("sample b").String() == "Matches: Sample Bakery (4521)" })
	wantText(t, p.submit(slacksim.Form{"Customer": "Sample Bakery (4521)", "Reason": "SUP-88, for the baker"}), "Give only the ticket")
	p.submit(slacksim.Form{"Reason": "SUP-88"})
	id := p.answer()
	wantText(t, s.super1.previewOnDevice(id), "Customer 4521: Sample Bakery", "bakery@example.com", "1 Oven Lane", "their address: 2")
	s.super1.answer()
	p.hears(id, "Succeeded", "Customer 4521 is erased.")
	const remains = "select (select count(*) from customers), count(*), count(ship_to) from orders"
	db.want(remains, "2|3|1")

	p.hears(p.ask("erase_customer customer=4521 reason=SUP-88"), "The preview failed")

	// The customer moves after the approver has looked.
	id = p.ask("erase_customer customer=4522 reason=SUP-89")
	s.super1.previewOnDevice(id)
	db.sql("update customers set address = '9 Sorrel Lane' where id = 4522")
	s.super1.answer()
	p.hears(id, "Cancelled", "changed")

	// The application objects, in words that name the customer.
	db.sql(`create function object() returns trigger language plpgsql as $$
		begin raise warning 'erasing %', old.name; raise '% owes money', old.name; end $$;
		create trigger object before delete on customers for each row execute function object()`)
	id = p.ask("erase_customer customer=4522 reason=SUP-89")
	s.super1.approve(id)
	p.hears(id, "Failed", "P0001")
	db.want(remains, "2|3|1")

	s.wantNowhere(id, "Florist", "Oven Lane", "Petal Road", "Sorrel Lane", "bakery@example.com", "florist@example.com")
	// Only the requester's menu has had this name.
	written := s.everythingWritten()
	written.add("the audit log", s.cli("audit", "export"))
	if places := written.placesOf("Bakery"); slices.ContainsFunc(places, func(place string) bool { return place != "Slack" }) {
		t.Errorf("the name is in %q", places)
	}
	wantAbsent(t, s.super1.sees("customer", "4521", "Succeeded"), "Bakery")
}
