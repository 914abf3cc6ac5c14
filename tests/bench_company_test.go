package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// BenchmarkBigCompany gives each of its parts a new [company], and a server that knows nobody.
func BenchmarkBigCompany(b *testing.B) {
	part := func(name string, opt siteOptions, bench func(*testing.B, *company)) {
		b.Run(name, func(b *testing.B) {
			c := newCompany(b, opt)
			c.sim.Delay("users.list", time.Second)
			c.sim.Delay("users.info", 200*time.Millisecond)
			c.sim.Delay("usergroups.list", 200*time.Millisecond)
			bench(b, c)
			report(b, map[string]float64{"429s": float64(c.rateLimited()), "look-ups": float64(len(c.sim.Calls("users.info")))})
			for _, srv := range c.running() {
				reportPeakMemory(b, srv)
			}
		})
	}
	part("starts", siteOptions{}, func(b *testing.B, c *company) {
		c.start()
		cards := c.askInTeams(20)
		c.allSent()
		c.coldStart()
		b.ReportMetric(seconds(func() { c.approveAtOnce(cards) }), "all-started-s")
	})
	callLoneApprover := func(b *testing.B, c *company) {
		c.callEverybody()
		id := c.admin.ask("narrow reason=sample")
		b.ReportMetric(seconds(func() { c.super2.hears(id, "[Approve]") }), "called-s")
		b.ReportMetric(float64(c.called("Test broad")), "others-called-first")
	}
	part("lone_approver", siteOptions{}, func(b *testing.B, c *company) {
		c.coldStart()
		callLoneApprover(b, c)
	})
	// Once everybody is known, the other 300 calls are all ready to go first.
	part("lone_approver_warm", siteOptions{}, func(b *testing.B, c *company) {
		c.coldStart()
		c.storedDirectory()
		callLoneApprover(b, c)
	})
	for _, command := range []string{"doctor", "admin people"} {
		part(command, siteOptions{}, func(b *testing.B, c *company) {
			b.ReportMetric(seconds(func() { c.cli(strings.Fields(command)...) }), "finished-s")
		})
	}
	part("freeze", siteOptions{sim: slacksim.Options{PostBurst: 5}}, benchFreezeNotices)
	part("grants", siteOptions{operations: supervised("access",
		"cooldown: 0s, params: {host: {pattern: '[0-9]+'}}, run: {command: [./record, '{host}']}, revert: {after: 24h, command: [./record, '{host}']}",
	)}, benchAskingAmongGrants)
}

func seconds(fn func()) float64 {
	start := time.Now()
	fn()
	return time.Since(start).Seconds()
}

func benchFreezeNotices(b *testing.B, c *company) {
	c.coldStart()
	c.callEverybody()
	var waits []float64
	for n := range 10 {
		time.Sleep(2*time.Second + rand.N(time.Second)) // until the calls are at the limit again, and out of step with it
		note := fmt.Sprint("sample-", n)
		waits = append(waits, seconds(func() {
			c.admin.slash("freeze " + note)
			c.bystander.sees("was frozen", note)
		}))
		c.cli("admin", "unfreeze")
	}
	if c.called("Test broad") == teamCount*teamSize {
		b.Fatal("the calls ran out, so the last notices had nothing to compete with")
	}
	report(b, map[string]float64{"notice-p50-s": median(waits), "notice-max-s": slices.Max(waits)})
}

func benchAskingAmongGrants(b *testing.B, c *company) {
	c.coldStart()
	id := c.approved("access host=0 reason=sample")
	c.requester.hears(id, "Succeeded")
	grants, asked := 1, 0
	askAmong := func(total int) (ms float64) {
		c.inStore(func(tx gate.Tx) error {
			r, err := tx.Request(request.ID(id))
			for ; grants < total && err == nil; grants++ {
				holder := c.teams[grants%teamCount][grants/teamCount%teamSize]
				r.ID, r.Requester, r.Params["host"] = request.ID(fmt.Sprintf("r-%012d", grants)), holder.id, fmt.Sprint(grants)
				err = tx.SaveRequest(r)
			}
			return err
		})
		var times []float64
		for range 15 {
			asked++
			var open string
			times = append(times, 1000*seconds(func() { open = c.requester.ask(fmt.Sprintf("access host=%d reason=sample", 1000+asked)) }))
			c.cli("admin", "cancel", open) // to stay within the limit on open requests
		}
		return median(times)
	}
	few, many := askAmong(25), askAmong(400)
	report(b, map[string]float64{"ask-among-25-ms": few, "ask-among-400-ms": many, "ratio": many / few})
}
