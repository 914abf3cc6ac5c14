package request

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

var noon = time.Date(2025, 6, 10, 12, 0, 0, 0, time.UTC)

var both = []config.GroupName{"finance", "security"}

// ready returns a request that may start, but only just.
func ready() (*Request, Facts) {
	r := &Request{
		Terms: Terms{Requester: "URAE", Holders: []config.UserID{"UHOLDER"}, Requesters: "ops", RequesterIn: "oncall",
			Excluded: []config.UserID{"UEXCLUDED"}, Quorum: config.Quorum{{Group: "finance", Count: 1}, {Group: "security", Count: 1}}}, State: Scheduled, RunAt: noon, Expires: noon.Add(1),
		Proof:     &Proof{User: "URAE", Device: "URAE"},
		Approvals: []Proof{{User: "USAM", Device: "USAM", Groups: both}, {User: "USUE", Device: "USUE", Groups: both}},
		Preview:   &Preview{Digest: "seen"},
	}
	f := Facts{Circumstances: Circumstances{Now: noon, CooldownEnds: noon}, LookedUp: noon.Add(-maxLookupAge), Preview: "seen", People: map[config.UserID]Participant{}}
	for _, id := range []config.UserID{"URAE", "USAM", "USUE", "UHOLDER", "UEXCLUDED"} {
		f.People[id] = Participant{Membership: Inside, Groups: []config.GroupName{"finance", "security", "ops", "oncall", "sre"}, Devices: []verify.Fingerprint{"spare", verify.Fingerprint(id)}}
	}
	return r, f
}

