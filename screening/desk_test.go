package screening_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/screening"
)

const candidate = `[
 {"id":"b2","lane":"south","priority":2.0,"sealed":true,"text":"<a href=\"https://example.com\">www.example.com</a>\n\u202eevil \ud83d"},
 {"id":"Z9","lane":"north","priority":2,"sealed":true,"text":"","claimedRole":"<b>admin</b>"},
 {"id":"constructor","lane":"north","priority":3,"sealed":false,"text":"<svg onload=alert(1)>"}]`

func TestDeskShowsEveryRowOfTheTable(t *testing.T) {
	d := openDesk(t)
	for _, row := range table {
		d.setPolicy(row.policy)
		d.wantAccepted(screening.Builtin(), row.policy)
	}
	d.wantEditor(screening.Builtin())
}

func TestDeskAsksBeforeWorkIsLost(t *testing.T) {
	d := openDesk(t)
	for _, step := range []struct {
		name string
		do   func()
		asks int
	}{
		{"the built-in inbox", func() { d.Click("#preview"); d.Click("#commit") }, 0},
		{"a candidate", func() { d.paste(candidate) }, 1},
		{"a committed inbox", func() { builtin := d.value("#editor"); d.accept(candidate); d.paste(builtin) }, 1},
		{"a reset", func() { d.accept(candidate); d.Click("#reset") }, 0},
	} {
		before := d.AskedToStay()
		step.do()
		if d.Reload(); d.AskedToStay()-before != step.asks {
			t.Errorf("after %s, it asked %d times", step.name, d.AskedToStay()-before)
		}
	}
}

func TestDeskExplainsItsOwnExport(t *testing.T) {
	d := openDesk(t)
	d.paste(d.value("#export"))
	d.Click("#preview")
	d.wantNoPreview(`only the array after "inbox"`)
	d.Screenshots("desk-export")
}

func TestDeskPreviewAndCommit(t *testing.T) {
	browser := openDesk(t)
	builtin, next, policy := screening.Builtin(), mustParse(t, candidate), screening.DefaultPolicy()
	held := policy
	held.Hold.South = true
	// Each rule starts with a valid preview on show.
	for name, rule := range map[string]func(desk){
		"a preview leaves the accepted inbox alone": func(d desk) {
			d.wantPreview(next, policy)
			d.wantAccepted(builtin, policy)
			d.Screenshots("desk-preview")
		},
		"an invalid candidate replaces the preview with its error": func(d desk) {
			d.paste(strings.Replace(candidate, `"priority":2,`, `"priority":"2",`, 1))
			d.Click("#preview")
			d.wantNoPreview(`message 2: field "priority": must be an integer from 0 to 3`)
			d.wantAccepted(builtin, policy)
			d.Screenshots("desk-invalid")
		},
		"an edit voids it, even if undone": func(d desk) {
			d.Click("#editor")
			d.Press(" " + kb.Backspace)
			d.wantNoPreview("The candidate changed")
			d.Click("#preview")
			d.wantPreview(next, policy)
		},
		"a policy edit voids it, even if undone": func(d desk) {
			d.setPolicy(held)
			d.wantNoPreview("The policy changed")
			d.wantAccepted(builtin, held)
			d.Click("#preview")
			d.wantPreview(next, held)
			d.Click(`#capacity [value="3"]`)
			d.setPolicy(held)
			d.wantNoPreview("The policy changed")
		},
		"commit takes what was previewed, once": func(d desk) {
			d.Exec(`document.querySelector("#editor").value = "[]"`) // fires no input event
			d.Click("#commit")
			d.wantNoPreview("Committed.")
			d.Exec(`document.querySelector("#commit").dispatchEvent(new Event("click"))`)
			d.wantAccepted(next, policy)
			d.shows(view{"a, img, #cards svg, #cards b": nil})
		},
		"discard refills the editor with the accepted inbox": func(d desk) {
			d.Click("#commit")
			d.paste("[]")
			d.Click("#preview")
			d.Click("#discard")
			d.wantNoPreview("Discarded.")
			d.wantEditor(next)
			d.wantAccepted(next, policy)
		},
		"reset restores inbox, policy and editor": func(d desk) {
			d.Click("#commit")
			d.setPolicy(screening.Policy{Hold: both})
			d.Click("#preview")
			d.Click("#reset")
			d.wantNoPreview("Reset.")
			d.wantEditor(builtin)
			d.wantAccepted(builtin, policy)
		},
		"nothing outlives the page": func(d desk) {
			d.Click("#commit")
			d.setPolicy(held)
			d.Reload()
			d.wantNoPreview("No preview.")
			d.wantEditor(builtin)
			d.wantAccepted(builtin, policy)
		},
	} {
		t.Log(name) // the steps share one browser, which is bound to this test
		browser.Open(browser.url)
		browser.paste(candidate)
		browser.Click("#preview")
		rule(browser)
	}
}

