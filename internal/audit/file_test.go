package audit_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

// sample returns a file of format version 1, which must always verify.
func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/v1-" + name)
	must(t, err)
	return data
}

func sampleTrust(t testing.TB) audit.Options {
	return audit.Options{Key: strings.TrimSpace(string(sample(t, "key.pub")))}
}

func TestSamplesVerify(t *testing.T) {
	if key := audittest.Signer(t, "second").PublicKey(); key != sampleTrust(t).Key {
		t.Errorf("the sample master key now gives %s", key)
	}
	report, err := audit.VerifyFile(bytes.NewReader(sample(t, "export.jsonl")), sampleTrust(t))
	if err != nil || report.Size != 24 || report.Unsigned != nil || len(report.EarlierKeys) != 1 {
		t.Errorf("export: %+v, %v", report, err)
	}
	report, err = audit.VerifyFile(bytes.NewReader(sample(t, "receipt.jsonl")), sampleTrust(t))
	if err != nil || len(report.Receipt.Entries) != 11 {
		t.Errorf("receipt: %+v, %v", report, err)
	}
}

func resavings(t *testing.T, text string) map[string]string {
	encode := func(e encoding.Encoding) string {
		encoded, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		must(t, err)
		return encoded
	}
	return map[string]string{
		"CR": strings.ReplaceAll(text, "\n", "\r"), "no last newline": strings.TrimSpace(text),
		"spaced":   strings.ReplaceAll(text, "\n", " \n\n\t"),
		"BOM":      encode(unicode.UTF8BOM),
		"1252":     encode(charmap.Windows1252),
		"UTF-16LE": encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE": encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
	}
}

func TestResavedFilesVerify(t *testing.T) {
	for _, name := range []string{"export.jsonl", "receipt.jsonl"} {
		want, err := audit.VerifyFile(bytes.NewReader(sample(t, name)), sampleTrust(t))
		must(t, err)
		for how, text := range resavings(t, string(sample(t, name))) {
			if got, err := audit.VerifyFile(strings.NewReader(text), sampleTrust(t)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %s: %+v, %v", name, how, got, err)
			}
		}
	}
}

func TestEachLineOfAFileIsChecked(t *testing.T) {
	h := newHistory(t)
	export, receipt := h.files()
	for name, file := range map[string][]byte{"export": export, "receipt": receipt} {
		lines := slices.Collect(bytes.Lines(file))
		for i, line := range lines {
			with := func(instead ...[]byte) [][]byte { return slices.Concat(lines[:i], instead, lines[i+1:]) }
			damaged := map[string][][]byte{
				"removed": with(), "cut off": lines[:i],
				"with a field": with(bytes.Replace(line, []byte("}\n"), []byte(`,"actor":"U0OTHER"}`+"\n"), 1)),
				"with a rider": with(bytes.Replace(line, []byte("}\n"), []byte("}{}\n"), 1)),
				"with another": with(line, lines[len(lines)-2]),
			}
			if i > 0 {
				damaged["moved"] = slices.Concat(lines[:i-1], [][]byte{line, lines[i-1]}, lines[i+1:])
			}
			for at := 5; at < len(line)-8; at += 37 { // less than a hash's length
				flipped := slices.Clone(line)
				flipped[at] ^= 0x15
				damaged[fmt.Sprint("byte ", at)] = with(flipped)
			}
			for how, lines := range damaged {
				_, err := audit.VerifyFile(bytes.NewReader(bytes.Join(lines, nil)), h.trust())
				if _, failed := errors.AsType[*audit.Failure](err); err == nil || (i > 1 && !failed) {
					t.Errorf("%s, line %d %s: %v", name, i+1, how, err)
				}
			}
		}
		_, err := audit.VerifyFile(bytes.NewReader(file), audit.Options{Key: audittest.Signer(t, "first").PublicKey()})
		wantFailure(t, name, err, "trusted key")
	}
}

