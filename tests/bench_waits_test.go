package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkWaits measures, one request at a time, how long people wait for the
// effect of a code. On PostgreSQL one replica takes the click or the command,
// and has the pipeline as its client, and another takes the code.
func BenchmarkWaits(b *testing.B) {
	const samples = 40
	onAllStores(b, func(b *testing.B, database func() string) {
		s := newSite(b, siteOptions{
			database:   database(),
			operations: supervised("stamp", "cooldown: 0s, run: {command: [./stamp]}") + supervised("deploy", "cooldown: 0s, run: {caller: true}"),
			files:      map[string]string{"stamp": "#!/bin/sh\ndate +%s%N >> runs.log\n"},
		})
		first := s.start("--log-level=info")
		second := first
		if strings.HasPrefix(s.opt.database, "postgres") {
			second = s.start("--log-level=info")
		}
		s.sim.SetRequestURLs(first.url + "/slack/events")
		token := strings.TrimSpace(s.cli("admin", "token", "create", "ci", "--operation", "deploy", "--holder", "U0SUPER2"))

		answer := func(p *person) (id string, sent time.Time) {
			code, payload := p.challenge()
			time.Sleep(rand.N(100 * time.Millisecond)) // out of step with every timer
			s.sim.SetRequestURLs(second.url + "/slack/events")
			defer s.sim.SetRequestURLs(first.url + "/slack/events")
			sent = time.Now()
			wantText(b, p.submit(map[string]string{"Code": code}), saysCodeAccepted)
			return payload.Request, sent
		}
		approve := func(id string) (untilStart time.Duration) {
			before := len(s.runs())
			s.super1.click(s.super1.sees(id, "[Approve]"), "Approve")
			_, sent := answer(s.super1)
			s.eventually("the command", func() bool { return len(s.runs()) > before })
			started, err := strconv.ParseInt(s.runs()[before], 10, 64)
			check(b, err)
			s.super1.sees(id, "Succeeded")
			return time.Unix(0, started).Sub(sent)
		}
		waits := map[string]latencies{}
		for n := range samples {
			s.requester.slash(fmt.Sprint("stamp reason=sample-", n))
			id, sent := answer(s.requester)
			s.super1.sees(id, "[Approve]")
			waits["card"] = append(waits["card"], time.Since(sent))
			waits["start"] = append(waits["start"], approve(id))
			run := s.runAs(token, "deploy", "--", "./stamp")
			waits["caller"] = append(waits["caller"], approve(run.id))
			run.exits(0)
		}
		for name, times := range waits {
			slices.Sort(times)
			report(b, map[string]float64{name + "-p50-ms": times.ms(0.5), name + "-max-ms": times.ms(1)})
		}
	})
}
