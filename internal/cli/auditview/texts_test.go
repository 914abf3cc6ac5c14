package auditview

import (
	"bytes"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
	"github.com/countersign-bot/countersign/verify"
)

func TestTheReportShowsAndSearchesTexts(t *testing.T) {
	t.Parallel()
	site := audittest.New(t, t.TempDir())
	add := adder(t, site)
	whole := func(name, text string) texts { return audit.TextsOf(verify.Texts{name: verify.NewText(text)}) }
	add("r-fix", 1, E{Event: audit.Requested, Actor: "U0ASK", Operation: "fix", Texts: whole("sql", "UPDATE accounts\n\tset name = '<b>删除客户'\nwhere id in (45210,4521);\n")})
	add("r-fix", 1, E{Event: audit.Previewed, Texts: whole(verify.PreviewText, "Seq Scan\x1b[2J")})
	add("r-empty", 1, E{Event: audit.Requested, Actor: "U0ASK", Operation: "fix"})
	add("r-empty", 1, E{Event: audit.Previewed, Texts: whole(verify.PreviewText, "")})
	add("r-erase", 1, E{Event: audit.Requested, Actor: "U0ASK", Operation: "erase"})
	add("r-erase", 1, E{Event: audit.Previewed, Texts: texts{verify.PreviewText: {Digest: "DIGEST"}}})
	want := func(format string, params, values []string, parts ...string) {
		t.Helper()
		report, err := NewReport(Query{}, params, values, format, day(2))
		must(t, err)
		var out bytes.Buffer
		site.Read(func(r audit.Reader) { _, err = report.Write(&out, r, audit.Options{Key: site.Signer.PublicKey()}) })
		must(t, err)
		for _, part := range parts {
			if !strings.Contains(out.String(), part) || strings.Contains(out.String(), "\x1b") {
				t.Errorf("%s of %q and %q lacks %q, or holds an escape:\n%s", format, params, values, part, &out)
			}
		}
	}
	const private = "preview: private, so the log holds only its digest, DIGEST"
	want("table", nil, nil, "text sql: 3 lines", "3 | where id in (45210,4521);", "1 | Seq Scan", "preview: 0 lines", private)
	want("html", nil, nil, "&lt;b&gt;", "where id in (45210,4521);", "Seq Scan", private)
	want("csv", nil, nil, "where id in (45210,4521);", "countersign.preview=(private)")
	want("json", nil, nil, `where id in (45210,4521);\n"`, `{"digest":"DIGEST"}`)

	const unsearched = "WARNING: This leaves out 1 request whose preview is private"
	for _, typed := range []string{"4521", "update accounts set", "客户", "seq scan"} {
		want("table", nil, []string{typed}, "r-fix", "1 request.", unsearched)
	}
	for _, typed := range []string{"452", "521", "account"} {
		want("table", nil, []string{typed}, "0 requests.", "WARNING: No parameter")
	}
	want("table", []string{"sql=4521"}, nil, "r-fix", "1 request.")
	want("table", []string{"sql=scan"}, nil, "0 requests.", "1 request with scan in countersign.preview")
}

func TestTheStoryHasTextsAndSecretOutput(t *testing.T) {
	told := story(audit.Report{Receipt: &audit.Receipt{Entries: []E{
		{Event: audit.Requested, Texts: audit.TextsOf(verify.Texts{"sql": verify.NewText("select\n1")})},
		{Event: audit.OutputShown, Actor: "U0ASK"}, {Event: audit.OutputDiscarded, Actor: audit.Server},
	}}})
	for _, want := range []string{"2 | 1", "U0ASK was given its secret output", "deleted, and nobody had seen it"} {
		if !strings.Contains(told, want) {
			t.Errorf("the story lacks %q:\n%s", want, told)
		}
	}
}
