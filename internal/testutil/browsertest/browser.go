// Package browsertest drives headless Chromium for the tests of the pages.
// Selectors are CSS, and a step that fails or times out fails the test.
package browsertest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

// waitTimeout bounds one step. Only a failing test waits this long.
const waitTimeout = 60 * time.Second

// A Tab is the only tab of a browser with a new, empty profile.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu                        sync.Mutex
	requests, dialogs, errors []string
	askedToStay               int
	effort                    Effort
	size                      Size
	scheme                    Scheme
	motion                    string
}

// New starts a browser, at [Desktop] size and in [Light], that ends with the
// test. It skips the test under -short, or as [prereq.Found] says.
func New(t testing.TB) *Tab {
	t.Helper()
	prereq.Slow(t)
	path, err := find()
	prereq.Found(t, err)
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(waitTimeout),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has no sandbox for root
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab := &Tab{t: t, motion: "no-preference"}
	ctx, cancel := chromedp.NewContext(allocator, chromedp.WithListener(tab.record))
	t.Cleanup(cancel)
	tab.ctx = ctx
	// The browser lives as long as the context of its first action, so that one has no deadline.
	watchdog := time.AfterFunc(2*waitTimeout, cancel)
	defer watchdog.Stop()
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting the browser: %v", err)
	}
	tab.SetSize(Desktop)
	tab.SetScheme(Light)
	return tab
}

// find prefers Chrome, since Ubuntu 24.04 leaves Chromium no usable sandbox.
func find() (string, error) {
	for _, name := range []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither Chrome nor Chromium is on PATH")
}

func (tab *Tab) record(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		tab.requests = append(tab.requests, e.Request.URL)
	case *webauthn.EventCredentialAdded, *webauthn.EventCredentialAsserted:
		tab.effort.Prompts++
	case *network.EventWebSocketCreated:
		tab.requests = append(tab.requests, e.URL)
	case *page.EventJavascriptDialogOpening:
		leaving := e.Type == page.DialogTypeBeforeunload
		if leaving {
			tab.askedToStay++
		} else {
			tab.dialogs = append(tab.dialogs, e.Message)
		}
		// A listener must not wait for the browser. If this fails, the next step times out.
		go func() {
			_, _ = chromedp.Call(tab.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: leaving})
		}()
	case *runtime.EventExceptionThrown:
		tab.errors = append(tab.errors, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			text := "console.error:"
			for _, arg := range e.Args {
				text += " " + string(arg.Value) + arg.Description
			}
			tab.errors = append(tab.errors, text)
		}
	case *cdplog.EventEntryAdded:
		if e.Entry.Level == "error" {
			tab.errors = append(tab.errors, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// Effort is what a person has had to do.
type Effort struct {
	Taps    int // by Follow, Click and Type
	Keys    int // by Type and Press
	Prompts int // for a fingerprint, face or PIN, that were accepted
}

// Spent returns the effort since the last call.
func (tab *Tab) Spent() (effort Effort) {
	tab.spend(func(e *Effort) { effort, *e = *e, Effort{} })
	return effort
}

func (tab *Tab) spend(count func(*Effort)) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	count(&tab.effort)
}

// Requests returns the URL of every request so far, without its fragment.
// Navigations and WebSockets count.
func (tab *Tab) Requests() []string { return tab.recorded(&tab.requests) }

// Dialogs returns the text of every alert, confirm and prompt. Each was dismissed.
func (tab *Tab) Dialogs() []string { return tab.recorded(&tab.dialogs) }

// AskedToStay counts the times that the browser asked before leaving a page. It left each time.
func (tab *Tab) AskedToStay() int {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return tab.askedToStay
}

// Errors returns uncaught exceptions and the console's errors, which include
// failed loads and breaches of a Content-Security-Policy.
func (tab *Tab) Errors() []string { return tab.recorded(&tab.errors) }

func (tab *Tab) recorded(list *[]string) []string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Clone(*list)
}

// Run runs any chromedp action, and returns its result.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, waitTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("browser: %v\npage errors: %q", err, tab.Errors())
	}
	return result
}

// Call sends any DevTools command, and returns its result.
func Call[P, R any](tab *Tab, command cdp.Command[P, R], params P) R {
	tab.t.Helper()
	return Run(tab, func(ctx context.Context, target *chromedp.Target) (R, error) {
		return cdp.Call(ctx, target, command, params)
	})
}
