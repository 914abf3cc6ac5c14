package auditview

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

func TestValuesAreReadAsTheGateReadsThem(t *testing.T) {
	for _, c := range []struct {
		stored, typed string
		kind          config.ParamKind
		want          bool
	}{
		{"750.00", "750", config.DecimalParam, true}, {"750.00", "750", "", true}, {"750.00", "75", "", false},
		{"1d", "24h", config.DurationParam, true}, {"1h30m", "90m", "", true}, {"7", "007", config.IntegerParam, true},
		{"2026-03-01T17:30:00Z", "2026-03-01T09:30:00-08:00", config.TimeParam, true}, {"2026-03-01T17:30:00Z", "2026-03-01 17:30", "", true},
		{"production", "“Production”", config.ChoiceParam, true}, {"4521", "４５２１", config.PatternParam, true},
		{"4.20", "4.2", config.PatternParam, false}, {"7", "007", config.PatternParam, false}, {"45210", "4521", "", false},
		{"4526,4527", "4527", "", true}, {"4526,4527", "4527, 4526", "", true}, {"4526,4527", "4526,4528", "", false}, {"4526", ",", "", false},
	} {
		v := values{stored: map[string]string{"p": c.stored}, kinds: map[string]config.ParamKind{"p": c.kind}}
		if v.holds("p", c.typed) != c.want || v.holds("other", c.typed) {
			t.Errorf("%+v", c)
		}
	}
}

func TestFiltersSayWhatTheyMiss(t *testing.T) {
	t.Parallel()
	site := audittest.New(t, t.TempDir())
	add := adder(t, site)
	add("r-a", 1, E{Event: audit.Requested, Actor: "U0ASK", Operation: "batch", Params: map[string]string{"account_ids": "4526,4527"}})
	run := func(q Query, params, values []string) (string, error) {
		report, err := NewReport(q, params, values, "table", day(2))
		must(t, err)
		var out bytes.Buffer
		site.Read(func(r audit.Reader) { _, err = report.Write(&out, r, audit.Options{Key: site.Signer.PublicKey()}) })
		return out.String(), err
	}
	// Without a recorded policy, the name may be one that nobody has used yet.
	if out, err := run(Query{Operation: "refund"}, nil, nil); err != nil || !strings.Contains(out, "WARNING: The operation refund occurs nowhere in the log, which has batch.") {
		t.Errorf("got %v and\n%s", err, out)
	}
	add("", 1, E{Event: audit.ConfigChanged, Params: map[string]string{"operation.refund": "", "terms.refund": "", "params.refund": "account_id:pattern amount:decimal"}})
	for _, c := range []struct {
		q              Query
		params, values []string
		want           string
	}{
		{values: []string{"4526"}, want: "1 request."},
		{q: Query{Operation: "Refund"}, want: "0 requests."},
		{q: Query{Operation: "unlock"}, params: []string{"person=U0ASK"}, want: "0 requests."},
		{params: []string{"account_id=4526"}, want: "WARNING: This leaves out 1 request with 4526 in account_ids. --value 4526"},
		{params: []string{"amount=1,200"}, want: "WARNING: 1,200 cannot be a value of amount, which is written like 1200.50."},
		{values: []string{"452"}, want: "WARNING: No parameter in the log has the value 452."},
		{q: Query{Person: "U0NOBODY"}, want: "WARNING: The log records nothing that U0NOBODY did"},
	} {
		if out, err := run(c.q, c.params, c.values); err != nil || !strings.Contains(out, c.want) || strings.Contains(out, "WARNING") != strings.HasPrefix(c.want, "WARNING") {
			t.Errorf("%+v: got %v and\n%s", c, err, out)
		}
	}
	out, err := run(Query{Operation: "refnud"}, []string{"acount_id=4526"}, nil)
	if _, unknown := errors.AsType[UnknownName](err); !unknown || out != "" || !strings.Contains(err.Error(), "refnud") || !strings.Contains(err.Error(), "acount_id") {
		t.Errorf("misspelt names gave %v and\n%s", err, out)
	}
}
