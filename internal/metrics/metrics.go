// Package metrics holds what Countersign tells Prometheus. Every label comes
// from a fixed set in the code, so nothing that a person typed can reach one.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// Metrics is one server's registry.
type Metrics struct {
	registry *prometheus.Registry
	events   *prometheus.CounterVec

	Acks        *prometheus.HistogramVec // by kind of event
	Failures    *prometheus.CounterVec   // by cause
	SlackCalls  *prometheus.CounterVec   // by method and HTTP status
	SlackErrors *prometheus.CounterVec   // by one of slackerr.Names
	Abandoned   prometheus.Counter
}

// The causes counted in Failures.
const (
	Busy         = "busy"
	Fault        = "fault"
	Panic        = "panic"
	BadSignature = "bad_signature"
)

// New returns metrics that are all zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry:    registry,
		events:      counter("countersign_audit_events_total", "Audit entries that this process committed.", "event"),
		Failures:    counter("countersign_delivery_failures_total", "Events from Slack that were not handled.", "cause"),
		SlackCalls:  counter("countersign_slack_calls_total", "Calls to Slack's API; status 0 means no answer.", "method", "status"),
		SlackErrors: counter("countersign_slack_errors_total", "Calls to Slack's API that failed, also with status 200.", "error"),
		Abandoned:   counter("countersign_outbox_abandoned_total", "Messages that Slack refused permanently, and that were given up.").WithLabelValues(),
		Acks: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "countersign_ack_seconds", Help: "Time taken to acknowledge Slack, which allows 3 seconds.",
			Buckets: []float64{0.005, 0.025, 0.1, 0.5, 1, 2, 3},
		}, []string{"kind"}),
	}
	// A counter that first appears at 1 shows no increase, and fires no alert.
	for _, cause := range []string{Busy, Fault, Panic, BadSignature} {
		m.Failures.WithLabelValues(cause)
	}
	for _, name := range slackerr.Names {
		m.SlackErrors.WithLabelValues(name)
	}
	for _, event := range []audit.Event{audit.WrongCode, audit.Locked, audit.Suspended, audit.Frozen, audit.Failed, audit.Unknown, audit.RevertFailed} {
		m.events.WithLabelValues(string(event))
	}
	return m
}

// Event counts a committed audit entry.
func (m *Metrics) Event(e audit.Event) { m.events.WithLabelValues(string(e)).Inc() }

// Watch adds the gauges that are read at each scrape.
func (m *Metrics) Watch(g *gate.Gate, ready func(context.Context) error) {
	m.registry.MustRegister(watcher{g, ready})
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

type watcher struct {
	gate  *gate.Gate
	ready func(context.Context) error
}

var (
	readyGauge  = prometheus.NewDesc("countersign_ready", "1 if /readyz would say yes.", nil, nil)
	outboxGauge = prometheus.NewDesc("countersign_outbox_messages", "Slack messages that are queued.", nil, nil)
	reviewGauge = prometheus.NewDesc("countersign_reviews_overdue", "Uses of break glass whose review is late.", nil, nil)
	lostGauge   = prometheus.NewDesc("countersign_commits_lost", "1 from when the database is found to have lost commits until it is voided.", nil, nil)
	oldestGauge = prometheus.NewDesc("countersign_outbox_oldest_seconds", "How long the oldest queued Slack message has waited.", nil, nil)
)

func (watcher) Describe(out chan<- *prometheus.Desc) {
	out <- readyGauge
	out <- outboxGauge
	out <- oldestGauge
	out <- reviewGauge
	out <- lostGauge
}

func (w watcher) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	ready := 0.0
	if w.ready(ctx) == nil {
		ready = 1
	}
	out <- prometheus.MustNewConstMetric(readyGauge, prometheus.GaugeValue, ready)
	if err := w.gate.Intact(ctx); err == nil {
		out <- prometheus.MustNewConstMetric(lostGauge, prometheus.GaugeValue, 0)
	} else if gate.KindOf(err) != "" {
		out <- prometheus.MustNewConstMetric(lostGauge, prometheus.GaugeValue, 1)
	}
	if overdue, err := w.gate.OverdueReviews(ctx); err == nil {
		out <- prometheus.MustNewConstMetric(reviewGauge, prometheus.GaugeValue, float64(overdue))
	}
	if backlog, err := w.gate.Outbox().Backlog(ctx); err == nil {
		out <- prometheus.MustNewConstMetric(outboxGauge, prometheus.GaugeValue, float64(backlog.Messages))
		out <- prometheus.MustNewConstMetric(oldestGauge, prometheus.GaugeValue, backlog.Oldest.Seconds())
	}
}
