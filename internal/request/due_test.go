package request

import (
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	zero := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(minutes int) time.Time { return zero.Add(time.Duration(minutes) * time.Minute) }
	caller := Terms{RunBy: Caller}
	for name, c := range map[string]struct {
		r    Request
		due  int
		task Task
	}{
		"unverified":      {Request{State: Unverified}, 60, Expire},
		"pending":         {Request{State: Pending, RemindAt: at(45)}, 45, Remind},
		"reminded":        {Request{State: Pending}, 60, Expire},
		"preview":         {Request{State: Pending, Created: at(1), RemindAt: at(45), Preview: &Preview{}}, 1, RunPreview},
		"frozen preview":  {Request{State: Pending, Preview: &Preview{}, Hold: &Hold{Until: Never}}, 60, Expire},
		"scheduled":       {Request{State: Scheduled, RunAt: at(10)}, 10, TryStart},
		"held":            {Request{State: Scheduled, RunAt: at(10), Hold: &Hold{Until: at(20)}}, 20, TryStart},
		"objected":        {Request{State: Scheduled, RunAt: at(10), Objections: []Objection{{}}, RecheckAt: at(10)}, 10, CheckObjections},
		"a caller's":      {Request{State: Scheduled, RunAt: at(10), Terms: caller}, 60, Expire},
		"a caller's held": {Request{State: Scheduled, RunAt: at(10), Terms: caller, Hold: &Hold{Until: at(20)}}, 20, Release},
		"running":         {Request{State: Running, Grant: &Grant{State: GrantActive, Due: at(5)}}, 60, GiveUp},
		"granted":         {Request{State: Unknown, Grant: &Grant{State: GrantActive, Due: at(90)}}, 90, TendGrant},
		"unreviewed":      {Request{State: Succeeded, Glass: &Glass{AlertAt: at(90)}}, 90, AlertOverdue},
	} {
		r, due := &c.r, at(c.due)
		r.Expires = at(60)
		if early, got := r.Next(due.Add(-1), false), r.Next(due, false); !r.Due().Equal(due) || early != NoTask || got != c.task {
			t.Errorf("%s: due at %v with task %d, and just before with %d", name, r.Due(), got, early)
		}
		if late := r.Next(at(60), true); r.State.Open() && late != Expire {
			t.Errorf("%s: once it has expired, the task is %d", name, late)
		}
		if redefined := r.Next(due, true); r.State.Open() && c.task != Expire && redefined != Void {
			t.Errorf("%s: once it is redefined, the task is %d", name, redefined)
		}
	}
	if over, unknown := (&Request{State: Denied}).Due(), (&Request{State: Unknown}).Due(); !over.IsZero() || unknown != Never {
		t.Errorf("a denied request is due at %v, and an unknown one at %v", over, unknown)
	}
}
