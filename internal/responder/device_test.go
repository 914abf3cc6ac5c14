package responder

import (
	"crypto/hkdf"
	"crypto/sha256"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/testutil/respondertest"
	"github.com/countersign-bot/countersign/verify"
)

const (
	setUpButtons = "#to-setup, #create-passkey, #create-stored"
	eraseStorage = `new Promise((done) => { indexedDB.deleteDatabase("countersign").onsuccess = () => done() })`
	noRecord     = "Device.survey().then(({record}) => !record)"
)

func TestPasskey(t *testing.T) {
	// As Windows Hello does under Firefox.
	v := visit(t, `if (isSecureContext) {
		const create = navigator.credentials.create.bind(navigator.credentials);
		navigator.credentials.create = (o) => o.publicKey.extensions.prf.eval ? create(o) : Promise.reject(new DOMException("", "NotAllowedError"));
	}`)
	authenticator := v.AddAuthenticator(browsertest.WithPRF)
	v.load("")
	v.WaitText("#home", "no key in this browser")
	v.Screenshots("responder-home")
	v.Click("#to-setup")
	v.WaitText("#setup", "Recommended")
	v.wantHidden("#create-stored")
	v.Screenshots("responder-setup")
	v.Click("#create-passkey")
	key := v.shownKey()
	v.Screenshots("responder-key")
	v.want(`Device.survey().then(({record}) => Object.keys(record).sort().join() === "credentialId,fingerprint,kind,publicKey,version")`)

	// Every enrolled passkey depends on this derivation, so it must never change.
	const label = "countersign-v1 device key"
	output := browsertest.Eval[[32]byte](v.Tab, `navigator.credentials.get({publicKey: {
		challenge: new Uint8Array(16), userVerification: "required",
		extensions: {prf: {eval: {first: new TextEncoder().encode("`+label+`")}}},
	}}).then((c) => [...new Uint8Array(c.getClientExtensionResults().prf.results.first)])`)
	if want := verify.NewDeviceKey([32]byte(must(hkdf.Key(sha256.New, output[:], nil, label, 32)))).Public(); key != want {
		t.Errorf("the page derived %s, want %s", key, want)
	}
	v.answers(key)
	v.Screenshots("responder-code")

	// As in Slack's own browser, which has the passkey but not the storage.
	v.Exec(eraseStorage)
	challenge := v.follow(deletion())
	v.WaitText("#no-key", "No passkey on this device?")
	v.wantHidden("#no-key-here, #copy-link")
	v.Screenshots("responder-no-key")
	v.submit()
	v.wantCode(challenge, key, today)
	v.want(noRecord)

	if again := v.setUp("#adopt-passkey"); again != key || authenticator.Passkeys() != 1 {
		t.Errorf("adopted %s, want %s; %d passkeys", again, key, authenticator.Passkeys())
	}

	v.follow(deletion())
	v.Screenshots("responder-challenge")
	authenticator.SetVerified(false)
	v.submit()
	v.WaitText(".problem", "not verified")
	v.WaitOnScreen(".problem")
	v.wantHidden("#code")
}

func TestPasskeyWithoutStorage(t *testing.T) {
	v := visit(t, noStorage)
	v.AddAuthenticator(browsertest.WithPRF)
	v.answers(v.setUp("#create-passkey"))
	v.follow(deletion())
	v.Click("#no-key summary")
	v.WaitText("#no-key", "Allow this site to store data")
}

func TestFallsBackToAStoredKey(t *testing.T) {
	v := visit(t, "")
	v.AddAuthenticator(browsertest.WithoutPRF)
	v.load("#setup")
	v.Click("#create-passkey")
	v.WaitText(".problem", "PRF")
	v.WaitText("#setup-stored", "Weaker")
	v.WaitText("#setup-stored", "Safari deletes")
	v.Screenshots("responder-fallback")
	v.want(noRecord)
	v.Click("#create-stored")
	key := v.shownKey()
	v.WaitText("#key", "weaker than a passkey")
	v.want(`Device.survey().then(({record}) => !record.wrappingKey.extractable && record.wrapped.byteLength === 48)`)
	v.answers(key)
}

func TestSetUpNeverReplacesAKey(t *testing.T) {
	v := visit(t, noPasskeys)
	v.load("#setup")
	v.WaitText("#setup", "Without a passkey")
	// Another tab gets there first.
	first := browsertest.Eval[string](v.Tab, "Device.createStored().then((record) => record.publicKey)")
	v.Click("#create-stored")
	v.WaitText(".problem", "already has a key")
	v.Exec(`Device.forget({publicKey: "one that a stale tab shows"}).then(() => 0)`)

	v.load("#setup")
	if got := v.shownKey().String(); got != first {
		t.Errorf("the key became %s, was %s", got, first)
	}
	v.wantHidden(setUpButtons + ", #remove")

	v.Click("#removal summary")
	v.WaitText("#removal", "erased permanently")
	v.Click("#remove")
	v.Click("#create-stored")
	if v.shownKey().String() == first {
		t.Error("the removed key came back")
	}
}