func TestReceiptsHoldEffects(t *testing.T) {
	h := newHistory(t)
	must(t, h.Host().Suspend(t.Context(), audittest.Requester))
	restore := h.Perform(policy.Restore, map[string]string{"person": string(audittest.Requester)})
	const settling = "request.created request.verified request.scheduled request.started request.settled request.succeeded"
	for id, want := range map[string]string{
		h.early:   "request.created request.approved request.scheduled request.started request.succeeded",
		h.unknown: "request.created request.approved request.scheduled request.started request.unknown " + settling,
		h.settle:  settling,
		restore:   "request.created request.verified request.scheduled request.started person.restored request.succeeded",
	} {
		file, err := h.receipt(id)
		must(t, err)
		report, err := audit.VerifyFile(bytes.NewReader(file), h.trust())
		must(t, err)
		var events []string
		for _, e := range report.Receipt.Entries {
			events = append(events, string(e.Event))
		}
		if got := strings.Join(events, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, id := range []string{"", "r-aaaaaaaa"} {
		if file, err := h.receipt(id); !errors.Is(err, audit.ErrNoSuchRequest) || len(file) > 0 {
			t.Errorf("receipt of %q: %q, %v", id, file, err)
		}
	}
}

func TestReceiptCannotBorrowEntries(t *testing.T) {
	h := newHistory(t)
	_, receipt := h.files()
	other, err := h.receipt(h.early)
	must(t, err)
	own, borrowed := slices.Collect(bytes.Lines(receipt)), slices.Collect(bytes.Lines(other))
	for reason, lines := range map[string][][]byte{
		"not about the receipt's request": slices.Concat(own[:1], borrowed[3:5], own[1:]),
		"repeated or out of order":        slices.Concat(own[:5], own[3:]),
		"lacks the entry that made":       slices.Concat(own[:1], own[3:]),
	} {
		_, err := audit.VerifyFile(bytes.NewReader(bytes.Join(lines, nil)), h.trust())
		wantFailure(t, "receipt", err, reason)
	}
}

func TestCopiedCheckpoints(t *testing.T) {
	want := newHistory(t).log.checkpoints[1:3]
	text := fmt.Sprintf("Countersign APP 9:00 AM\nKeep this:\n```%s```\nLater\n```\n%s```\n2 replies", bytes.TrimSpace(want[0].Note), want[1].Note)
	copies := resavings(t, text)
	copies["quoted"] = strings.ReplaceAll(text, "\n", "\n> ")
	copies["one line"] = strings.ReplaceAll(text, "\n", "\u00a0")
	copies["hyphens"] = strings.ReplaceAll(text, "—", "--")
	for how, text := range copies {
		if got, err := audit.FindCheckpoints(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %v", how, got, err)
		}
	}
	for _, text := range []string{"", "hello", string(want[0].Note) + string(want[1].Note[:100])} {
		if _, err := audit.FindCheckpoints(strings.NewReader(text)); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func FuzzVerifyFile(f *testing.F) {
	export, trust := sample(f, "export.jsonl"), sampleTrust(f)
	f.Add(export)
	f.Add(sample(f, "receipt.jsonl"))
	f.Fuzz(func(t *testing.T, file []byte) {
		report, err := audit.VerifyFile(bytes.NewReader(file), trust)
		if err != nil || report.Receipt == nil {
			return
		}
		for _, e := range report.Receipt.Entries {
			if leaf, _ := audit.Marshal(e); !bytes.Contains(export, leaf) {
				t.Errorf("accepted an entry that is not in the log: %s", leaf)
			}
		}
	})
}

func TestAReformattedFileFailsAndSaysSo(t *testing.T) {
	const hint = "reformatted"
	for _, name := range []string{"export.jsonl", "receipt.jsonl"} {
		text := string(sample(t, name))
		for how, changed := range map[string]string{
			"spaces":      strings.ReplaceAll(text, `,"`, `, "`),
			"indented":    strings.ReplaceAll(text, `{"`, "{\n  \""),
			"sorted keys": regexp.MustCompile(`(?m)^\{"v":1,(.*)\}$`).ReplaceAllString(text, `{$1,"v":1}`),
			"escapes":     strings.ReplaceAll(text, `"r-`, `"r\u002d`),
			"no escapes":  strings.ReplaceAll(text, `"reason":"`, `"reason":"é`),
		} {
			if _, err := audit.VerifyFile(strings.NewReader(changed), sampleTrust(t)); err == nil || !strings.Contains(err.Error(), hint) {
				t.Errorf("%s, %s: %v", name, how, err)
			}
		}
		edited := strings.ReplaceAll(text, `"reason":"`, `"reason":"a\\/b\": \u00e9\u001b`)
		if _, err := audit.VerifyFile(strings.NewReader(edited), sampleTrust(t)); err == nil || strings.Contains(err.Error(), hint) {
			t.Errorf("%s, edited: %v", name, err)
		}
	}
}
