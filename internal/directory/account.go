package directory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
)

// An Account is a person's entry in the directory.
type Account struct {
	ID     config.UserID `json:"id"`
	Name   string        `json:"name"`
	Zone   string        `json:"zone"` // the person's own time zone, in which they type times
	Status Status        `json:"status"`
	// Address is empty if the profile has none, or the app lacks [AddressScope]. No [Snapshot] stores it.
	Address Address `json:"-"`
}

// A Status says what kind of account it is. Only a FullMember can do anything.
type Status string

// The statuses, worded to follow "is". A [Snapshot] stores them in these words.
const (
	FullMember  Status = "a full member"
	Guest       Status = "a guest"
	Bot         Status = "a bot"
	Deactivated Status = "deactivated"
	Outsider    Status = "from another organisation"
)

// Location is nil if the person's zone is not known.
func (a Account) Location() *time.Location {
	if a.Zone == "" {
		return nil
	}
	zone, _ := time.LoadLocation(a.Zone)
	return zone
}

// Missing reports whether Slack has no account with the id.
func (a Account) Missing() bool { return a.Status == Outsider && a.Name == "" }

// AllDeactivated reports whether there are people, and each was deactivated when last looked up.
func (d *Directory) AllDeactivated(ctx context.Context, people ...config.UserID) bool {
	for _, id := range people {
		if !id.Valid() {
			return false
		}
		if account, _ := d.Account(ctx, id, ToStop); account.Status != Deactivated {
			return false
		}
	}
	return len(people) > 0
}

// ErrPending means that a look-up has begun, and that asking again will get its answer.
var ErrPending = errors.New("a look-up is still on its way")

// MayBeTold reports whether a person may get a direct message, as only a full member
// may. It never waits, which would hold up other messages. For an alarm it makes do
// with the last known account or, if there is none, with an id that a group lists.
func (d *Directory) MayBeTold(ctx context.Context, id config.UserID, level priority.Level) (bool, error) {
	why := Purpose{maxAge: interactAge, lastKnown: level == priority.Alarm}
	if level == priority.Call {
		why.maxAge = callAge
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	account, err := d.Account(ended, id, why)
	switch {
	case account.Status == FullMember, why.lastKnown && account.Status == "" && d.Lists(id):
		return true, nil
	case errors.Is(err, context.Canceled):
		return false, ErrPending
	}
	return false, err
}

// Lists reports whether the configuration itself names the person in some group.
func (d *Directory) Lists(id config.UserID) bool {
	for _, group := range d.groups {
		if slices.Contains(group.Users, id) {
			return true
		}
	}
	return false
}
