package responder

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/testutil/respondertest"
	"github.com/countersign-bot/countersign/verify"
)

const approvedReply = `{"request":"r-7k2m9q4x","state":"scheduled","phase":"on_hold","hold":"Countersign is frozen."}`

// approver starts a browser with a passkey, at a page that posts to the route.
func approver(t *testing.T) (*visitor, *respondertest.Route, verify.PublicKey) {
	route := respondertest.NewRoute(t)
	v := visitPage(t, must(For(route.URL)), "")
	v.AddAuthenticator(browsertest.WithPRF)
	_, key := respondertest.Enrol(t, v.Tab, v.url+"#setup")
	return v, route, key
}

// wantPosted checks that the server would accept the latest answer.
func wantPosted(t *testing.T, route *respondertest.Route, challenge verify.Challenge, key verify.PublicKey, now time.Time) verify.LongAnswer {
	t.Helper()
	answers := route.Answers()
	answer := answers[len(answers)-1]
	if _, _, ok := oneTime.CheckLong(challenge, answer, []verify.PublicKey{key}, verify.Accepted(now, 0)); !ok {
		t.Errorf("the server would refuse %s", answer.Reveal())
	}
	return answer
}

func TestApprovalTakesThreeTaps(t *testing.T) {
	v, route, key := approver(t)
	route.Reply(http.StatusOK, approvedReply)
	midnight, p := noon.Add(12*time.Hour), deletion()
	var link string
	issue := func(now time.Time) verify.Challenge {
		p.Expires = now.Unix() + 300
		challenge := must(oneTime.Issue(p))
		link = ChallengeLink(v.url, challenge.String(), key.Fingerprint())
		return challenge
	}
	typing, remembered := browsertest.Effort{Taps: 3, Keys: 5, Prompts: 1}, browsertest.Effort{Taps: 2, Prompts: 1}
	for _, c := range []struct {
		now  time.Time
		want browsertest.Effort
	}{{noon, typing}, {midnight.Add(-time.Second), remembered}, {midnight, typing}, {midnight, remembered}} {
		challenge := issue(c.now)
		v.BeforeLoad(clockAt(c.now))
		if got := respondertest.Approve(v.Tab, link, verify.PasswordAt(c.now).Reveal()); got != c.want {
			t.Errorf("at %s it took %+v, want %+v", c.now, got, c.want)
		}
		wantPosted(t, route, challenge, key, c.now)
	}
	v.wantHidden("#code, #confirm, #countdown")
	v.Screenshots("responder-approved")
	v.BeforeLoad(clockAt(midnight.Add(time.Hour)))
	v.Reload()
	v.WaitText("#outcome", "The request is on hold. Countersign is frozen.")
	// The route is that of an older server, which has no status.
	errors := slices.DeleteFunc(v.Errors(), func(e string) bool { return strings.Contains(e, StatusPath) })
	if n := len(route.Answers()); n != 4 || len(errors) > 0 {
		t.Errorf("%d answers, and the errors %q", n, errors)
	}

	v.BeforeLoad(clockAt(midnight))
	v.Follow(link)
	v.WaitOnScreen("#confirm")
	v.Screenshots("responder-remembered")
	v.Click("#forget")
	v.WaitOnScreen("#password:focus")
	v.want("localStorage.length === 0")

	// Midnight passes while the page is open.
	v.BeforeLoad(clockAt(midnight.Add(-time.Minute)))
	respondertest.Approve(v.Tab, link, today)
	v.Follow(link)
	v.Text("#forget")
	v.Exec(clockAt(midnight) + "0")
	v.Click("#confirm")
	v.WaitOnScreen("#password:focus")
	v.want(`!JSON.stringify(localStorage).includes("` + today + `")`)
}

