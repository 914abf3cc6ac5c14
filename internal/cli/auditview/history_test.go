package auditview

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

// quarter has a sample history that begins before the 10th, and goes on after it.
func quarter(t *testing.T) *audittest.Site {
	t.Parallel()
	site := audittest.New(t, t.TempDir())
	add, facts := adder(t, site), maps.Clone(twoGroups)
	configure := func(on int, key, text string, changes ...string) {
		facts[key] = text
		add("", on, E{Event: audit.ConfigChanged, Params: facts, Changes: changes})
	}
	listed := func(ids string) E {
		return E{Event: audit.MembersListed, Detail: "S0LEADS", Params: map[string]string{"members": ids}}
	}
	ask := askFor("finance")
	ask.Operation, ask.Name, ask.Params = "refund", "Sample Asker", map[string]string{"amount": "750.00"}
	started, succeeded := E{Event: audit.Started}, E{Event: audit.Succeeded, Detail: "exit status 0"}
	about := func(op config.OperationName, by audit.Actor) []E {
		return []E{{Event: audit.Requested, Actor: by, Operation: op, Params: map[string]string{"request": "r-glass"}}, verified, started}
	}

	configure(1, "group.gone", "users [U0OLD], user groups []")
	add("", 2, listed("U0LEE,U0LOU"))
	delete(facts, "group.gone")
	configure(3, "site", "renamed")
	add("r-early", 8, ask, verified)
	add("", 9, E{Event: audit.Frozen, Actor: "U0SAM", Name: "Sample Sam", Note: "incident 7"})
	add("", 11, E{Event: audit.Unfrozen, Actor: "host:root"}, listed("U0LEE,U0SAM"))
	add("r-early", 11, E{Event: audit.Approved, Actor: "U0FAY", Name: "Sample Fay", Group: "finance"}, started, succeeded)
	configure(12, "operation.wipe", "requesters ops, 1 of leads otherwise, definition 2:ab", "operations.wipe: added")
	add("", 12, listed("U0LEE,U0SAM"))
	configure(13, "group.security", "users [U0SAM], user groups []")
	add("r-glass", 14, ask, verified)
	add("r-break", 14, about(policy.BreakGlass, "U0ASK")...)
	add("r-glass", 14, E{Event: audit.GlassBroken, Actor: "U0ASK", Note: "nobody is awake", Until: day(16)})
	add("r-break", 14, succeeded)
	add("r-glass", 14, started, succeeded)
	add("r-review", 15, about(policy.Review, "U0SAM")...)
	add("r-glass", 15, E{Event: audit.ReviewAccepted, Actor: "U0SAM", Name: "Sample Sam"})
	add("r-review", 15, succeeded)
	add("r-short", 16, ask, verified, started, succeeded)
	configure(19, "group.late", "users [U0LATE], user groups []")
	return site
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in\n%s", part, text)
		}
	}
}

func TestAPeriod(t *testing.T) {
	site, period := quarter(t), Query{Since: "2026-04-10", Until: "2026-04-18"}
	table, page := string(write(t, site, "table", period)), string(write(t, site, "html", period))
	inOrder(t, table, "r-short", "improper_start", "r-early", "r-glass", "review=accepted",
		"in force at the start of the period, as recorded at 2026-04-03",
		`group finance: U0ASK ("Sample Asker"), U0BOTH, U0FAY ("Sample Fay")`, "group leads: U0LEE, U0LOU\n", "operation refund: asked by ops; needs 2 of finance.",
		`leads, through Slack user groups (S0LEADS): adds U0SAM ("Sample Sam")`, "removes U0LOU",
		"operations.wipe: added; asked by ops; needs 1 of leads.", "groups.security: now [U0SAM", "in place of [U0SAM",
		"2026-04-09T09:00:00Z to 2026-04-11T09:00:00Z", "3 requests.", "1 freeze", "1 members_change", "Site: renamed", "WARNING: 1 start failed")
	inOrder(t, page, "report: renamed</h1>", "r-short", "0 of 1 seats", "Requests (3)", "r-glass", "broke glass", "review accepted", "Sample Sam", "r-break", "r-review",
		"incident 7", "Who could approve what", "U0LOU", "operations.wipe", "r-early", "Sample Fay", "2026-04-11 09:00:00")
	for _, absent := range []string{"U0OLD", "U0LATE", "countersign.break_glass", "exit status 0"} {
		if strings.Contains(page, absent) || strings.Contains(table, absent) {
			t.Errorf("the report shows %s", absent)
		}
	}
	// Programs, and whoever asks for them, still get the requests that were folded away.
	inOrder(t, string(write(t, site, "json", period)), `"id":"r-break"`, `"part_of":"r-glass"`)
	inOrder(t, string(write(t, site, "table", Query{Operation: string(policy.Review)})), "r-review", "1 request.")
}

func TestASliceClaimsOnlyWhatItHolds(t *testing.T) {
	site := quarter(t)
	var slice bytes.Buffer
	site.Read(func(r audit.Reader) {
		_, err := site.Signer.Slice(&slice, r, audit.Span{Since: day(10), Before: day(15)}, day(20), nil)
		must(t, err)
	})
	read := func(format string, q Query, values ...string) string {
		report, err := NewReport(q, nil, values, format, day(20))
		must(t, err)
		var out bytes.Buffer
		_, err = report.WriteFromFile(&out, bytes.NewReader(slice.Bytes()), audit.Options{Key: site.Signer.PublicKey()})
		must(t, err)
		return out.String()
	}
	inOrder(t, read("table", Query{}), "r-early", "start_unchecked", "r-glass", "exceptions=break_glass,unreviewed_break_glass ", "in force from 2026-04-12",
		"before this slice to 2026-04-11", "Site: renamed, as of 2026-04-15T09:00:00Z", "1 start could not be checked", "The file is a slice")
	inOrder(t, read("table", Query{Until: "2026-04-30"}, "750"), "1 request.", "shows nothing after 2026-04-15", "leaves out 1 request whose parameters are from before the slice")
	inOrder(t, read("html", Query{}), "r-early", "partly outside this slice", "Start not checked")
}
