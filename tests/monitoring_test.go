package tests

import (
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

type logRecord struct {
	Time                                       time.Time
	Level, Msg, Error, Address, Event, Request string
}

// parseLog fails unless every whole line is a structured record.
func parseLog(t testing.TB, log string) (records []logRecord) {
	t.Helper()
	for line := range strings.Lines(log[:strings.LastIndex(log, "\n")+1]) {
		var r logRecord
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.Time.IsZero() || r.Level == "" || r.Msg == "" {
			t.Fatalf("not a log record (%v): %s", err, line)
		}
		records = append(records, r)
	}
	return records
}

func (srv *server) records(msg string) []logRecord {
	return slices.DeleteFunc(parseLog(srv.site.t, srv.log()), func(r logRecord) bool { return r.Msg != msg })
}

func (srv *server) eventsOf(request string) (events []string) {
	for _, r := range srv.records("event") {
		if r.Request == request && r.Level == "INFO" {
			events = append(events, r.Event)
		}
	}
	return events
}

func (srv *server) wantNotLogged(texts ...string) {
	srv.site.t.Helper()
	for _, text := range texts {
		if strings.Contains(srv.log(), text) {
			srv.site.t.Errorf("the log holds %q", text)
		}
	}
}

func (s *site) probe(url string) (status int, body string) {
	s.t.Helper()
	client := http.Client{Timeout: waitTimeout}
	resp, err := client.Get(url)
	check(s.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	check(s.t, err)
	return resp.StatusCode, string(data)
}

func withMetrics(text string) string { return "metrics_listen: 127.0.0.1:0" + text }

func (srv *server) scrape() string {
	_, body := srv.site.probe("http://" + srv.records("serving metrics")[0].Address + "/metrics")
	return body
}

// awaitReadiness also holds the gauge to the same answer, and /healthz to yes.
func (srv *server) awaitReadiness(ready bool) {
	s := srv.site
	s.t.Helper()
	want, gauge := http.StatusServiceUnavailable, "\ncountersign_ready 0\n"
	if ready {
		want, gauge = http.StatusOK, "\ncountersign_ready 1\n"
	}
	s.eventually("/readyz to say "+http.StatusText(want), func() bool {
		status, _ := s.probe(srv.url + "/readyz")
		return status == want && strings.Contains(srv.scrape(), gauge)
	})
	if status, _ := s.probe(srv.url + "/healthz"); status != http.StatusOK {
		s.t.Errorf("/healthz says %d", status)
	}
}

func TestReadinessFollowsTheSocketAndTheFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{mode: config.SocketMode, edit: withMetrics})
	srv := s.start()
	srv.awaitReadiness(true)

	s.sim.SetOutage(true)
	s.sim.DropSockets()
	srv.awaitReadiness(false)
	s.sim.SetOutage(false)
	srv.awaitReadiness(true)

	check(t, os.Remove(filepath.Join(s.dir, s.opt.database)))
	srv.awaitReadiness(false)
	warnings := srv.records("not ready")
	if why := warnings[len(warnings)-1].Error; !strings.Contains(why, "the database file was removed") {
		t.Errorf("the log gives the reason %q", why)
	}
}

func TestReadinessFollowsTheBotToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{edit: withMetrics}.lenient())
	srv := s.start()
	s.allSent()
	s.admin.slash("status")
	s.sim.RejectBotToken("token_expired")
	s.admin.slash("freeze") // its notice meets the bad token
	srv.awaitReadiness(false)
	if status, _ := s.probe(srv.url + "/readyz?exclude=slack-token"); status != http.StatusOK {
		t.Errorf("a load balancer is told %d, so no stop would arrive", status)
	}
	s.sim.RejectBotToken("")
	srv.awaitReadiness(true)
	wantText(t, s.admin.slash("status"), "Frozen")
}

func TestReadinessFollowsPostgreSQL(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t, "fsync = off")
	srv := newSite(t, siteOptions{database: postgres.Database(t), edit: withMetrics}).start()
	srv.awaitReadiness(true)
	check(t, postgres.Stop())
	srv.awaitReadiness(false)
	check(t, postgres.Restart())
	srv.awaitReadiness(true)

	// The database now answers every read, and refuses writes.
	db, err := sql.Open("pgx", srv.site.opt.database)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(`REVOKE INSERT ON singletons FROM CURRENT_USER`)
	check(t, err)
	srv.awaitReadiness(false)
}

func TestLogAndMetricsFollowARequest(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{edit: withMetrics})
	srv := s.start()
	atStart := srv.scrape()
	const account, reason = "777000111222", "quince marmalade"
	id := s.requester.ask(`account_deletion account_id=` + account + ` reason="` + reason + `"`)
	s.super1.approve(id)
	s.requester.hears(id, "Succeeded")
	metrics := srv.scrape()

	if status, _ := s.probe(srv.url + "/metrics"); status != http.StatusNotFound {
		t.Errorf("the public listener answers /metrics with %d", status)
	}
	if status, _ := s.probe("http://" + srv.records("serving metrics")[0].Address + "/respond"); status != http.StatusNotFound {
		t.Errorf("the metrics listener answers /respond with %d", status)
	}
	if !strings.Contains(metrics, `countersign_audit_events_total{event="request.approved"} 1`) || strings.Contains(metrics, id) || strings.Contains(metrics, reason) {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	wantAlertsToNameRealSeries(t, atStart, metrics)

	srv.stop()
	want := []string{"request.created", "request.verified", "request.approved", "request.scheduled", "request.started", "request.succeeded"}
	if got := srv.eventsOf(id); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the log follows the request with %v, want %v", got, want)
	}
	srv.wantNotLogged(account, reason, "cs1.", s.masterKey, s.sim.BotToken, s.sim.SigningSecret)
}

var (
	selector = regexp.MustCompile(`(countersign_\w+)(?:\{(.*?)\})?`)
	matcher  = regexp.MustCompile(`(\w+)(=~|=|!=)"(.*?)"`)
)

// wantAlertsToNameRealSeries wants each event and cause there from the start:
// a counter that first appears at 1 fires no alert.
func wantAlertsToNameRealSeries(t *testing.T, atStart, afterUse string) {
	text, err := os.ReadFile("../deploy/prometheus/alerts.yaml")
	check(t, err)
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	check(t, yaml.Unmarshal(text, &file))
	for _, rule := range file.Groups[0].Rules {
		selectors := selector.FindAllStringSubmatch(rule.Expr, -1)
		if len(selectors) == 0 {
			t.Errorf("%s names no metric", rule.Alert)
		}
		want := func(metrics, series string) {
			if !regexp.MustCompile(`(?m)^` + series).MatchString(metrics) {
				t.Errorf("%s needs %s, which is not exported", rule.Alert, series)
			}
		}
		for _, found := range selectors {
			want(afterUse, found[1]+`[{ ]`)
			for _, m := range matcher.FindAllStringSubmatch(found[2], -1) {
				metrics := afterUse
				if m[1] == "event" || m[1] == "cause" || m[1] == "error" {
					metrics = atStart
				}
				for value := range strings.SplitSeq(m[3], "|") {
					want(metrics, found[1]+`\{.*\b`+m[1]+`="`+regexp.QuoteMeta(value)+`"`)
				}
			}
		}
	}
}