func TestFailedPost(t *testing.T) {
	v, route, key := approver(t)
	for status, advice := range map[int]string{http.StatusForbidden: "open the request in Slack again", http.StatusConflict: "not counted"} {
		route.Reply(status, `{"error":{"kind":"forbidden","message":"The server's <b>reason</b>."}}`)
		v.follow(deletion())
		v.submit()
		v.WaitText(".problem", "The server's <b>reason</b>.")
		v.WaitText(".problem", advice)
		v.WaitOnScreen(".problem")
		v.wantHidden("#code, #outcome")
		v.Screenshots("responder-refused")
	}
	v.want("localStorage.length === 0") // nobody asked to have the password remembered

	for status, body := range map[int]string{
		0:                             "",
		http.StatusOK:                 `{"request":"r-other","state":"running"}`,
		http.StatusForbidden:          "<h1>A proxy's page</h1>",
		http.StatusServiceUnavailable: `{"error":{"kind":"busy","message":"Busy."}}`,
	} {
		route.Reply(status, body)
		challenge := v.follow(deletion())
		v.submit()
		v.wantCode(challenge, key, today)
		v.WaitOnScreen("#unsent")
		v.WaitOnScreen("#copy-long")
		v.want(`document.getElementById("long").textContent === ` + quote(wantPosted(t, route, challenge, key, noon).Reveal()))
	}
	v.Screenshots("responder-unsent")
	route.Reply(http.StatusOK, approvedReply)
	v.Spent()
	v.Click("#resend")
	v.WaitText("#outcome", "Approved")
	if effort := v.Spent(); effort.Prompts != 0 {
		t.Errorf("sending again took %+v", effort)
	}
	v.want("fetch(" + quote(route.URL+"/other") + `, {mode: "no-cors"}).then(() => false, () => true)`)
}

func TestWhatIsNeverPosted(t *testing.T) {
	v, route, key := approver(t)
	getsTheCode := func(p verify.Payload) {
		t.Helper()
		challenge := must(oneTime.Issue(p))
		respondertest.Code(v.Tab, ChallengeLink(v.url, challenge.String()), today)
		v.wantCode(challenge, key, today)
		v.wantHidden("#unsent, #fallback")
	}
	own, builtin := deletion(), deletion()
	own.Role, builtin.Operation = verify.RoleRequest, "enroll"
	getsTheCode(own)
	getsTheCode(builtin)
	v.BeforeLoad(`if (isSecureContext) {
		const importKey = crypto.subtle.importKey.bind(crypto.subtle);
		crypto.subtle.importKey = (...a) => a[2] === "Ed25519" ? Promise.reject(new DOMException("", "NotSupportedError")) : importKey(...a);
	}`)
	getsTheCode(deletion())
	if n := len(route.Answers()); n != 0 {
		t.Errorf("%d answers were posted", n)
	}
}

// WebDriver BiDi has no virtual passkey, so the key is a stored one.
func TestInFirefox(t *testing.T) {
	firefox := browsertest.NewFirefox(t)
	firefox.Open(staticHost(t, []byte(blankPage+"<script>"+string(Script())+"</script>")))
	checkVectors(t, firefox.Eval)

	route := respondertest.NewRoute(t)
	route.Reply(http.StatusOK, approvedReply)
	url := host(t, must(For(route.URL)))
	firefox.Open(url + "#setup")
	firefox.With("#setup", `e.querySelector("#create-stored").click()`)
	var line string
	if err := json.Unmarshal(firefox.With("#enrol", "e.textContent"), &line); err != nil {
		t.Fatal(err)
	}
	key := must(verify.ParsePublicKey(strings.Fields(line)[2]))

	p, now := deletion(), time.Now() // the page loads by the real clock
	p.Expires = now.Add(time.Hour).Unix()
	challenge := must(oneTime.Issue(p))
	firefox.Open(ChallengeLink(url, challenge.String(), key.Fingerprint()))
	firefox.With("#password", "(() => {"+clockAt(now)+"e.value = "+quote(verify.PasswordAt(now).Reveal())+"; e.form.requestSubmit() })()")
	firefox.With("#outcome", "0")
	wantPosted(t, route, challenge, key, now)
}

func TestSignedOperation(t *testing.T) {
	v, route, key := approver(t)
	v.Click("#show-signing")
	shown := v.Text("#signing-key")
	v.Screenshots("responder-signing-key")

	p := deletion()
	p.Title, p.Role, p.Expires = "", verify.RoleRequest, noon.Add(65*time.Minute).Unix()
	challenge := v.follow(p)
	v.submit()
	v.WaitOnScreen("#copy-signed")
	v.Screenshots("responder-signed")
	v.Exec(`document.getElementById("long").hidden = false`)
	answer := must(verify.ParseLongAnswer(v.Text("#long")))
	if _, signature, ok := oneTime.CheckLong(challenge, answer, []verify.PublicKey{key}, verify.Accepted(noon, 0)); !ok || signature.Key.String() != shown {
		t.Errorf("accepted: %v, signed by %s; the page shows %s", ok, signature.Key, shown)
	}

	// A challenge that lasts longer gets only a code.
	p.Role, p.Expires = verify.RoleApprove, p.Expires+1
	challenge = v.follow(p)
	v.submit()
	v.wantCode(challenge, key, today)
	v.want(`document.getElementById("long").textContent === ""`)
	if n := len(route.Answers()); n > 0 {
		t.Errorf("%d answers were posted", n)
	}
}
