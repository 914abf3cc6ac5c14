package request

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
)

const (
	day = 24 * time.Hour
	// MaxWait is the longest that an approved request may be kept waiting.
	MaxWait = 30 * day
)

// EarliestStart returns when a request that is approved at the given time may
// start. It is not ok if that is more than 30 days later.
func EarliestStart(window *config.Schedule, approved time.Time, delay time.Duration, startAt time.Time) (time.Time, bool) {
	t := approved.Add(delay)
	if t.Before(startAt) {
		t = startAt
	}
	t, ok := NextOpen(window, t)
	return t, ok && t.Sub(approved) <= MaxWait
}

// NextOpen returns the first time from t on that is inside the window, which
// is t itself for a nil one. It is not ok if there is none within a year.
func NextOpen(window *config.Schedule, t time.Time) (time.Time, bool) {
	if window == nil {
		return t, true
	}
	zone, err := time.LoadLocation(window.Zone)
	for end := t.Add(366 * day); err == nil && t.Before(end); {
		open, until := openUntilIn(zone, window, t)
		if open {
			return t, true
		}
		t = until
	}
	return time.Time{}, false
}

// OpenUntil reports whether a schedule is open at t, and a later time before which
// that does not change. A nil schedule is always open.
func OpenUntil(s *config.Schedule, t time.Time) (open bool, until time.Time) {
	if s == nil {
		return true, Never
	}
	zone, err := time.LoadLocation(s.Zone)
	if err != nil { // config has loaded it, from the zones that are built in if need be
		return false, Never
	}
	return openUntilIn(zone, s, t)
}

func isOpen(s *config.Schedule, t time.Time) bool {
	open, _ := OpenUntil(s, t)
	return open
}

// openUntilIn follows the clock on the wall: a schedule has none of an hour
// that is skipped, and both turns of one that is repeated.
func openUntilIn(zone *time.Location, s *config.Schedule, t time.Time) (open bool, until time.Time) {
	local := t.In(zone)
	_, offset := local.Zone()
	wall := t.UTC().Add(time.Duration(offset) * time.Second)
	// The schedule last opened, or would have, on this day.
	opened := wall.Add(-s.From).Truncate(day)
	since := wall.Sub(opened) - s.From
	// It can open or close only when the clock next shows From or To, or is changed.
	until = t.Add(day - since)
	if open = since < WindowLength(s) && opensOn(s, opened); open {
		until = t.Add(WindowLength(s) - since)
	}
	if _, change := local.ZoneBounds(); change.After(t) && change.Before(until) {
		until = change.In(t.Location())
	}
	return open, until
}

// WindowLength is how far the clock moves while the window is open.
func WindowLength(window *config.Schedule) time.Duration {
	if window.To < window.From {
		return window.To + day - window.From
	}
	return window.To - window.From
}

func opensOn(window *config.Schedule, date time.Time) bool {
	text := date.Format(time.DateOnly)
	return slices.Contains(window.Days, date.Weekday()) &&
		!slices.ContainsFunc(window.Except, func(d config.Dates) bool { return d.First <= text && text <= d.Last })
}
