// Package auditview shows the audit log to people: as a list, a spreadsheet or
// a request's story. Whatever an entry holds stays text.
package auditview

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Query is a filter as somebody typed it. An empty field matches everything.
type Query struct{ Person, Operation, Request, Since, Until string }

// A Filter must be shown every entry, in order.
type Filter func(audit.Entry) bool

// Filter checks the query. Ages such as "24h" count back from now.
func (q Query) Filter(now time.Time) (Filter, error) {
	person, err := parsePerson(q.Person)
	if err != nil {
		return nil, err
	}
	span, err := q.Span(now)
	if err != nil {
		return nil, err
	}
	thread := audit.NewThread(RequestID(q.Request))
	return func(e audit.Entry) bool {
		return (q.Request == "" || thread.Takes(e)) &&
			(person == "" || involves(e, person)) &&
			(q.Operation == "" || strings.EqualFold(q.Operation, string(e.Operation))) &&
			span.Contains(e.Time)
	}, nil
}

// Span checks the query's times.
func (q Query) Span(now time.Time) (audit.Span, error) {
	since, _, err := parseTime(q.Since, now)
	if err != nil {
		return audit.Span{}, fmt.Errorf("--since %w", err)
	}
	_, until, err := parseTime(q.Until, now)
	if err != nil {
		return audit.Span{}, fmt.Errorf("--until %w", err)
	}
	if q.Until != "" && !since.Before(until) {
		return audit.Span{}, errors.New("--since is later than --until")
	}
	return audit.Span{Since: since.UTC(), Before: until.UTC()}, nil
}

// RequestID returns a typed id as the log spells it.
func RequestID(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func parsePerson(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" || typed == string(audit.Server) || strings.HasPrefix(typed, request.TokenPrefix) || strings.HasPrefix(typed, audit.HostPrefix) {
		return typed, nil
	}
	if !config.UserID(typed).Valid() {
		return "", errors.New("--person takes a Slack user id such as U012AB3CD, token:NAME, host:USER or server; 'countersign admin people' shows the ids")
	}
	return typed, nil
}

func involves(e audit.Entry, person string) bool {
	actor := string(e.Actor)
	if account, via, ok := strings.Cut(actor, " (SUDO_USER="); ok && (person == account || person == audit.HostPrefix+strings.TrimSuffix(via, ")")) {
		return true
	}
	return actor == person || string(e.Person) == person || string(e.For) == person
}

// parseTime returns the span that a typed time names: a day, minute or second.
func parseTime(typed string, now time.Time) (start, end time.Time, err error) {
	if typed = strings.TrimSpace(typed); typed == "" {
		return start, end, nil
	}
	stamp := strings.Replace(strings.TrimSuffix(typed, " UTC"), " ", "T", 1)
	for layout, span := range map[string]time.Duration{
		time.DateOnly: 24 * time.Hour, "2006-01-02T15:04": time.Minute, "2006-01-02T15:04Z07:00": time.Minute,
		"2006-01-02T15:04:05": time.Second, time.RFC3339: time.Second,
	} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return t, t.Add(span), nil
		}
	}
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(typed, "d"); ok {
		typed, scale = days+"h", 24
	}
	const century = 100 * 365 * 24 * time.Hour
	if age, err := time.ParseDuration(typed); err == nil && age >= 0 && age <= century/scale {
		return now.Add(-age * scale), now.Add(-age * scale), nil
	}
	return start, end, errors.New("takes a UTC date (2026-03-01), a time (2026-03-01T09:30:00-08:00) or an age (90m, 24h, 7d)")
}