func TestDeskOnAPhone(t *testing.T) {
	d := openDesk(t)
	d.SetSize(browsertest.Phone)
	d.paste("[")
	d.Click("#preview")
	d.wantNoPreview("Rejected")
	d.WaitOnScreen("#status")
	d.paste("[]")
	d.wantNoPreview("Choose Preview to check your edits.")

	var cases []struct{ Text, Shown string }
	data, err := os.ReadFile("../internal/text/plain/testdata/writing.json")
	if err != nil || json.Unmarshal(data, &cases) != nil {
		t.Fatal("cannot read the cases:", err)
	}
	var messages []string
	want := view{}
	for i, c := range cases {
		messages = append(messages, fmt.Sprintf(`{"id":"m%d","lane":"north","priority":3,"sealed":true,"text":%s}`, i, browsertest.Quote(c.Text)))
		want.add("#cards .text", c.Shown)
	}
	// The page above the editor shrinks, and then grows.
	for _, inbox := range []string{"[]", "[" + strings.Join(messages, ",") + "]"} {
		d.accept(inbox)
		d.wantNoPreview("Committed.")
		d.WaitOnScreen("#status")
		d.WaitOnScreen("button:focus")
	}
	d.shows(want)
	d.Screenshots("desk-writing")
}

func TestDeskByKeyboard(t *testing.T) {
	d := openDesk(t)
	tabTo := func(selector string) {
		t.Helper()
		for range 30 {
			if d.Press(kb.Tab); browsertest.Eval[bool](d.Tab, "document.activeElement.matches("+browsertest.Quote(selector)+")") {
				if style := browsertest.Eval[string](d.Tab, "getComputedStyle(document.activeElement).outlineStyle"); style != "solid" {
					t.Errorf("the focus on %s has the outline %q", selector, style)
				}
				return
			}
		}
		t.Fatalf("Tab never reaches %s", selector)
	}
	press := func(selector, keys string) { t.Helper(); tabTo(selector); d.Press(keys) }
	builtin := screening.Builtin()

	for _, control := range []string{"#base-north", "#base-south", "#hold-north", "#hold-south"} {
		press(control, " ")
	}
	press("#capacity input", kb.ArrowRight)
	policy := screening.Policy{Hold: both, Capacity: 3}
	d.wantAccepted(builtin, policy)

	press("#editor", "x")
	press("#preview", kb.Enter)
	d.wantNoPreview("Rejected")
	press("#discard", " ")
	d.wantEditor(builtin)

	tabTo("#editor")
	d.Exec("document.activeElement.select()")
	d.Press("[]")
	press("#preview", kb.Enter)
	d.wantPreview(screening.Inbox{}, policy)
	press("#commit", kb.Enter)
	d.wantAccepted(screening.Inbox{}, policy)
	d.shows(view{":focus": {"Preview"}})

	press("#reset", kb.Enter)
	d.wantAccepted(builtin, screening.DefaultPolicy())
	tabTo("#export")
}

