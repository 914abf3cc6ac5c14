package screening_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/screening"
)

// A sample is an entry of testdata/corpus.json, which both parsers must pass.
type sample struct {
	Name  string
	Input string
	// Repeat keeps long inputs short: each entry replaces the next @ in Input.
	Repeat []struct {
		Text  string
		Times int
	}
	Inbox string // the compact JSON of the result, where it differs from Input
	Error string // the whole error, for an invalid input
}

func corpus(t testing.TB) []sample {
	t.Helper()
	data, err := os.ReadFile("testdata/corpus.json")
	if err != nil {
		t.Fatal(err)
	}
	var samples []sample
	if err := json.Unmarshal(data, &samples); err != nil {
		t.Fatal(err)
	}
	for i, s := range samples {
		for _, r := range s.Repeat {
			samples[i].Input = strings.Replace(samples[i].Input, "@", strings.Repeat(r.Text, r.Times), 1)
		}
	}
	return samples
}

func corpusInput(t *testing.T, name string) string {
	t.Helper()
	for _, s := range corpus(t) {
		if s.Name == name {
			return s.Input
		}
	}
	t.Fatalf("the corpus has no %q", name)
	return ""
}

func mustParse(t rapid.TB, source string) screening.Inbox {
	t.Helper()
	inbox, err := screening.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return inbox
}

func wantSameInbox(t rapid.TB, got, want screening.Inbox) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("inbox\n got %+v\nwant %+v", got, want)
	}
}

// exportText is the export as the screen command prints it, less the last line break.
func exportText(t testing.TB, e screening.Export) string {
	t.Helper()
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(e); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func words[S ~string](items []S) (out []string) {
	for _, item := range items {
		out = append(out, string(item))
	}
	return out
}

var (
	south = screening.Lanes{South: true}
	both  = screening.Lanes{North: true, South: true}
)

// allPolicies returns the 64 valid policies.
func allPolicies() (policies []screening.Policy) {
	lanes := []screening.Lanes{{}, {North: true}, south, both}
	for i := range 64 {
		policies = append(policies, screening.Policy{Base: lanes[i%4], Hold: lanes[i/4%4], Capacity: i / 16})
	}
	return policies
}

// texts draws a string of at most 40 code units by way of JSON, so that
// neighbouring surrogates pair up as they would in a file.
var texts = rapid.Custom(func(t *rapid.T) (text screening.Text) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", " ", "é", "語", "😀", "<b>", "&", `\"`, `\\`, `\n`, `\u0000`, `\u001b`, `\u2028`, `\u202e`, `\ud83d`, `\ude00`,
		"system", "sealed", "true", "north",
	}), 0, 6).Draw(t, "pieces")
	if err := json.Unmarshal([]byte(`"`+strings.Join(pieces, "")+`"`), &text); err != nil {
		t.Fatal(err)
	}
	return text
})

var messages = rapid.Custom(func(t *rapid.T) screening.Message {
	return screening.Message{
		ID:          screening.ID(rapid.StringMatching(`[AZaz09]{1,2}|[A-Za-z0-9]{1,16}`).Draw(t, "id")),
		Lane:        rapid.SampledFrom([]screening.Lane{screening.North, screening.South}).Draw(t, "lane"),
		Priority:    rapid.SampledFrom([]int{2, 3, 2, 3, 1, 0}).Draw(t, "priority"),
		Sealed:      rapid.SampledFrom([]bool{true, true, false}).Draw(t, "sealed"),
		Text:        texts.Draw(t, "text"),
		ClaimedRole: rapid.Ptr(texts, true).Draw(t, "role"),
	}
})

var inboxes = rapid.Custom(func(t *rapid.T) screening.Inbox {
	n := rapid.IntRange(0, 20).Draw(t, "messages")
	return append(screening.Inbox{}, rapid.SliceOfNDistinct(messages, n, n, func(m screening.Message) screening.ID { return m.ID }).Draw(t, "inbox")...)
})
