package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // hosts and containers may have no zone files
)

const (
	maxSchedules  = 100
	maxExceptions = 1000
)

func readSchedules(v value) map[string]*Schedule {
	schedules := map[string]*Schedule{}
	for _, e := range v.named(maxSchedules) {
		s := e.section("zone", "days", "from", "to", "except")
		schedule := &Schedule{
			Name:   e.key,
			Zone:   s.required("zone", "America/New_York").zone(),
			Days:   readDays(s.optional("days")),
			From:   s.optional("from").clock(0),
			To:     s.optional("to").clock(day),
			Except: readExceptions(s.optional("except")),
		}
		if schedule.From == schedule.To || schedule.From == day {
			s.optional("from").refuse("must be before 24:00, and differ from to; leave both out for whole days")
		}
		schedules[e.key] = schedule
	}
	return schedules
}

func readScheduleName(v value, schedules map[string]*Schedule) *Schedule {
	name := v.term()
	if name != "" && schedules[name] == nil {
		v.refuse("must name one of the schedules; %s", suggest(name, slices.Sorted(maps.Keys(schedules))))
	}
	return schedules[name]
}

// placeName leaves out Local, which differs between replicas, and EST and its
// like, which keep no summer time.
var placeName = regexp.MustCompile(`^(UTC|[A-Z][A-Za-z]+(/[A-Z][\w+-]+)+)$`)

func (v value) zone() string {
	name := v.term()
	if _, err := time.LoadLocation(name); name != "" && (err != nil || !placeName.MatchString(name)) {
		v.refuse("must be UTC or a time zone's full name, such as America/New_York")
	}
	return name
}

func readDays(v value) (days []time.Weekday) {
	week := []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday, time.Saturday, time.Sunday}
	if v.absent() {
		return week
	}
	for _, item := range v.someItems(len(week)) {
		text := strings.ToLower(item.term())
		i := slices.IndexFunc(week, func(d time.Weekday) bool {
			return len(text) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), text)
		})
		switch {
		case text == "":
		case i < 0:
			item.refuse("must be one of mon, tue, wed, thu, fri, sat, sun")
		case slices.Contains(days, week[i]):
			item.refuse("repeats an earlier day; remove it")
		default:
			days = append(days, week[i])
		}
	}
	return days
}

func (v value) clock(fallback time.Duration) time.Duration {
	text := v.term()
	t, err := time.Parse("15:04", text)
	switch {
	case text == "24:00":
		return day
	case err == nil:
		return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
	case text != "":
		v.refuse("must be a time from '00:00' to '24:00', such as '16:30'")
	}
	return fallback
}

func readExceptions(v value) (except []Dates) {
	items := v.items()
	if len(items) > maxExceptions {
		v.refuse("takes at most %d items", maxExceptions)
		return nil
	}
	for _, item := range items {
		text := item.term()
		first, last, isRange := strings.Cut(text, "..")
		if !isRange {
			last = first
		}
		dates := Dates{strings.TrimSpace(first), strings.TrimSpace(last)}
		_, badFirst := time.Parse(time.DateOnly, dates.First)
		_, badLast := time.Parse(time.DateOnly, dates.Last)
		switch {
		case text == "":
		case badFirst != nil || badLast != nil:
			item.refuse("must be a date such as 2026-11-26, or a range such as 2026-12-21..2027-01-03")
		case dates.Last < dates.First:
			item.refuse("ends before it starts; check the years")
		}
		except = append(except, dates)
	}
	return except
}
