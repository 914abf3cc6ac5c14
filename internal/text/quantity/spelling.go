package quantity

import (
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	// isoDuration has no years or months, whose length varies.
	isoDuration  = regexp.MustCompile(`(?i)^P((?:[0-9.]+[WD])*)(?:T((?:[0-9.]+[HMS])+))?$`)
	durationPart = regexp.MustCompile(`^([0-9]*\.?[0-9]+|[0-9]+,[0-9]{1,2}) *([A-Za-z]+),? *(?:and +)?`)
)

func unitNamed(name string) (time.Duration, bool) {
	switch strings.ToLower(name) {
	case "w", "wk", "wks", "week", "weeks":
		return 7 * day, true
	case "d", "day", "days":
		return day, true
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, true
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, true
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, true
	}
	return 0, false
}

// spelledDuration reads "1 hour 30 min" and PT1H30M. Each unit must be smaller than the one before.
func spelledDuration(text string) (total time.Duration, ok bool) {
	if iso := isoDuration.FindStringSubmatch(text); iso != nil {
		text = strings.ToLower(iso[1] + iso[2])
	}
	for last := time.Duration(math.MaxInt64); ; {
		part := durationPart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		unit, known := unitNamed(part[2])
		seconds, err := time.ParseDuration(strings.Replace(part[1], ",", ".", 1) + "s")
		maybeMonths := part[2] == "M" && last > day
		if !known || err != nil || unit >= last || maybeMonths || seconds > (math.MaxInt64-total)/(unit/time.Second) {
			return 0, false
		}
		total, last = total+seconds*(unit/time.Second), unit
		if text = text[len(part[0]):]; text == "" {
			return total, true
		}
	}
}

// numberForms capture a number's whole part and its fraction. None matches
// 1,200 or 1.200, where the mark may be a point or may separate thousands.
var numberForms = []*regexp.Regexp{
	regexp.MustCompile(`^\+?([0-9]*)\.([0-9]{1,2}|[0-9]{4,})$`),
	regexp.MustCompile(`^\+?([0-9]+)(?:,([0-9]{1,2}))?$`),
	regexp.MustCompile(`^\+?([1-9][0-9]{0,2}(?:[ _'][0-9]{3})+)(?:[.,]([0-9]+))?$`),
	regexp.MustCompile(`^\+?([1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})\.([0-9]+)$`), // India groups by two as well
	regexp.MustCompile(`^\+?([1-9][0-9]{0,2}(?:\.[0-9]{3})+),([0-9]+)$`),
	regexp.MustCompile(`^\+?([1-9][0-9]{0,2}(?:(?:,[0-9]{3}){2,}|(?:\.[0-9]{3}){2,}))()$`),
}

var groupMarks = strings.NewReplacer(",", "", ".", "", " ", "", "_", "", "'", "")

// PlainNumber respells a number such as 1.200,50 or 3.0 for [ParseDecimal]. It
// returns anything else as it is, and so a number that could be read in two ways.
func PlainNumber(text string) string {
	for _, form := range numberForms {
		if parts := form.FindStringSubmatch(text); parts != nil {
			return strings.TrimSuffix("0"+groupMarks.Replace(parts[1])+"."+strings.TrimRight(parts[2], "0"), ".")
		}
	}
	return text
}
