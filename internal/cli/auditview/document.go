package auditview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A document is a report while it is gathered. The JSON report is its exported fields,
// followed by the events and the requests.
type document struct {
	Made     time.Time    `json:"made"`
	AsOf     time.Time    `json:"as_of"` // the time up to which the log is known
	Site     string       `json:"site,omitempty"`
	Filters  filters      `json:"filters"`
	Warnings []string     `json:"warnings,omitempty"`
	Log      audit.Report `json:"log"`
	Totals   totals       `json:"totals"`
	Policy   *history     `json:"policy"`
	People   people       `json:"people"`

	folds    bool // see [format]
	search   *search
	spool    *spool
	open     map[string]*row // the rows that later entries may still change, by request
	next     int64           // the index that follows the last entry
	withheld bool            // a slice has skipped entries
	unsought int             // requests that the filters could not search, since a slice withholds their values

	failedStarts, exceptional, ordinary []extent[*row]
	events                              []extent[event]
}

type totals struct {
	Requests   int                          `json:"requests"`
	Outcomes   map[request.State]int        `json:"outcomes"`
	Operations map[config.OperationName]int `json:"operations"`
	Exceptions map[exception]int            `json:"exceptions"`
	Starts     map[checkResult]int          `json:"start_checks"`
	Folded     int                          `json:"-"` // requests that are shown as part of another
}

// An event is an exception that belongs to no request.
type event struct {
	Exception exception   `json:"exception"`
	Entry     audit.Entry `json:"entry"`
}

func (r Report) newDocument(spool *spool) *document {
	return &document{
		Made: r.now, AsOf: r.now, Filters: r.filters, Policy: newHistory(r.filters.Span), People: people{},
		Totals: totals{Outcomes: map[request.State]int{}, Operations: map[config.OperationName]int{}, Exceptions: map[exception]int{}, Starts: map[checkResult]int{}},
		folds:  r.format.folds, search: newSearch(r.filters), spool: spool, open: map[string]*row{},
	}
}

// take applies the log's next entry.
func (d *document) take(e audit.Entry) {
	if e.Index > d.next {
		d.withheld = true
		d.Policy.keepFreeze() // its end may be among the withheld entries
		for _, r := range d.open {
			r.Partial = true
		}
	}
	d.next, d.Site = e.Index+1, cmp.Or(e.Site(), d.Site)
	if e.Name != "" {
		d.People[e.Actor] = e.Name
	}
	theirs := d.Filters.concerns(e)
	d.search.sawPerson = d.search.sawPerson || theirs
	d.Policy.take(e)
	d.takeEvent(e, theirs)
	r := d.rowFor(e)
	if r == nil {
		return
	}
	r.apply(e, d.Policy)
	if len(e.Texts) > 0 {
		d.search.seeValues(r.Operation, r.values)
	}
	r.inSpan, r.theirs = r.inSpan || d.Filters.Contains(e.Time), r.theirs || theirs
	if e.Event == audit.Started && (r.Operation == policy.BreakGlass || r.Operation == policy.Review) {
		if target := d.open[r.Params[policy.RequestParam]]; target != nil {
			// The next entry is the target's, with the same time and person.
			r.PartOf, target.Parts = target.ID, append(target.Parts, r.ID)
			r.shownWithTarget = d.Filters.Contains(e.Time) && d.Filters.admitsOperation(target.Operation) && d.Filters.admitsValues(target.values)
		}
	}
	if r.finished() {
		delete(d.open, r.ID)
		d.finish(r)
	}
}

// rowFor returns the row that an entry bears on, if any.
func (d *document) rowFor(e audit.Entry) *row {
	subject, _, _ := strings.Cut(string(e.Event), ".")
	switch {
	case e.Event == audit.Refused: // which changes nothing, and can come at any time
		return nil
	case e.Event == audit.Requested:
		r := newRow(e, d.Policy)
		d.open[r.ID] = r
		d.search.seeValues(r.Operation, r.values)
	case d.open[e.Request] != nil:
	case e.Event == audit.Started, d.withheld && slices.Contains([]string{"request", "revert", "review"}, subject):
		d.open[e.Request] = &row{ID: e.Request, Index: e.Index, Operation: e.Operation, Partial: d.withheld}
		d.search.seeValues(e.Operation, values{})
	}
	return d.open[e.Request]
}

