package doctor_test

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/cli/doctor"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

const post, update, remove = "chat.postMessage", "chat.update", "chat.delete"

// At Slack's real limits, each run of the samples takes a minute or two.
const liveRateScale = 100

func newLiveClinic(t *testing.T) *clinic {
	c := newClinic(t, slacksim.Options{RateScale: liveRateScale})
	c.sim.Join("C0APPROVALS", "U0ADA")
	return c
}

// wantLive returns the findings about samples, which must have the status and leave so many behind.
func (c *clinic) wantLive(ctx context.Context, status doctor.Status, left int) (said string) {
	c.t.Helper()
	before, err := os.ReadFile(c.file())
	check(c.t, err)
	for _, f := range doctor.Live(ctx, c.config(), doctor.Examine(c.t.Context(), c.config()), liveRateScale).Findings {
		if f.Check == doctor.Samples {
			if said += f.Message + "\n"; f.Status != status {
				c.t.Errorf("want %s, got %+v", status, f)
			}
		}
	}
	after, err := os.ReadFile(c.file())
	check(c.t, err)
	ada := c.sim.Client("U0ADA")
	got := append(ada.Messages("C0APPROVALS"), ada.Messages("C0NOTICES")...)
	if said == "" || len(got) != left || !bytes.Equal(before, after) || len(c.sim.Violations()) > 0 {
		c.t.Errorf("said %q, left %q, broke %v; the database is the same: %v", said, got, c.sim.Violations(), bytes.Equal(before, after))
	}
	return said
}

func TestLiveSamplesAreHarmlessAndRemoved(t *testing.T) {
	c := newLiveClinic(t)
	c.sim.Join("C0NOTICES", "U0ADA", slacksim.BotUserID)
	c.edit("channel: C0APPROVALS", "channel: C0APPROVALS, notices: C0NOTICES")
	c.wantLive(t.Context(), doctor.OK, 0)

	const kinds = 9
	posts, updates := c.sim.Calls(post), c.sim.Calls(update)
	if len(posts) != 2*kinds || len(updates) <= len(posts) {
		t.Errorf("%d posts and %d updates", len(posts), len(updates))
	}
	wired := regexp.MustCompile(`"(?:action_id|user_id|channel_id|url)":"([^"]*)"|<[@#](\w+)>`)
	harmless := regexp.MustCompile(`^(sample:\d|` + string(slacksim.BotUserID) + `|C0APPROVALS|C0NOTICES|https://\w+\.example\.com/.*)$`)
	seen := 0
	for _, call := range append(posts, updates...) {
		if !strings.Contains(call.Body, "\ntext=Sample from countersign doctor --live.") {
			t.Errorf("not marked as a sample: %s", call.Body)
		}
		for _, match := range wired.FindAllStringSubmatch(call.Body, -1) {
			if seen++; !harmless.MatchString(match[1] + match[2]) {
				t.Errorf("a sample holds %s", match[0])
			}
		}
	}
	if seen == 0 {
		t.Error("no sample has a mention or a button")
	}
}

func TestLiveSamplesMeetFaults(t *testing.T) {
	for _, tc := range []struct {
		method  string
		fault   slacksim.Fault
		status  doctor.Status
		says    string
		left    int
		carryOn bool
	}{
		{post, "invalid_blocks", doctor.Failure, "invalid_blocks", 0, true},
		{post, "restricted_action", doctor.Failure, "restricted_action", 0, false},
		{post, slacksim.Applied, doctor.Failure, "by hand", 1, false},
		{update, "msg_too_long", doctor.Failure, "msg_too_long", 0, true},
		{update, slacksim.Lost, doctor.Failure, "500", 0, false},
		{remove, slacksim.RateLimited, doctor.OK, "", 0, true},
		{remove, slacksim.Lost, doctor.OK, "", 0, true},
		{remove, slacksim.Applied, doctor.OK, "", 0, true},
		{remove, "cant_delete_message", doctor.Failure, "by hand", 1, false},
		{"auth.test", "invalid_auth", doctor.Skipped, "", 0, false},
	} {
		t.Run(tc.method+" "+string(tc.fault), func(t *testing.T) {
			c := newLiveClinic(t)
			c.sim.Fail(tc.method, tc.fault, 1)
			said := c.wantLive(t.Context(), tc.status, tc.left)
			if posts := len(c.sim.Calls(post)); !strings.Contains(said, tc.says) || (posts > 1) != tc.carryOn {
				t.Errorf("after %d posts it said %s", posts, said)
			}
		})
	}
}

func TestLiveGivesSlacksDetails(t *testing.T) {
	c := newLiveClinic(t)
	c.sim.SetScopes("users:read")
	report := doctor.Live(t.Context(), c.config(), doctor.Examine(t.Context(), c.config()), liveRateScale)
	if last := report.Findings[len(report.Findings)-1]; !strings.HasSuffix(last.Message, "missing_scope ([ERROR] needs chat:write)") {
		t.Errorf("got %+v", last)
	}
}

func TestAnInterruptedPostIsRemoved(t *testing.T) {
	c := newLiveClinic(t)
	c.sim.Delay(post, 200*time.Millisecond)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		_ = c.sim.Wait(ctx, func() bool { return len(c.sim.Calls(post)) > 0 }) // it fails only after the test
	}()
	c.wantLive(ctx, doctor.Failure, 0)
	if posts, removals := len(c.sim.Calls(post)), len(c.sim.Calls(remove)); posts == 0 || removals != posts {
		t.Errorf("%d posts and %d removals", posts, removals)
	}
}
