package responder

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

func TestFragments(t *testing.T) {
	v := visit(t, noPasskeys)
	key := v.setUp("#create-stored")
	v.answers(key)

	// A second link lands in the open tab.
	next := deletion()
	next.Request = "r-next"
	challenge := must(oneTime.Issue(next))
	v.Exec("location.hash = " + quote(challenge.String()))
	v.WaitText("#facts", "r-next")
	v.want(`document.getElementById("code").textContent === ""`)
	v.submit()
	v.wantCode(challenge, key, today)

	v.Exec("location.hash = " + quote(challenge.String()[:100]))
	v.WaitText(".problem", "cut off")
	v.wantHidden("#code, #password, #facts")
	v.wantNowhere("#")
}

func TestReloadAndBack(t *testing.T) {
	v := visit(t, noPasskeys)
	challenge := v.follow(deletion())
	v.Click("#offer-setup")
	v.Click("#create-stored")
	key := v.shownKey()
	v.reload()
	v.shownKey()
	v.Click("#key [data-leave]")
	v.WaitText("#with-key", string(key.Fingerprint()))
	v.wantNowhere("#")

	v.reload()
	v.submit()
	v.wantCode(challenge, key, today)
	v.Click("#challenge [data-leave]")
	v.WaitText("#home", "Answer a challenge")
	v.Exec("history.back()")
	v.WaitText("#facts", deletion().Request)
	v.wantHidden("#code")
}

func TestChallengeReplacedDuringAPrompt(t *testing.T) {
	v := visit(t, noPasskeys)
	v.setUp("#create-stored")
	v.follow(deletion())
	v.Exec(`{
		const unlock = Device.unlock;
		Device.unlock = (record) => new Promise((resume) => { globalThis.resume = resume }).then(() => unlock(record));
	} 0`)
	v.submit()
	next := deletion()
	next.Request = "r-next"
	v.Exec("location.hash = " + quote(must(oneTime.Issue(next)).String()))
	v.WaitText("#facts", "r-next")
	v.Exec("resume()")
	v.Wait(`!document.querySelector("[aria-busy]")`)
	v.wantHidden("#code")
	v.want(`document.getElementById("password").value === ""`)
}

func TestHostileTextStaysText(t *testing.T) {
	v := visit(t, noPasskeys)
	hostile := func(field string) string {
		return field + `<img src=/x onerror=alert(1)>&amp;</script>  ` + "\u202egpj.exe\n\u200b\u00a0\U000e0041"
	}
	p := verify.Payload{
		Site: hostile("site"), Request: "r-1", Role: verify.RoleRequest, User: hostile("user"), Requester: hostile("requester"),
		Operation: hostile("operation"), Reason: hostile("reason") + strings.Repeat("W", 200) + strings.Repeat(" ", 99) + "end", Expires: noon.Unix() + 20,
		Params: map[string]string{hostile("name"): hostile("value"), "__proto__": "kept"},
		Title:  hostile("title"), RequesterName: hostile("person"), Preview: hostile("preview"), Command: hostile("command"),
	}
	v.follow(p)
	shown := v.Text("#details")
	for _, text := range []string{p.Reason, p.Preview} {
		if !strings.Contains(shown, plain.VisibleLines(text)) {
			t.Errorf("%q is not in:\n%s", plain.VisibleLines(text), shown)
		}
	}
	for _, text := range []string{
		p.Site, p.User, p.Requester, p.Operation, p.Title, p.RequesterName, p.Command,
		hostile("name"), hostile("value"), "__proto__", "kept", "request for",
	} {
		if !strings.Contains(shown, plain.Visible(text)) {
			t.Errorf("%q is not in:\n%s", plain.Visible(text), shown)
		}
	}
	v.want(`document.images.length === 0`)
	v.want(`[document.documentElement, ...document.querySelectorAll("#details :is(p, dt, dd)")].every((e) => e.scrollWidth <= e.clientWidth)`)
	v.Screenshots("responder-hostile")

	// What is ordinary in a sentence could still disguise a value.
	const writing = "می\u200cخواهم ⚠\ufe0f 👩\u200d💻"
	p = deletion()
	p.Title, p.RequesterName, p.Reason, p.Preview = writing, writing, writing, "3 rows:\n\t"+writing+"\n\tinvoices"
	p.Params["account_id"] = writing
	v.follow(p)
	v.WaitText("#params", plain.Visible(writing))
	v.WaitText("#facts", p.Preview)
	v.wantHidden("#title mark, #facts mark")
	v.Screenshots("responder-writing")
}

