package request

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02 15:04 -07", text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func hours(zone string, from, to float64, days ...time.Weekday) *config.Schedule {
	if days == nil {
		days = []time.Weekday{0, 1, 2, 3, 4, 5, 6}
	}
	return &config.Schedule{Zone: zone, Days: days, From: time.Duration(from * float64(time.Hour)), To: time.Duration(to * float64(time.Hour))}
}

func TestNextOpen(t *testing.T) {
	const la, sydney, santiago = "America/Los_Angeles", "Australia/Sydney", "America/Santiago"
	holidays := hours(la, 22, 6)
	holidays.Except = []config.Dates{{First: "2028-12-21", Last: "2029-01-03"}}
	for _, c := range []struct {
		name       string
		window     *config.Schedule
		from, want string // want is empty if it is open
	}{
		{"before opening", hours(la, 9, 16), "2026-06-05 08:59 -07", "2026-06-05 09:00 -07"},
		{"at opening", hours(la, 9, 16), "2026-06-05 09:00 -07", ""},
		{"at closing", hours(la, 9, 16), "2026-06-05 16:00 -07", "2026-06-06 09:00 -07"},
		{"a whole day, before midnight", hours(la, 0, 24, time.Friday), "2026-06-05 23:59 -07", ""},
		{"a whole day, at midnight", hours(la, 0, 24, time.Friday), "2026-06-06 00:00 -07", "2026-06-12 00:00 -07"},
		{"Friday night, before midnight", hours(la, 22, 6, time.Friday), "2026-06-05 23:59 -07", ""},
		{"Friday night, after midnight", hours(la, 22, 6, time.Friday), "2026-06-06 05:59 -07", ""},
		{"Friday's small hours are Thursday's", hours(la, 22, 6, time.Friday), "2026-06-05 01:00 -07", "2026-06-05 22:00 -07"},
		{"the night before a holiday", holidays, "2028-12-21 05:00 -08", ""},
		{"holidays over a leap year's end", holidays, "2028-12-21 06:00 -08", "2029-01-04 22:00 -08"},
		{"a night of 23 hours", hours(la, 9, 16), "2026-03-07 16:00 -08", "2026-03-08 09:00 -07"},
		{"a night of 25 hours", hours(la, 9, 16), "2026-10-31 16:00 -07", "2026-11-01 09:00 -08"},
		{"a skipped opening", hours(la, 2.5, 4), "2026-03-08 01:59 -08", "2026-03-08 03:00 -07"},
		{"a skipped window", hours(la, 2, 3), "2026-03-08 01:59 -08", "2026-03-09 02:00 -07"},
		{"a repeated opening, first", hours(la, 1.5, 4), "2026-11-01 00:00 -07", "2026-11-01 01:30 -07"},
		{"a repeated opening, second", hours(la, 1.5, 4), "2026-11-01 01:00 -08", "2026-11-01 01:30 -08"},
		{"a repeated closing", hours(la, 22, 1.5), "2026-11-01 01:30 -07", "2026-11-01 01:00 -08"},
		{"south, Friday night after midnight", hours(sydney, 22, 6, time.Friday), "2026-06-06 00:00 +10", ""},
		{"south, Saturday before midnight", hours(sydney, 22, 6, time.Friday), "2026-06-06 23:59 +10", "2026-06-12 22:00 +10"},
		{"south, a skipped opening", hours(sydney, 2.5, 4), "2026-10-04 01:59 +10", "2026-10-04 03:00 +11"},
		{"south, after the skip", hours(sydney, 2.5, 4), "2026-10-04 04:00 +11", "2026-10-05 02:30 +11"},
		{"south, a repeated opening, first", hours(sydney, 2.5, 4), "2026-04-05 01:00 +11", "2026-04-05 02:30 +11"},
		{"south, a repeated opening, second", hours(sydney, 2.5, 4), "2026-04-05 02:00 +10", "2026-04-05 02:30 +10"},
		{"south, a skipped midnight", hours(santiago, 0, 24, time.Sunday), "2025-09-06 23:59 -04", "2025-09-07 01:00 -03"},
		{"south, a midnight put off", hours(santiago, 0, 24, time.Sunday), "2025-04-05 23:59 -03", "2025-04-06 00:00 -04"},
	} {
		if c.want == "" {
			c.want = c.from
		}
		if got, ok := NextOpen(c.window, instant(t, c.from)); !ok || !got.Equal(instant(t, c.want)) {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, ok, c.want)
		}
	}
}

func TestAWindowThatCannotBeFoundStaysShut(t *testing.T) {
	forYears := hours("UTC", 0, 24)
	forYears.Except = []config.Dates{{First: "2000-01-01", Last: "2100-01-01"}}
	for _, window := range []*config.Schedule{forYears, hours("Mars/Olympus", 0, 24)} {
		if got, ok := NextOpen(window, noon); ok {
			t.Errorf("%+v opens at %v", window, got)
		}
	}
}

func TestEarliestStart(t *testing.T) {
	for _, c := range []struct {
		window               *config.Schedule
		delay, startIn, want time.Duration
	}{
		{nil, time.Hour, -day, time.Hour},
		{nil, time.Hour, 2 * time.Hour, 2 * time.Hour},
		{hours("UTC", 9, 13), time.Hour, 0, 21 * time.Hour},
		{nil, MaxWait, 0, MaxWait},
		{hours("UTC", 9, 12), MaxWait, 0, MaxWait + 21*time.Hour},
	} {
		if got, ok := EarliestStart(c.window, noon, c.delay, noon.Add(c.startIn)); got.Sub(noon) != c.want || ok != (c.want <= MaxWait) {
			t.Errorf("%+v: got %v, %v", c, got, ok)
		}
	}
}
