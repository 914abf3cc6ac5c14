package gate

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

const maxOpenRequests = 20

// mayRun refuses during a freeze or a cooldown.
func (v *view) mayRun(requester *Person, op *config.Operation, site Installation) error {
	if site.Freeze.stops(op.Name) {
		return errFrozen
	}
	last, ok := requester.LastRun[op.Name]
	if !ok || op.Cooldown == 0 {
		return nil
	}
	r, err := v.request(last)
	if err != nil || r.State == Failed {
		return err
	}
	ended := v.now // at the earliest, if it is still running
	if r.Ending != nil {
		ended = r.Ending.At
	}
	if end := ended.Add(op.Cooldown); v.now.Before(end) {
		return refuse(TooSoon, fmt.Sprintf("%s is in its cooldown after request %s.", op.Name, r.ID)).until(end)
	}
	return nil
}

// fits makes sure now that every challenge of the request can be issued later.
func (c *change) fits(r *Request) error {
	const longestUserID = 21
	p := c.payload(r, UserID(strings.Repeat("U", longestUserID)), verify.RoleApprove, r.Expires)
	if r.Preview != nil {
		p.Preview = strings.Repeat("x", maxPreview)
	}
	excess := p.Size() - verify.MaxPayload
	if excess <= 0 {
		return nil
	}
	field, longest := ReasonField, r.Reason
	for name, value := range r.Params {
		if len(value) > len(longest) {
			field, longest = name, value
		}
	}
	if len(r.Command) > len(longest) {
		field = "command"
	}
	return invalid(field, fmt.Sprintf("The request is %d bytes too long for a challenge. Shorten the %s.", excess, field))
}

func (c *change) withinLimits(r *Request) error {
	open := 0
	for _, other := range c.live(r.Requester) {
		if c.stillOpen(other) == nil {
			open++
		}
	}
	if open >= maxOpenRequests {
		return refuse(TooSoon, fmt.Sprintf("You have %d open requests, which is the limit. Finish or cancel one first.", open))
	}
	p := c.person(r.Requester)
	if next, ok := (quota{c.cfg.Limits.UserRequestsPerMinute, time.Minute}).take(&p.Pace, c.now); !ok {
		return refuse(TooSoon, "You are making requests too quickly.").until(next)
	}
	c.savePerson(p)
	if IsBuiltin(r.Operation) {
		return nil // other people's flood must not keep an admin from unlocking or enrolling
	}
	if next, ok := (quota{c.cfg.Limits.RequestsPerMinute, time.Minute}).take(&c.site.Pace, c.now); !ok {
		return refuse(TooSoon, "Countersign is getting too many requests.").until(next)
	}
	c.saveSite()
	return nil
}

// A quota is a bucket of count tokens that fills in period.
type quota struct {
	count  int
	period time.Duration
}

// These bound what a Slack account can put in the channel without an enrolled device.
var (
	enrolmentQuota = quota{10, 24 * time.Hour}
	inboxQuota     = quota{30, time.Hour}
)

// take takes a token from a bucket that is next full at *full. If there is
// none, it says when there will be.
func (q quota) take(full *time.Time, now time.Time) (next time.Time, ok bool) {
	owed := max(0, full.Sub(now))
	if owed > 2*q.period {
		owed = 0 // written by a clock that was wrong, which must not shut everybody out
	}
	after := now.Add(owed + q.period/time.Duration(q.count))
	if next = after.Add(-q.period); next.After(now) {
		return next, false
	}
	*full = after
	return now, true
}