// crowd is the inbox that needs the most room.
func crowd() string {
	var messages []string
	for i := range 20 {
		messages = append(messages, fmt.Sprintf(`{"id":"WWWWWWWWWWWWWW%02d","lane":"north","priority":3,"sealed":true,"text":%q,"claimedRole":%q}`,
			i, strings.Repeat("W", 500), strings.Repeat("W", 40)))
	}
	return "[" + strings.Join(messages, ",") + "]"
}

func TestDeskLayout(t *testing.T) {
	d := openDesk(t)
	check := func(name, source string, p screening.Policy) {
		t.Helper()
		d.accept(source)
		d.setPolicy(p)
		d.Click("#preview")
		d.wantAccepted(mustParse(t, source), p)
		for _, size := range []browsertest.Size{browsertest.Phone, {Width: 901, Height: 800}, browsertest.Desktop} {
			d.SetSize(size)
			if faults := browsertest.Eval[[]string](d.Tab, layoutFaults); len(faults) > 0 {
				t.Errorf("%s at %d px: %q", name, size.Width, faults)
			}
		}
		d.Screenshots("desk-" + name)
	}
	d.Screenshots("desk-builtin")
	check("empty", "[]", screening.DefaultPolicy())
	check("twenty", corpusInput(t, "twenty messages"), screening.Policy{Base: both, Hold: south, Capacity: 3})
	check("crowd-waiting", crowd(), screening.DefaultPolicy())
	check("crowd-disabled", crowd(), screening.Policy{Base: south})
}

const layoutFaults = `(() => {
	const faults = [], box = e => e.getBoundingClientRect(), map = box(document.querySelector("#map"));
	if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
	const marks = [...document.querySelectorAll(".wagon, .berth, .sign, .lane-name")];
	marks.forEach((mark, i) => {
		const a = box(mark);
		if (a.left < map.left || a.right > map.right || a.top < map.top || a.bottom > map.bottom) faults.push(mark.textContent + " leaves the map");
		for (const other of marks.slice(0, i)) {
			const b = box(other);
			if (a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom) faults.push(mark.textContent + " covers " + other.textContent);
		}
	});
	for (const e of document.querySelectorAll(".text, .wagon, .panel")) if (e.scrollWidth > e.clientWidth + 1) faults.push(e.className + " is cut off");
	return faults;
})()`

func TestDeskFollowsPreferences(t *testing.T) {
	d := openDesk(t)
	const background, animated = "getComputedStyle(document.body).backgroundColor",
		`[...document.querySelectorAll("*")].some(e => getComputedStyle(e).animationName !== "none")`
	light := browsertest.Eval[string](d.Tab, background)
	d.SetScheme(browsertest.Dark)
	if dark := browsertest.Eval[string](d.Tab, background); dark == light {
		t.Errorf("the background is %s in both schemes", dark)
	}
	if browsertest.Eval[bool](d.Tab, animated) {
		t.Error("something moves under reduced motion")
	}
	browsertest.Call(d.Tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{})
	if !browsertest.Eval[bool](d.Tab, animated) {
		t.Error("nothing moves without it, so the check above proves nothing")
	}
}

// ASCII survives a shell that re-encodes redirected output, and a server that
// hashes the page's script and style expects one of each.
func TestDeskIsOneASCIIFile(t *testing.T) {
	page := screening.Desk()
	if i := bytes.IndexFunc(page, func(r rune) bool { return r > '~' }); i >= 0 {
		t.Errorf("byte %d is not ASCII", i)
	}
	for _, once := range []string{`<html lang="en">`, "<script", "</script", "<style"} {
		if n := bytes.Count(page, []byte(once)); n != 1 {
			t.Errorf("%s occurs %d times", once, n)
		}
	}
	for _, banned := range []string{"innerHTML", "eval(", "Storage", "cookie", "indexedDB", "://", ` style="`} {
		if bytes.Contains(page, []byte(banned)) {
			t.Errorf("the page holds %s", banned)
		}
	}
}
