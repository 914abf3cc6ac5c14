package outbox

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

// alarms are the events that the main channel must hear of at once. What ends
// an alarm is one too, so that the two keep their order.
var alarms = []audit.Event{
	audit.Frozen, audit.Unfrozen, audit.Suspended, audit.Offboarded, audit.Restored, audit.ConfigChanged, audit.KeyChanged, audit.BackupOpened, audit.CommitsLost,
}

// Housekeeping reports whether the message is for the channel of notices.
func (m Message) Housekeeping() bool {
	return m.To == "" && m.Request == "" && (m.Kind == Checkpoint || (m.Kind == Event && !slices.Contains(alarms, m.Entry.Event)))
}

func rank(m Message, r *request.Request) priority.Level {
	alarmIf := func(urgent bool) priority.Level {
		if urgent {
			return priority.Alarm
		}
		return priority.Card
	}
	if m.Housekeeping() {
		return priority.Notice
	}
	switch m.Kind {
	case Redraw:
		return priority.Refresh
	case Approvers, Call:
		return priority.Call
	case Event, Report, Glass, Reviewers:
		return priority.Alarm
	case Outcome:
		return alarmIf(r.State == request.Unknown || (r.Result != nil && r.Result.Refused))
	case Revert:
		return alarmIf(r.Grant.Outstanding())
	case Card:
		return alarmIf((r.State == request.Denied || r.State == request.Cancelled) && r.Result.By != "") // somebody stopped it
	case Checkpoint, Probe:
	}
	return priority.Card
}

// Channel returns where a message about r, which may be nil, goes if it is for nobody in particular.
func (m Message) Channel(p *policy.Policy, r *request.Request) config.ChannelID {
	switch {
	case m.Kind == Probe:
		return m.Problem.Channel
	case m.Housekeeping():
		return cmp.Or(p.Slack.Notices, p.Slack.Channel)
	}
	return p.Channel(r)
}