// takeEvent keeps the exceptions that belong to no request. Only the period filters the
// changes of policy, since they bear on every request.
func (d *document) takeEvent(e audit.Entry, theirs bool) {
	keep := func(kind exception) {
		if d.Filters.Contains(e.Time) {
			d.Totals.Exceptions[kind]++
			d.events = append(d.events, store(d.spool, e.Index, event{kind, e}))
		}
	}
	switch v := (values{stored: e.Params}); {
	case e.Event == audit.ConfigChanged || e.Event == audit.PolicyChanged:
		d.search.seePolicy(d.Policy.record)
		keep(policyChange)
	case fromHost(e) && e.Request == "":
		d.search.seeValues(e.Operation, v)
		if theirs && d.Filters.admitsOperation(e.Operation) && d.Filters.admitsValues(v) {
			keep(hostCommand)
		}
	}
	if e.Event == audit.BackupOpened {
		for _, r := range d.open {
			if !r.ended { // whatever the next entries say, it may have run in the original
				r.except(lostInRestore)
			}
		}
	}
}

// finish stores and counts a row that will change no more, if the filters admit it.
func (d *document) finish(r *row) {
	switch {
	case !r.inSpan || !r.theirs || !d.Filters.admitsOperation(r.Operation):
		return
	case !d.Filters.admitsValues(r.values):
		if r.Asked.IsZero() {
			d.unsought++
		} else if r.PartOf == "" {
			d.search.seeLeftOut(r.values)
		}
		return
	case d.folds && r.shownWithTarget && len(r.Exceptions) == 0:
		d.Totals.Folded++
		return
	}
	list := &d.ordinary
	if r.Check.Result == startFailed {
		list = &d.failedStarts
	} else if len(r.Exceptions) > 0 {
		list = &d.exceptional
	}
	*list = append(*list, store(d.spool, r.Index, r))
	d.Totals.Requests++
	d.Totals.Outcomes[r.Outcome.State]++
	d.Totals.Operations[r.Operation]++
	if r.Check.Result != "" {
		d.Totals.Starts[r.Check.Result]++
	}
	for _, kind := range r.Exceptions {
		d.Totals.Exceptions[kind]++
	}
}

// conclude completes the document after the log's last entry.
func (d *document) conclude() error {
	for _, r := range d.open {
		r.conclude(d.AsOf)
		d.finish(r)
	}
	d.Policy.end()
	for _, c := range d.Policy.Changes {
		if c.kind == membersChange {
			d.Totals.Exceptions[membersChange]++
		}
	}
	for range d.Policy.Freezes {
		d.Totals.Exceptions[frozen]++
	}
	// A name that no entry has may still be configured. Only a whole log with a detailed
	// policy rules that out, so otherwise it gets a warning and not an error.
	unknown := d.search.unknownNames()
	if len(unknown) > 0 && d.Policy.record.Detailed && d.Log.Slice == nil {
		return UnknownName{errors.New(strings.Join(unknown, "\n"))}
	}
	d.Warnings = slices.Concat(d.warnings(), unknown, d.search.doubts())
	return nil
}

// warnings says what is wrong with the log's requests, and what the log cannot show.
func (d *document) warnings() (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if n := d.Totals.Starts[startFailed]; n > 0 {
		say("%s failed the check of approvals; look for improper starts.", phrase.Count(n, "start", "starts"))
	}
	if n := d.Totals.Starts[startUnchecked]; n > 0 {
		say("%s could not be checked.", phrase.Count(n, "start", "starts"))
	}
	for _, loss := range d.Log.Losses {
		say("The log's %s", describeLoss(loss))
	}
	if slice := d.Log.Slice; slice != nil {
		say("The file is a slice, with only the entries %s. To see an earlier policy, freeze or step of a request takes a whole export.", during(slice.Span))
	}
	if !d.AsOf.Equal(d.Made) && request.Later(d.Filters.Since, d.Filters.Before).After(d.AsOf) {
		say("The file shows nothing after %s, which is before the period ends.", stamp(d.AsOf))
	}
	if d.unsought > 0 && d.withheld {
		say("This leaves out %s whose parameters are from before the slice.", phrase.Count(d.unsought, "request", "requests"))
	}
	return sentences
}

// PolicyScope says for which time the report knows the policy.
func (d *document) PolicyScope() string {
	s := d.Policy.AtStart
	if s == nil {
		return "No policy is recorded for this period, so who could approve what cannot be shown."
	}
	scope := "The policy in force at the start of the period, as recorded at " + stamp(s.Recorded) + "."
	if !s.Recorded.Before(d.Filters.Since) {
		scope = "The first policy that is recorded, in force from " + stamp(s.Recorded) + "."
	}
	if !s.Detailed {
		scope += " An earlier release recorded it, without break glass, exclusions or veto windows."
	}
	return scope
}
