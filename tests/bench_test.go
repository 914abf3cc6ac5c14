package tests

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

// Each benchmark is one fixed load, with its baseline measured beside it:
//
//	CGO_ENABLED=0 go test ./tests -run '^$' -bench . -benchtime 1x -timeout 30m
//
// docs/performance.md has the figures and the method.

const rounds = 5

// onBothStores passes a function that gives a new database's setting.
func onBothStores(b *testing.B, bench func(b *testing.B, database func() string)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, func() string { return "" }) })
	b.Run("postgres", func(b *testing.B) {
		pg := pgtest.Start(b)
		bench(b, func() string { return pg.Database(b) })
	})
}

// onAllStores adds PostgreSQL behind a proxy that makes each round trip 2 ms longer.
func onAllStores(b *testing.B, bench func(b *testing.B, database func() string)) {
	onBothStores(b, bench)
	b.Run("distant", func(b *testing.B) {
		pg := pgtest.Start(b)
		proxy := newHangingProxy(b, pg.Addr())
		proxy.delay.Store(int64(2 * time.Millisecond))
		bench(b, func() string { return strings.Replace(pg.Database(b), pg.Addr(), proxy.Addr().String(), 1) })
	})
}

// report replaces the time per iteration, which means nothing for a fixed load.
func report(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

func BenchmarkReadOnlyCommands(b *testing.B) {
	onBothStores(b, func(b *testing.B, database func() string) {
		s := newBenchSite(b, database()).serve()
		bare := s.startBareHandler()
		codes, last := s.rightCodes(1)
		load{s.srv.url, codes, len(codes), connections, expect(saysCodeAccepted)}.run(b)
		s.awaitEmptyOutbox()
		for _, command := range []struct {
			name, answer string
			text         func(*person) string
		}{
			{"help", "You can ask for", func(*person) string { return "help" }},
			{"status", saysWaitingForApproval, func(*person) string { return "status" }},
			{"status_ID", saysWaitingForApproval, func(p *person) string { return "status " + last[p] }},
		} {
			b.Run(command.name, func(b *testing.B) {
				requests := s.commands(command.text)
				var ours, theirs, shares []float64
				for range rounds {
					baseline := load{bare, requests, 40_000, connections, expect("")}.run(b).perSecond
					rate := load{s.srv.url, requests, 20_000, connections, expect(command.answer)}.run(b).perSecond
					ours, theirs, shares = append(ours, rate), append(theirs, baseline), append(shares, 100*rate/baseline)
				}
				report(b, map[string]float64{"acks/s": median(ours), "bare-acks/s": median(theirs), "%-of-bare": median(shares)})
				reportPeakMemory(b, s.srv)
			})
		}
	})
}

func BenchmarkRightCodes(b *testing.B) {
	onAllStores(b, func(b *testing.B, database func() string) {
		s := newBenchSite(b, database()).serve()
		// The disk's speed drifts, so the baseline is taken just before and just after.
		codes, _ := s.rightCodes(openPerHead)
		before := bareCommitRate(b, database())
		result := load{s.srv.url, codes, len(codes), connections, expect(saysCodeAccepted)}.run(b)
		reportPeakMemory(b, s.srv)
		s.stopAll()
		baseline := (before + bareCommitRate(b, database())) / 2
		times := result.byClass[""]
		report(b, map[string]float64{
			"codes/s": result.perSecond, "bare-commits/s": baseline, "%-of-bare": 100 * result.perSecond / baseline,
			"p50-ms": times.ms(0.5), "p99-ms": times.ms(0.99),
		})
		s.cli("audit", "verify")
	})
}

func BenchmarkLongHistory(b *testing.B) {
	onBothStores(b, func(b *testing.B, database func() string) {
		empty, long := newBenchSite(b, database()), newBenchSite(b, database())
		long.addHistory(100_000)
		empty.serve()
		long.serve()
		measure := func(s *benchSite) (codes, status latencies) {
			answers, _ := s.rightCodes(openPerHead / rounds)
			codes = load{s.srv.url, answers, len(answers), connections, expect(saysCodeAccepted)}.run(b).byClass[""]
			s.awaitEmptyOutbox()
			requests := s.commands(func(*person) string { return "status" })
			return codes, load{s.srv.url, requests, 3000, connections, expect(saysWaitingForApproval)}.run(b).byClass[""]
		}
		// The two take turns, so that a slow spell of the machine hits both.
		ratios := map[string][]float64{}
		for range rounds {
			emptyCodes, emptyStatus := measure(empty)
			longCodes, longStatus := measure(long)
			for unit, ratio := range map[string]float64{
				"code-p50-ratio": longCodes.ms(0.5) / emptyCodes.ms(0.5), "code-p99-ratio": longCodes.ms(0.99) / emptyCodes.ms(0.99),
				"status-p50-ratio": longStatus.ms(0.5) / emptyStatus.ms(0.5),
			} {
				ratios[unit] = append(ratios[unit], ratio)
			}
		}
		for unit, values := range ratios {
			b.ReportMetric(median(values), unit)
		}
		reportPeakMemory(b, long.srv)
		long.stopAll()
		report(b, map[string]float64{"start-ms": long.startTime()})
	})
}

// startTime is the median time from exec to ready.
func (s *benchSite) startTime() (ms float64) {
	var times []float64
	for range rounds {
		start := time.Now()
		srv := s.launch()
		resp, err := http.Get(srv.url + "/readyz")
		check(s.b, err)
		resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			s.b.Fatalf("/readyz says %s", resp.Status)
		}
		times = append(times, time.Since(start).Seconds()*1000)
		srv.stop()
	}
	return median(times)
}

// BenchmarkSlowSlack has every API call take five seconds. A new server, which
// knows nobody yet, gets ordinary load, and then far more than it can hold.
func BenchmarkSlowSlack(b *testing.B) {
	s := newBenchSite(b, "").serve()
	codes, _ := s.rightCodes(2)
	s.stopAll()
	s.sim.Delay(slacksim.AnyMethod, 5*time.Second)
	s.srv = s.start("--log-level=info")

	judge := func(status int, body []byte) (string, error) {
		switch {
		case status != http.StatusOK:
			return "", fmt.Errorf("got %d %s", status, body)
		case bytes.Contains(body, []byte("is busy")):
			return "busy", nil
		}
		return "handled", nil
	}
	measure := func(b *testing.B, l load) {
		result := l.run(b)
		handled, busy := result.byClass["handled"], result.byClass["busy"]
		report(b, map[string]float64{
			"handled": float64(len(handled)), "slowest-ack-ms": max(handled.ms(1), busy.ms(1)),
			"busy": float64(len(busy)), "busy-p50-ms": busy.ms(0.5),
		})
		reportPeakMemory(b, s.srv)
	}
	forms := s.commands(func(*person) string { return "account_deletion" })
	b.Run("ordinary", func(b *testing.B) {
		measure(b, load{s.srv.url, slices.Concat(codes, forms), len(codes) + len(forms), connections, judge})
	})
	b.Run("overload", func(b *testing.B) { measure(b, load{s.srv.url, forms, 100_000, 500, judge}) })
}
