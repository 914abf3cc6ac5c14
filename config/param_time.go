package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	timeNow      = "now"
	maxDaysAhead = 30
)

func checkTime(typed string, now time.Time, zone *time.Location) (string, error) {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(typed))
	switch {
	case strings.EqualFold(typed, timeNow) && !now.IsZero():
		t = now
	case err != nil:
		if t, err = spelledTime(typed, zone); err != nil {
			return "", err
		}
	}
	switch t = t.UTC(); {
	case !now.IsZero() && t.Sub(now) > maxDaysAhead*day:
		return "", fmt.Errorf("must be at most %d days ahead", maxDaysAhead)
	case t.Unix() < 0:
		return "", errors.New("must not be before 1970")
	}
	return t.Format(time.RFC3339), nil
}

const withOffset = "with its offset, as in 2026-12-26T02:00:00-08:00 or 2026-12-26 10:00 UTC"

var (
	// timeParts matches a date, a time of day and perhaps a zone.
	timeParts = regexp.MustCompile(`(?i)^(.+?)(?:T *|,? +(?:at +)?)(\d\d?(?::\d\d){1,2}(?:\.\d+)?(?: ?[ap]m\b)?|\d\d? ?[ap]m\b) *(.*)$`)
	utcOffset = regexp.MustCompile(`(?i)^(?:Z|UTC|GMT|(?:UTC|GMT)? ?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?)$`)
	// zoneName leaves out abbreviations, since CST and IST each stand for several zones.
	zoneName = regexp.MustCompile(`^[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+){1,2}$`)

	// No layout has the year last after numbers alone, since 01/02/2027 is two dates.
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts = []string{"15:04", "15:04:05", "3PM", "3:04PM", "3:04:05PM"}
)

// spelledTime reads a date and time. One that names no zone is in the requester's, which may be nil.
func spelledTime(typed string, zone *time.Location) (time.Time, error) {
	wall, named, ok := wallTime(typed)
	if named != "" {
		if zone = zoneNamed(named); zone == nil {
			return time.Time{}, errors.New("must end in a zone such as Europe/Berlin, or be given " + withOffset)
		}
	}
	switch {
	case zone == nil:
		return time.Time{}, errors.New("must be now, or a time " + withOffset)
	case !ok:
		return time.Time{}, errors.New("must be now, or a date and time such as 2026-12-26 02:00")
	}
	return localTime(wall, zone)
}

// wallTime returns what the clocks show, as if in UTC, and whatever follows the time of day.
func wallTime(typed string) (wall time.Time, zone string, ok bool) {
	parts := timeParts.FindStringSubmatch(typed)
	if parts == nil {
		return time.Time{}, "", false
	}
	text := strings.ReplaceAll(parts[1], ",", " ") + " " + strings.ToUpper(strings.ReplaceAll(parts[2], " ", ""))
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			if wall, err := time.Parse(date+" "+clock, text); err == nil {
				return wall, parts[3], true
			}
		}
	}
	return time.Time{}, "", false
}

// zoneNamed returns nil for what is neither an offset nor a place.
func zoneNamed(name string) *time.Location {
	if parts := utcOffset.FindStringSubmatch(name); parts != nil {
		ahead, _ := time.ParseDuration(parts[1] + "0" + parts[2] + "h0" + parts[3] + "m") // the pattern admits only digits
		return time.FixedZone(name, int(ahead.Seconds()))
	}
	if !zoneName.MatchString(name) {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

// localTime finds the one instant at which the zone's clocks show the wall time.
func localTime(wall time.Time, zone *time.Location) (time.Time, error) {
	var found time.Time
	// These two lie on either side of any change of the clocks near that time.
	for _, near := range []time.Time{wall.Add(-day), wall.Add(day)} {
		_, offset := near.In(zone).Zone()
		switch t := wall.Add(-time.Duration(offset) * time.Second); {
		case t.In(zone).Format(time.DateTime) != wall.Format(time.DateTime):
		case !found.IsZero() && !found.Equal(t):
			return time.Time{}, fmt.Errorf("happens twice in %s, where the clocks go back; give it %s", zone, withOffset)
		default:
			found = t
		}
	}
	if found.IsZero() {
		return time.Time{}, fmt.Errorf("does not exist in %s, where the clocks skip it; choose another", zone)
	}
	return found, nil
}
