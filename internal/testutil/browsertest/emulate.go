package browsertest

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// A Size is a viewport in CSS pixels.
type Size struct{ Width, Height int64 }

// The sizes at which every page must work.
var (
	Phone   = Size{390, 664} // what a phone's browser leaves to the page
	Zoomed  = Size{195, 332} // that phone at 200% zoom
	Desktop = Size{1280, 800}
)

// A Scheme is a value of prefers-color-scheme.
type Scheme string

// The colour schemes.
const (
	Light Scheme = "light"
	Dark  Scheme = "dark"
)

// SetSize resizes the viewport.
func (tab *Tab) SetSize(size Size) {
	tab.t.Helper()
	tab.size = size
	Run(tab, chromedp.EmulateViewport(size.Width, size.Height))
}

// SetScheme sets prefers-color-scheme.
func (tab *Tab) SetScheme(scheme Scheme) {
	tab.t.Helper()
	tab.scheme = scheme
	Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: string(scheme)},
		{Name: "prefers-reduced-motion", Value: tab.motion},
	}})
}

// ReduceMotion sets prefers-reduced-motion.
func (tab *Tab) ReduceMotion() {
	tab.t.Helper()
	tab.motion = "reduce"
	tab.SetScheme(tab.scheme)
}

// Screenshots writes the whole page as NAME-{phone,zoomed,desktop}-{light,dark}.png, and
// what is on screen as NAME.png, to the folder that COUNTERSIGN_TEST_SCREENSHOTS
// names. Without one it does nothing.
func (tab *Tab) Screenshots(name string) {
	tab.t.Helper()
	dir := os.Getenv("COUNTERSIGN_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		tab.t.Fatal(err)
	}
	write := func(name string, png []byte) {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), png, 0o644); err != nil {
			tab.t.Fatal(err)
		}
	}
	write(name, Run(tab, chromedp.CaptureScreenshot()))
	defer tab.SetSize(tab.size)
	defer tab.SetScheme(tab.scheme)
	for device, size := range map[string]Size{"phone": Phone, "zoomed": Zoomed, "desktop": Desktop} {
		tab.SetSize(size)
		for _, scheme := range []Scheme{Light, Dark} {
			tab.SetScheme(scheme)
			write(name+"-"+device+"-"+string(scheme), Run(tab, chromedp.FullScreenshot(100)))
		}
	}
}

// PRF says whether an authenticator has WebAuthn's PRF extension.
type PRF bool

// The two kinds of authenticator.
const (
	WithPRF    PRF = true
	WithoutPRF PRF = false
)

// An Authenticator is a virtual passkey provider that needs no touch. WebAuthn
// refuses IP addresses, so open the page at localhost.
type Authenticator struct {
	tab *Tab
	id  webauthn.AuthenticatorID
}

// AddAuthenticator builds an authenticator into the tab's device.
func (tab *Tab) AddAuthenticator(prf PRF) Authenticator {
	tab.t.Helper()
	Call(tab, webauthn.Enable, webauthn.EnableParams{})
	added := Call(tab, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
		Options: &webauthn.VirtualAuthenticatorOptions{
			Protocol: webauthn.AuthenticatorProtocolCtap2, Ctap2version: "ctap2_1",
			Transport:      webauthn.AuthenticatorTransportInternal,
			HasResidentKey: true, HasUserVerification: true, HasPrf: bool(prf),
			AutomaticPresenceSimulation: true, IsUserVerified: true,
		},
	})
	return Authenticator{tab, added.AuthenticatorID}
}

// Passkeys returns how many credentials the authenticator holds.
func (a Authenticator) Passkeys() int {
	a.tab.t.Helper()
	return len(Call(a.tab, webauthn.GetCredentials, webauthn.GetCredentialsParams{AuthenticatorID: a.id}).Credentials)
}

// SetVerified says whether the fingerprint or PIN is accepted from now on.
func (a Authenticator) SetVerified(verified bool) {
	a.tab.t.Helper()
	Call(a.tab, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: a.id, IsUserVerified: verified})
}