func TestPasswordWarning(t *testing.T) {
	v := visit(t, noPasskeys)
	key := v.setUp("#create-stored")
	challenge := v.follow(deletion())
	v.want(`document.getElementById("password").type === "password"`)
	v.WaitText("#rule", "the month and the day")
	retypes := func(typed, message, text string) {
		t.Helper()
		v.Exec("scrollTo(0, 0)")
		v.Press(typed + kb.Enter)
		v.WaitText(message, text)
		v.WaitOnScreen(message)
		v.WaitOnScreen("#password:focus")
		v.Wait(`!document.querySelector("[aria-busy]")`)
		v.wantHidden("#code")
	}
	v.Click("#password")
	retypes("1130", ".problem", "five digits")
	retypes("12011", "#doubt", "Sunday, 30 November 2025")
	v.want(`!document.body.innerText.includes("` + today + `")`)
	retypes("", "#doubt", "Type it again") // Enter overrides nothing
	v.Screenshots("responder-warning")
	retypes("12012", "#doubt", "Type it again")
	v.Click("#password-anyway")
	v.wantCode(challenge, key, "12012")
}

func TestWarnsOfAKeyThatIsNotThePersons(t *testing.T) {
	v := visit(t, "")
	v.AddAuthenticator(browsertest.WithPRF)
	key, other := v.setUp("#create-passkey"), verify.NewDeviceKey([32]byte{7}).Public()
	challenge := v.follow(deletion(), other.Fingerprint(), key.Fingerprint())
	v.submit()
	v.wantCode(challenge, key, today)
	v.wantNowhere("keys=")

	// The second time the page learns which key it is only from the passkey.
	for range 2 {
		v.follow(deletion(), other.Fingerprint())
		v.submit()
		v.WaitOnScreen("#stranger:focus")
		v.WaitText("#stranger", string(key.Fingerprint()))
		v.wantHidden("#code")
		v.Screenshots("responder-stranger")
		v.Click("#key-anyway")
		v.wantCode(challenge, key, today)
		v.Exec(eraseStorage)
	}
}

func TestCountdownAndExpiry(t *testing.T) {
	v := visit(t, noPasskeys)
	v.answers(v.setUp("#create-stored"))
	v.WaitText("#countdown", "5:00 left")
	v.Exec("clock += 299999")
	v.WaitText("#countdown", "0:01 left")
	v.Exec("clock += 1")
	v.WaitText("#outcome", "has expired")
	v.WaitOnScreen("#outcome")
	v.wantHidden("#code, #password")
	v.want(`document.getElementById("code").textContent === ""`)
	v.Screenshots("responder-expired")

	// A challenge that was seen in time is no reason to doubt the clock. One that arrives expired is.
	v.BeforeLoad(clockAt(noon.Add(time.Hour)))
	v.reload()
	if text := v.Text("#outcome"); !strings.Contains(text, "has expired") || strings.Contains(text, "clock") {
		t.Errorf("after a reload: %s", text)
	}
	v.follow(deletion())
	v.WaitText("#outcome", "correct this device's clock")
	v.wantHidden("#password")
}

func TestKeyboardAlone(t *testing.T) {
	v := visit(t, noPasskeys+"setTimeout = () => {};") // so that "Copied" stays
	browsertest.Call(v.Tab, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	tabTo := func(selector string) {
		t.Helper()
		v.Text(selector)
		for range 10 {
			if browsertest.Eval[bool](v.Tab, "document.activeElement.matches("+quote(selector)+")") {
				return
			}
			v.Press(kb.Tab)
		}
		t.Fatalf("Tab never reaches %s", selector)
	}
	press := func(selector string) { t.Helper(); tabTo(selector); v.Press(kb.Enter) }
	copied := func(button string) string {
		t.Helper()
		press(button)
		v.WaitText(button, "Copied")
		return browsertest.Eval[string](v.Tab, "navigator.clipboard.readText()")
	}

	v.load("")
	press("#to-setup")
	press("#create-stored")
	key := v.shownKey()
	if got := copied("[data-copy=enrol]"); got != "/countersign enroll "+key.String() {
		t.Errorf("copied %q", got)
	}
	press("#key [data-leave]")

	challenge := must(oneTime.Issue(deletion()))
	tabTo("#pasted")
	v.Exec(`document.execCommand("insertText", false, ` + quote("countersign respond "+challenge.String()+"\n") + ")")
	v.Press(kb.Enter)
	tabTo("#password")
	v.Press(today + kb.Enter)
	v.wantCode(challenge, key, today)
	if got, want := copied("#copy-code"), must(verify.ParseCode(v.Text("#code"))).Reveal(); got != want {
		t.Errorf("copied %q, want %q", got, want)
	}
}

func TestBuiltinOperationsAreInWords(t *testing.T) {
	v, p := visit(t, noPasskeys), deletion()
	v.setUp("#create-stored")
	p.Role, p.Operation, p.Title = verify.RoleRequest, "countersign.break_glass", "Break glass: run this without approvals"
	p.Params = map[string]string{"request": "r-original", "operation": "database_access", "params.for": "30s", "params.database": "production"}
	v.follow(p)
	v.WaitText("#about", "r-original")
	v.WaitText("#params", "30s")
	v.want(`!/countersign\.|params\./.test(document.getElementById("details").innerText)`)
	v.Screenshots("responder-break-glass")

	p.Params["extra"] = "unforeseen"
	v.follow(p)
	v.WaitText("#operation", p.Operation)
	v.WaitText("#params", "unforeseen")
	v.WaitText("#params", "params.for")
	v.wantHidden("#about")
}
