package responder

import (
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

func TestThePageTakesExactly32BytesFromPRF(t *testing.T) {
	v := visit(t, `if (isSecureContext) {
		const results = PublicKeyCredential.prototype.getClientExtensionResults;
		PublicKeyCredential.prototype.getClientExtensionResults = function () {
			const { prf } = results.call(this);
			return { prf: globalThis.alter ? { ...prf, results: { first: alter(new Uint8Array(prf.results.first)) } } : prf };
		};
	}`)
	v.AddAuthenticator(browsertest.WithPRF)
	key := v.setUp("#create-passkey").String()
	derived := func(output string) string {
		return browsertest.Eval[string](v.Tab, "globalThis.alter = (bytes) => ("+output+`);
			Device.unlock().then(CountersignProtocol.identify).then((id) => id.publicKey, (error) => error.message.includes("32 secret bytes") ? "refused" : error.message)`)
	}
	for _, output := range []string{"bytes", "bytes.buffer", "[...bytes]", "[...new Int8Array(bytes.buffer)]", "Uint8Array.of(9, ...bytes).subarray(1)"} {
		if got := derived(output); got != key {
			t.Errorf("%s gave %s, want %s", output, got, key)
		}
	}
	for _, output := range []string{
		"'a'.repeat(32)", "'32'", "32", "true", "{}", "{length: 32}", "{...bytes}", "[]", "new ArrayBuffer(0)", "new ArrayBuffer(32)",
		"bytes.slice(1)", "[...bytes, 1]", "Array(32).fill('x')", "Array(32).fill(256)", "Array(32).fill(0.5)", "Object.assign(Array(32), [1])",
	} {
		if got := derived(output); got != "refused" {
			t.Errorf("%s gave %s", output, got)
		}
	}

	v.Exec(eraseStorage)
	v.load("#setup")
	v.Exec("void (globalThis.alter = () => 'text')")
	v.Click("#create-passkey")
	v.WaitText(".problem", "32 secret bytes")
	v.WaitText("#setup-stored", "Weaker")
	v.want(noRecord)
}
