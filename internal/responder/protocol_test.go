package responder

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/chromedp/cdproto/emulation"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

var quote = browsertest.Quote

func vectors[T any](t *testing.T, name string) (v T) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("../../verify/testdata/"+name)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// An engine is a browser's JavaScript. It returns an expression's awaited value.
type engine func(expression string) json.RawMessage

func eval[T any](js engine, expression string) (v T) {
	if err := json.Unmarshal(js(expression), &v); err != nil {
		panic(err)
	}
	return v
}

const blankPage = "<!doctype html><title>Blank</title>"

// Script runs alone here, as other pages load it.
func TestScriptAgreesWithGo(t *testing.T) {
	tab := browsertest.New(t)
	tab.Open(staticHost(t, []byte(blankPage)))
	browsertest.Call(tab, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Pacific/Kiritimati"})
	tab.Exec(string(Script()) + "; 0")
	checkVectors(t, func(expression string) json.RawMessage {
		return json.RawMessage(browsertest.Eval[string](tab, "Promise.resolve("+expression+").then(JSON.stringify)"))
	})
}

func checkVectors(t *testing.T, js engine) {
	js(`(globalThis.P = CountersignProtocol, globalThis.unhex = (text) => Uint8Array.from(text.match(/../g), (h) => parseInt(h, 16)), 0)`)
	for _, check := range []func(*testing.T, engine){
		checkCodes, checkLongAnswers, checkTexts, checkInvitations, checkParsing, checkPasswords, checkHiddenCharacters, checkWriting, checkWords,
	} {
		check(t, js)
	}
}

func rows(name string) [][]string {
	return must(csv.NewReader(bytes.NewReader(must(os.ReadFile("../../verify/testdata/" + name)))).ReadAll())[1:]
}

func checkLongAnswers(t *testing.T, js engine) {
	for _, v := range vectors[struct{ Cases []map[string]string }](t, "answers.json").Cases {
		got := eval[string](js, fmt.Sprintf(`P.parse(%s, 0).then((challenge) => P.sign(unhex(%s), challenge, %s))`,
			quote(v["challenge"]), quote(v["device_private_hex"]), quote(v["password"])))
		if got != v["answer"] {
			t.Errorf("got %s, want %s", got, v["answer"])
		}
	}
	for _, row := range rows("postable.csv") {
		if got := js(fmt.Sprintf("P.postable({role: %s, operation: %s})", quote(row[0]), quote(row[1]))); string(got) != row[2] {
			t.Errorf("%q: postable is %s", row, got)
		}
	}
}

func checkTexts(t *testing.T, js engine) {
	for _, v := range vectors[[]struct {
		Name, Challenge string
		Texts           json.RawMessage
		Accepted        bool
	}](t, "texts.json") {
		got := eval[[]bool](js, fmt.Sprintf(`P.parse(%s, 0).then(async (challenge) => {
			await P.checkTexts(challenge, %s).catch(() => {});
			return Promise.all([P.answer, P.sign].map((f) => f(new Uint8Array(32).fill(1), challenge, "01011").then(() => true, () => false)));
		})`, quote(v.Challenge), v.Texts))
		if !slices.Equal(got, []bool{v.Accepted, v.Accepted}) {
			t.Errorf("%s: a code and a signature are given: %v", v.Name, got)
		}
	}
}

func checkInvitations(t *testing.T, js engine) {
	invitations := vectors[struct {
		Cases   []map[string]string
		Refused map[string]string
	}](t, "invitations.json")
	for _, v := range invitations.Cases {
		if got := eval[string](js, fmt.Sprintf("P.enrolLine(%s, P.parseInvitation(%s))", quote(v["device_public"]), quote(v["invitation"]))); got != v["line"] {
			t.Errorf("got %s, want %s", got, v["line"])
		}
	}
	for name, text := range invitations.Refused {
		if got := eval[string](js, "Promise.resolve("+quote(text)+`).then(P.parseInvitation).then(() => "accepted", (e) => e.kind)`); got != "invitation" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func checkWriting(t *testing.T, js engine) {
	for _, v := range vectors[[]struct{ Name, Text, Shown string }](t, "../../internal/text/plain/testdata/writing.json") {
		got := eval[[]string](js, `["prose", "value"].map((kind) => P.pieces(`+quote(v.Text)+`, kind).join(""))`)
		if want := []string{v.Shown, plain.Visible(v.Text)}; !slices.Equal(got, want) {
			t.Errorf("%s: got %+q, want %+q", v.Name, got, want)
		}
	}
}

func checkWords(t *testing.T, js engine) {
	cases := vectors[struct {
		Builtins []struct {
			Name    string
			Payload json.RawMessage
			Shown   []string
		}
		Replies []struct {
			Reply json.RawMessage
			Shown string
		}
	}](t, "../../internal/responder/testdata/words.json")
	for _, v := range cases.Builtins {
		got := eval[[]string](js, `((p) => {
			const r = CountersignWords.read({...p, params: new Map(Object.entries(p.params))});
			return r && [r.title, ...r.rows.map((row) => row.label + ": " + row.text), ...[...r.copied].map((pair) => pair.join(" = "))];
		})(`+string(v.Payload)+")")
		if !slices.Equal(got, v.Shown) {
			t.Errorf("%s: got %q, want %q", v.Name, got, v.Shown)
		}
	}
	for _, v := range cases.Replies {
		if got := eval[string](js, "CountersignWords.standing("+string(v.Reply)+")"); got != v.Shown {
			t.Errorf("%s: got %q, want %q", v.Reply, got, v.Shown)
		}
	}
}

func checkCodes(t *testing.T, js engine) {
	for _, v := range vectors[[]map[string]string](t, "challenge.json") {
		got := eval[[]string](js, fmt.Sprintf(`(async () => {
			const key = unhex(%s);
			const {publicKey, fingerprint} = await P.identify(key);
			return [publicKey, fingerprint, await P.answer(key, await P.parse(%s, 0), %s)];
		})()`, quote(v["device_private_hex"]), quote(v["challenge"]), quote(v["daily_password"])))
		if want := []string{v["device_public"], v["fingerprint"], v["code"]}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", v["name"], got, want)
		}
	}
}

func checkParsing(t *testing.T, js engine) {
	cases := vectors[struct {
		Now               int64
		Refused, Accepted []struct{ Name, Failure, Challenge string }
	}](t, "parsing.json")
	parse := func(challenge string) string { return fmt.Sprintf("P.parse(%s, %d999)", quote(challenge), cases.Now) }
	for _, v := range cases.Refused {
		if got := eval[string](js, parse(v.Challenge)+`.then(() => "accepted", (e) => e.kind ?? e.stack)`); got != v.Failure {
			t.Errorf("%s: got %s, want %s", v.Name, got, v.Failure)
		}
	}
	for _, v := range cases.Accepted {
		var got verify.Payload
		text := eval[string](js, parse(v.Challenge)+
			`.then(({payload}) => JSON.stringify({...payload, params: Object.fromEntries(payload.params)}))`)
		err := json.Unmarshal([]byte(text), &got)
		if want := must(must(verify.ParseChallenge(v.Challenge)).Payload()); err != nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			t.Errorf("%s: got %s, want %+v", v.Name, text, want)
		}
	}
}

func checkPasswords(t *testing.T, js engine) {
	for _, row := range rows("instants.csv") {
		if got := eval[string](js, "P.passwordAt(Date.parse("+quote(row[0])+"))"); got != row[2] {
			t.Errorf("%s: password %s, want %s", row[4], got, row[2])
		}
	}
	for _, typed := range []string{"11307", " 11-30\u00a07\n", "１１ー３０７", "\u200e11–307", "", "1130", "113077", "1130a", "1130⁷", "١١٣٠٧", "𝟙𝟙𝟛𝟘𝟟"} {
		want, _ := verify.ParsePassword(typed)
		if got := eval[string](js, "P.parsePassword("+quote(typed)+`) ?? ""`); got != want.Reveal() {
			t.Errorf("%q read as %q, want %q", typed, got, want.Reveal())
		}
	}
}

func checkHiddenCharacters(t *testing.T, js engine) {
	spelled := map[string]bool{}
	for _, s := range strings.SplitAfter(eval[string](js, `(() => {
		let all = "";
		for (let c = 0; c <= 0x10ffff; c++) {
			const shown = P.visible(String.fromCodePoint(c));
			if (shown.length > 2) all += shown;
		}
		return all;
	})()`), "}") {
		spelled[s] = true
	}
	for r := range unicode.MaxRune + 1 {
		switch {
		case unicode.Is(unicode.Cs, r): // not in any valid text
		case plain.Hidden(r):
			if !spelled[plain.Visible(string(r))] {
				t.Fatalf("the page does not spell out %U", r)
			}
		// The browser may know of characters that Go does not yet.
		case unicode.IsGraphic(r) && spelled[fmt.Sprintf(`\u{%X}`, r)]:
			t.Fatalf("only the page spells out %U", r)
		}
	}
}