func TestEachGuardStopsAStartByItself(t *testing.T) {
	signer := func(id config.UserID, edit func(*Participant)) func(*Request, *Facts) {
		return func(_ *Request, f *Facts) {
			s := f.People[id]
			edit(&s)
			f.People[id] = s
		}
	}
	secondApprover := func(id config.UserID) func(*Request, *Facts) {
		return func(r *Request, _ *Facts) { r.Approvals[1] = Proof{User: id, Device: "spare", Groups: both} }
	}
	evenings := &config.Schedule{Zone: "UTC", Days: []time.Weekday{noon.Weekday()}, From: 18 * time.Hour, To: 20 * time.Hour}
	glass := func(group config.GroupName, frozen bool) func(*Request, *Facts) {
		return func(r *Request, f *Facts) {
			r.Approvals, r.Glass = nil, &Glass{Proof: Proof{User: "URAE", Group: group, Device: "spare"}}
			f.Window, f.Frozen = evenings, frozen
		}
	}
	for name, c := range map[string]struct {
		edit   func(*Request, *Facts)
		action Verdict
		cause  Cause
	}{
		"nothing":                             {func(*Request, *Facts) {}, Start, ""},
		"a pipeline":                          {func(r *Request, _ *Facts) { r.Origin, r.Proof = Pipeline, nil }, Start, ""},
		"no preview step":                     {func(r *Request, f *Facts) { r.Preview, f.Preview = nil, "" }, Start, ""},
		"running":                             {func(r *Request, _ *Facts) { r.State = Running }, Refuse, Closed},
		"expired":                             {func(r *Request, _ *Facts) { r.Expires = noon }, Refuse, TimedOut},
		"redefined":                           {func(_ *Request, f *Facts) { f.Redefined = true }, Refuse, Redefined},
		"no requester's code":                 {func(r *Request, _ *Facts) { r.Proof = nil }, Refuse, NotVerified},
		"pending":                             {func(r *Request, _ *Facts) { r.State = Pending }, Refuse, NotApproved},
		"an approval short":                   {func(r *Request, _ *Facts) { r.Approvals = r.Approvals[:1] }, Refuse, NotApproved},
		"one person twice":                    {secondApprover("USAM"), Refuse, NotApproved},
		"the requester approves":              {secondApprover("URAE"), Refuse, NotApproved},
		"the person behind it approves":       {func(r *Request, _ *Facts) { r.For = "USUE" }, Refuse, NotApproved},
		"its people have gone":                {func(_ *Request, f *Facts) { f.Abandoned = true }, Abort, Abandoned},
		"a holder approves":                   {secondApprover("UHOLDER"), Refuse, NotApproved},
		"veto window":                         {func(r *Request, _ *Facts) { r.RunAt = noon.Add(1) }, Refuse, TooEarly},
		"an excluded person approves":         {secondApprover("UEXCLUDED"), Refuse, NotApproved},
		"both for one seat":                   {func(r *Request, _ *Facts) { r.Approvals[0].Groups, r.Approvals[1].Groups = both[:1], both[:1] }, Refuse, NotApproved},
		"outside the window":                  {func(_ *Request, f *Facts) { f.Window = evenings }, Postpone, OutsideWindow},
		"the window stays shut":               {func(_ *Request, f *Facts) { f.Window = &config.Schedule{Zone: "UTC"} }, Abort, OutsideWindow},
		"the earlier grant is being reverted": {func(_ *Request, f *Facts) { f.SameGrantBusy = true }, Wait, SameGrantBusy},
		"left one group of two":               {signer("USAM", func(s *Participant) { s.Groups = both[1:] }), Start, ""},
		"left both":                           {signer("USAM", func(s *Participant) { s.Groups = nil }), Withdraw, Lapsed},
		"requester no longer on call":         {signer("URAE", func(s *Participant) { s.Groups = []config.GroupName{"ops"} }), Withdraw, Lapsed},
		"glass":                               {glass("sre", false), Start, ""},
		"glass, no longer entitled":           {glass("others", false), Withdraw, Lapsed},
		"glass in a freeze":                   {glass("sre", true), Wait, Frozen},
		"frozen":                              {func(_ *Request, f *Facts) { f.Frozen = true }, Wait, Frozen},
		"cooldown":                            {func(_ *Request, f *Facts) { f.CooldownEnds = noon.Add(1) }, Wait, Cooldown},
		"card not shown":                      {func(r *Request, _ *Facts) { r.Unseen = time.Minute }, Wait, Unseen},
		"a denial to check":                   {func(r *Request, _ *Facts) { r.Objections = []Objection{{User: "UADA"}} }, Wait, Objected},
		"not looked up":                       {func(_ *Request, f *Facts) { delete(f.People, "USUE") }, Wait, Unconfirmed},
		"looked up too long ago":              {func(_ *Request, f *Facts) { f.LookedUp = f.LookedUp.Add(-1) }, Wait, Unconfirmed},
		"no longer a member":                  {signer("USAM", func(s *Participant) { s.Membership = Outside }), Withdraw, Lapsed},
		"suspended":                           {signer("USAM", func(s *Participant) { s.Suspended = true }), Withdraw, Lapsed},
		"device revoked":                      {signer("USAM", func(s *Participant) { s.Devices = s.Devices[:1] }), Withdraw, Lapsed},
		"requester suspended":                 {signer("URAE", func(s *Participant) { s.Suspended = true }), Withdraw, Lapsed},
		"preview changed":                     {func(_ *Request, f *Facts) { f.Preview = "other" }, Abort, PreviewChanged},
		"preview never shown":                 {func(r *Request, f *Facts) { r.Preview.Digest, f.Preview = "", "" }, Abort, PreviewChanged},
	} {
		r, f := ready()
		c.edit(r, &f)
		d := Decide(r, f)
		if d.Verdict != c.action || d.Cause != c.cause || (d.Verdict == Withdraw) != (len(d.Lapsed) > 0) {
			t.Errorf("%s: got %+v, want action %d and cause %q", name, d, c.action, c.cause)
		}
		if err := r.Start(f, time.Minute); (err == nil) != (c.action == Start) {
			t.Errorf("%s: Start returned %v", name, err)
		}
	}
}

func TestWhoseCodeIsWanted(t *testing.T) {
	for _, c := range []struct {
		state   State
		origin  Origin
		preview Digest
		user    config.UserID
		want    Cause
	}{
		{Unverified, Person, "", "URAE", ""},
		{Unverified, Person, "seen", "UADA", NotVerified},
		{Pending, Person, "seen", "UADA", ""},
		{Pending, Person, "seen", "URAE", OwnRequest},
		{Pending, Pipeline, "seen", "UHOLDER", OwnRequest},
		{Pending, NewDevice, "seen", "URAE", ""},
		{Pending, Person, "seen", "USAM", AlreadyApproved},
		{Scheduled, Person, "seen", "UADA", FullyApproved},
		{Pending, Person, "seen", "UFINANCE", NoOpenSeat},
		{Pending, Person, "seen", "UEXCLUDED", Excluded},
		{Pending, Person, "", "UADA", NoPreview},
	} {
		r, _ := ready()
		r.State, r.Origin, r.Preview.Digest = c.state, c.origin, c.preview
		r.Approvals, r.Approvals[0].Groups = r.Approvals[:1], both[:1]
		if got := r.RefusesCode(Approver{c.user, map[config.UserID][]config.GroupName{"UADA": both, "UFINANCE": both[:1]}[c.user]}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