func TestInvitation(t *testing.T) {
	v := visit(t, "")
	v.AddAuthenticator(browsertest.WithPRF)
	invitation := verify.DeriveInvitation([32]byte{1}, verify.Nonce{3}, "acme-prod", "U0APPROVE")
	link := InvitationLink("", invitation).Reveal()
	v.load(link[:len(link)-4])
	v.WaitText("#home .problem", "invitation is cut off")
	v.load(link)
	v.WaitText("#setup", "Invitation for U0APPROVE at acme-prod")
	v.Screenshots("responder-invitation")
	v.Click("#setup [data-leave]")
	v.WaitText("#unfinished", "Invitation for U0APPROVE")
	v.Screenshots("responder-unfinished")
	v.Click("#resume")
	v.WaitText("#setup", "Invitation for U0APPROVE")
	v.reload()
	v.WaitText("#home .problem", "Open the invitation's link again")

	v.loads++
	line, key := respondertest.Enrol(t, v.Tab, v.url+link)
	if line != invitation.Line(key) {
		t.Errorf("the line is %s, want %s", line, invitation.Line(key))
	}
	v.wantHidden("#vouch")
	v.Screenshots("responder-invited")
	v.wantNowhere("#")
	v.want(`JSON.stringify(history.state) === ` + quote(`{"setup":true,"invited":{"site":"acme-prod","user":"U0APPROVE"},"line":"`+line+`"}`))
	v.reload()
	v.WaitText("#enrol", line)

	// The line outlasts Done and the tab, and the same invitation gives it again.
	v.Click("#key [data-leave]")
	v.WaitText("#unfinished", "Invitation for U0APPROVE")
	v.load("")
	v.Click("#resume")
	v.WaitText("#enrol", line)
	v.load("")
	v.Type("#pasted", invitation.Reveal()+kb.Enter)
	v.WaitText("#enrol", line)
}

func TestAnInvitationErasesAStoredKeyOnlyByConsent(t *testing.T) {
	v := visit(t, noPasskeys)
	old := v.setUp("#create-stored")
	v.Screenshots("responder-stored-key")
	invite := func(nonce byte) verify.Invitation {
		invitation := verify.DeriveInvitation([32]byte{1}, verify.Nonce{nonce}, "acme-prod", "U0APPROVE")
		v.load(InvitationLink("", invitation).Reveal())
		v.WaitText("#old-key", string(old.Fingerprint()))
		v.wantHidden("#enrol, #use-old")
		return invitation
	}
	first := invite(1)
	v.Screenshots("responder-old-key")
	v.Click("#create-stored")
	v.WaitText(".problem", "Tick the box")
	v.Click("#keep-old summary")
	v.Click("#use-old")
	v.WaitText("#enrol", first.Line(old))

	second := invite(2)
	v.Click("#erase")
	v.Click("#create-stored")
	line := v.Text("#enrol")
	key := must(verify.ParsePublicKey(strings.Fields(line)[2]))
	if key == old || line != second.Line(key) {
		t.Errorf("the line is %s, and the old key %s", line, old)
	}
	v.answers(key)
}

func TestAnsweringMakesNoKey(t *testing.T) {
	v := visit(t, "")
	authenticator := v.AddAuthenticator(browsertest.WithPRF)
	enrolment := deletion()
	enrolment.Role = verify.RoleEnroll
	v.follow(enrolment)
	v.submit()
	v.WaitText(".problem", "not found")
	v.wantHidden(setUpButtons + ", #code")
	v.want(noRecord)
	if n := authenticator.Passkeys(); n != 0 {
		t.Errorf("%d passkeys", n)
	}

	v.BeforeLoad(noPasskeys)
	v.BeforeLoad("if (isSecureContext) navigator.clipboard.writeText = () => Promise.reject()")
	challenge := v.follow(enrolment)
	v.WaitText("#no-key", "the browser that you enrolled")
	v.Screenshots("responder-keyless")
	v.Click("#copy-link") // with no clipboard, it selects the text
	v.Wait("getSelection().toString().trim() === " + quote(v.url+"#"+challenge.String()))
	v.want("location.href === " + quote(v.url+"#"+challenge.String())) // for an app's "open in browser"
	v.wantHidden(setUpButtons + ", #password, #offer-passkey")
	v.want(noRecord)
}

func TestBrowsersThatCannotAnswer(t *testing.T) {
	v := visit(t, noPasskeys+noStorage)
	v.load("#setup")
	v.WaitText("#unusable", "cannot store one")
	v.WaitText("#unusable", "countersign respond")
	v.Screenshots("responder-unusable")

	v.BeforeLoad(`if (isSecureContext) crypto.subtle.importKey = () => Promise.reject(new DOMException("", "NotSupportedError"))`)
	v.load("#" + must(oneTime.Issue(deletion())).String())
	v.WaitText("#unusable", "lacks X25519")
}

func TestWrittenPageProtectsItself(t *testing.T) {
	tab := browsertest.New(t)
	url := staticHost(t, offline.HTML)
	tab.Open(url)
	tab.WaitText("#home", "Answer a challenge")
	if browsertest.Eval[bool](tab, "fetch(location.href).then(() => true, () => false)") {
		t.Error("the page's own policy let a request through")
	}

	tab.Open(host(t, framing()))
	tab.Wait(`frames[0].document.body.innerText.includes("inside another page")`)

	path := filepath.Join(t.TempDir(), "index.html")
	if err := os.WriteFile(path, offline.HTML, 0o600); err != nil {
		t.Fatal(err)
	}
	tab.Open("file://" + filepath.ToSlash(path))
	tab.WaitText("#unusable", "HTTPS")
}

// framing serves the page, with no security header, inside a frame.
func framing() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/respond", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`<iframe src="/page"></iframe>`)) })
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(offline.HTML) })
	return mux
}
