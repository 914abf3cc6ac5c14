package auditview

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

const markup = `</p><img src=x onerror=alert(1)><script>alert(2)</script>`

func day(n int) time.Time { return time.Date(2026, 4, n, 9, 0, 0, 0, time.UTC) }

type E = audit.Entry

// adder returns what appends a request's entries, dated on a day.
func adder(t *testing.T, site *audittest.Site) func(id string, on int, entries ...E) {
	return func(id string, on int, entries ...E) {
		must(t, site.Store.Update(t.Context(), func(tx gate.Tx) error {
			for _, e := range entries {
				if e.Request, e.Time = id, day(on); e.Actor == "" {
					e.Actor = audit.Server
				}
				must(t, site.Signer.Append(tx, e))
			}
			return nil
		}))
	}
}

// reportSite has sample requests r-a to r-f, one to a day, whose lives overlap.
func reportSite(t *testing.T) *audittest.Site {
	t.Parallel()
	site := audittest.New(t, t.TempDir())
	add := adder(t, site)
	ask := func(name, value string) E {
		return E{Event: audit.Requested, Actor: "U0REQUEST", Name: "Sample Requester", Operation: "access", Params: map[string]string{name: value}, Reason: "sample ticket 88", Rule: 2}
	}
	verified := E{Event: audit.Verified, Actor: "U0REQUEST"}
	approve, grant, succeed := E{Event: audit.Approved, Actor: "U0APPROVE", Name: "Zoë Sample"}, E{Event: audit.Started, Until: day(9)}, E{Event: audit.Succeeded}
	glass := E{Event: audit.GlassBroken, Actor: "U0REQUEST", Note: "the site is down", Until: day(7)}
	add("r-a", 1, ask("account", "4521"), verified, E{Event: audit.Approved, Actor: "U0GONE"}, E{Event: audit.ApprovalDropped, Person: "U0GONE"}, approve, grant, succeed)
	add("r-b", 2, ask("amount", "4521"), verified, approve, grant, E{Event: audit.Failed})
	add("r-c", 3, ask("account", "7,4521"), verified, approve, grant, E{Event: audit.Unknown}, E{Event: audit.Reverted}, succeed, E{Event: audit.RevertFailed})
	add("r-d", 4, ask("account", "45210"), verified, glass, E{Event: audit.Started}, succeed)
	add("r-e", 5, ask("account", "8"), verified, glass, E{Event: audit.Started}, E{Event: audit.Unknown}, E{Event: audit.Settled, Actor: "host:root", Detail: "failed"}, E{Event: audit.ReviewFlagged, Actor: "U0ADMIN", Note: "no incident"})
	nasty := everywhere(hostile + markup)
	nasty.Event, nasty.Actor, nasty.Key, nasty.PreviousKey = audit.Requested, "token:ci", "", ""
	nasty.For = "U0BEHIND"
	add("r-f", 6, nasty, E{Event: audit.Denied, Actor: "U0ADMIN", Note: markup})
	add("", 6, E{Event: audit.ConfigChanged, Changes: []string{"groups.ops: adds U0NEW", markup}})
	add("r-a", 9, E{Event: audit.RevertStarted}, E{Event: audit.Reverted})
	return site
}

func write(t *testing.T, site *audittest.Site, format string, q Query, params ...string) []byte {
	report, err := NewReport(q, params, nil, format, day(20))
	must(t, err)
	var out bytes.Buffer
	site.Read(func(r audit.Reader) { _, err = report.Write(&out, r, audit.Options{Key: site.Signer.PublicKey()}) })
	must(t, err)
	return out.Bytes()
}

func TestReport(t *testing.T) {
	site := reportSite(t)
	read := func(q Query, params ...string) (doc struct {
		Totals   totals
		Requests []row
	},
	) {
		must(t, json.Unmarshal(write(t, site, "json", q, params...), &doc))
		return doc
	}
	all := read(Query{})
	var got []string
	for _, r := range all.Requests {
		got = append(got, fmt.Sprintf("%s %d %s/%s/%s %v", r.ID, len(r.Approvers), r.Outcome.State, r.Revert.State, r.Review.State, r.Exceptions))
	}
	if want := []string{
		"r-a 1 succeeded/reverted/ []", "r-b 1 failed// []", "r-c 1 succeeded/failed/ [unknown_outcome failed_revert]",
		"r-d 0 succeeded//due [break_glass overdue_review unreviewed_break_glass]", "r-e 0 failed//flagged [break_glass unknown_outcome host_command flagged_review]", "r-f 0 denied// []",
	}; !slices.Equal(got, want) {
		t.Errorf("the rows are\n%s", strings.Join(got, "\n"))
	}
	if n := all.Totals.Exceptions; n[hostCommand] != 5 || n[policyChange] != 1 || all.Totals.Outcomes["succeeded"] != 3 {
		t.Errorf("the totals are %+v", all.Totals)
	}
	for _, c := range []struct {
		want   string
		q      Query
		params []string
	}{
		{"r-a r-c", Query{}, []string{"account=4521"}},
		{"r-c", Query{}, []string{"account=4521", "account=7"}},
		{"r-a r-f", Query{Since: "2026-04-06"}, nil},
		{"r-a r-b", Query{Until: "2026-04-02", Operation: "Access"}, nil},
		{"r-e r-f", Query{Person: "U0ADMIN"}, nil},
		{"r-f", Query{Person: "U0BEHIND"}, nil},
		{"", Query{Operation: "acc"}, nil},
	} {
		if got := joinAll(read(c.q, c.params...).Requests, " ", func(r row) string { return r.ID }); got != c.want {
			t.Errorf("%+v %v: got %q, want %q", c.q, c.params, got, c.want)
		}
	}

	if table := string(write(t, site, "table", Query{})); plain.VisibleLines(table) != table || strings.Contains(table, "\n     9  forged") {
		t.Errorf("unsafe on a terminal: %q", table)
	}
	rows, err := csv.NewReader(bytes.NewReader(write(t, site, "csv", Query{}))).ReadAll()
	if must(t, err); len(rows) != 7 || slices.ContainsFunc(rows[6], func(c string) bool { return plain.HasHidden(c) || strings.HasPrefix(c, "=") }) {
		t.Errorf("the sheet is %q", rows)
	}
}

func TestReportPage(t *testing.T) {
	text := write(t, reportSite(t), "html", Query{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(text) }))
	defer server.Close()
	tab := browsertest.New(t)
	tab.SetSize(browsertest.Phone)
	tab.Open(server.URL)
	tab.Screenshots("audit-report")
	if !strings.Contains(tab.Text("#requests + table"), markup) || plain.VisibleLines(string(text)) != string(text) {
		t.Error("the markup is not shown as text, or a character is hidden")
	}
	if !browsertest.Eval[bool](tab, `!document.querySelector("img, script") && document.documentElement.scrollWidth <= innerWidth`) {
		t.Error("the page has an element from the log, or is wider than a phone")
	}
}
