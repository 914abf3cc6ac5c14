package tests

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/responder/terminal"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/verify"
)

// startDemo returns the address that a new demo prints. It has no PATH and an
// awkward temporary folder, which it must leave empty without a complaint.
func startDemo(t *testing.T, args ...string) (url string) {
	t.Helper()
	temp := t.TempDir() + "/a {b} 'c'"
	check(t, os.Mkdir(temp, 0o700))
	cmd := exec.Command(binary(t), append([]string{"demo"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = temp, []string{"TMPDIR=" + temp, "GORACE=atexit_sleep_ms=0 halt_on_error=1"}, &stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGINT) // Wait says if it had ended already
		if err := cmd.Wait(); err != nil || strings.Contains(stderr.String(), "level=ERROR") {
			t.Errorf("the demo ended with %v:\n%s", err, &stderr)
		}
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Errorf("the demo left %v behind", left)
		}
	})
	url, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	return strings.TrimSuffix(url, "/\n")
}

// A persona drives the demo through the routes that its page uses.
type persona struct {
	t   *testing.T
	url string
}

func personaOf(t *testing.T, demoURL, id string) persona { return persona{t, demoURL + "/demo/" + id} }

type demoState struct {
	DeviceKey string `json:"device_key"`
	People    []struct{ ID, Role string }
	Places    []struct {
		ID       slacksim.ChannelID
		Messages []slacksim.Message
	}
	Modals         []slacksim.View
	Home           slacksim.View
	Data           sample.Data
	Audit          []audit.Entry
	Pipeline, Host struct{ Text string }
}

type demoGesture struct {
	Channel       slacksim.ChannelID
	TS            string
	Control, Text string
	Form          slacksim.Form
	Params        map[string]string
}

func (p persona) read(resp *http.Response, err error) []byte {
	p.t.Helper()
	check(p.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		p.t.Fatalf("%s: %s: %s (%v)", resp.Request.URL, resp.Status, body, err)
	}
	return body
}

func (p persona) do(action string, g demoGesture) {
	p.t.Helper()
	body, err := json.Marshal(g)
	check(p.t, err)
	p.read(http.Post(p.url+"/"+action, "application/json", bytes.NewReader(body)))
}

func (p persona) until(what string, done func(demoState) bool) demoState {
	p.t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(100 * time.Millisecond) {
		var s demoState
		check(p.t, json.Unmarshal(p.read(http.Get(p.url+"/state")), &s))
		if done(s) {
			return s
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s\nmessages: %s\nmodals: %s\ndata: %+v\n%s\n%s", what, s.Places, s.Modals, s.Data, s.Pipeline.Text, s.Host.Text)
		}
	}
}

func (p persona) data(what string, done func(sample.Data) bool) {
	p.t.Helper()
	p.until(what, func(s demoState) bool { return done(s.Data) })
}

// finds waits for a message with all the texts, and returns what points at the newest.
func (p persona) finds(texts ...string) (at demoGesture) {
	p.t.Helper()
	p.until(strings.Join(texts, " and "), func(s demoState) bool {
		for _, place := range slices.Backward(s.Places) {
			for _, m := range place.Messages {
				if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(m.String(), text) }) {
					at = demoGesture{Channel: place.ID, TS: m.TS}
				}
			}
		}
		return at.TS != ""
	})
	return at
}

func (p persona) click(button string, texts ...string) {
	p.t.Helper()
	at := p.finds(texts...)
	at.Control = button
	p.do("click", at)
}

func (p persona) modal(text string) demoState {
	p.t.Helper()
	return p.until(text, func(s demoState) bool { return len(s.Modals) > 0 && strings.Contains(s.Modals[0].String(), text) })
}

func (p persona) slash(text string) {
	p.t.Helper()
	p.do("say", demoGesture{Channel: approvals, Text: "/countersign " + text})
}

func (p persona) answer() (id string) {
	p.t.Helper()
	s := p.modal("countersign respond cs1.")
	challenge, payload, err := challengeIn(s.Modals[0])
	check(p.t, err)
	if len(payload.Texts) > 0 {
		route, err := responder.AnswersURL(p.url[:strings.LastIndex(p.url, "/demo/")])
		check(p.t, err)
		texts, err := terminal.FetchTexts(p.t.Context(), route, challenge)
		check(p.t, err)
		challenge, err = challenge.WithTexts(texts)
		check(p.t, err)
	}
	seed, err := hex.DecodeString(s.DeviceKey)
	check(p.t, err)
	code, err := codeFor(verify.NewDeviceKey([32]byte(seed)), challenge)
	check(p.t, err)
	p.do("submit", demoGesture{Form: slacksim.Form{"Code": code}})
	p.modal(saysCodeAccepted)
	p.do("close", demoGesture{})
	return payload.Request
}

func (p persona) ask(text string) (id string) {
	p.t.Helper()
	p.slash(text)
	return p.answer()
}

func (p persona) approve(naming string) (id string) {
	p.t.Helper()
	p.click("Approve", naming, saysWaitingForApproval)
	return p.answer()
}
