package server

import (
	"context"
	"log/slog"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/metrics"
)

// observer counts and logs each committed audit entry. It logs ids alone:
// reasons, parameters, notes and names are for readers of the audit log.
func observer(m *metrics.Metrics, log *slog.Logger) func(audit.Entry) {
	return func(e audit.Entry) {
		m.Event(e.Event)
		attrs := make([]slog.Attr, 0, 5)
		for _, field := range [][2]string{
			{"event", string(e.Event)}, {"request", e.Request}, {"operation", string(e.Operation)},
			{"actor", string(e.Actor)}, {"person", string(e.Person)},
		} {
			if field[1] != "" {
				attrs = append(attrs, slog.String(field[0], field[1]))
			}
		}
		log.LogAttrs(context.Background(), slog.LevelInfo, "event", attrs...)
	}
}
