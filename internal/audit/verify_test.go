package audit_test

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

func TestIntactLog(t *testing.T) {
	h := newHistory(t)
	h.write(h.log) // or the other tests would fail for the wrong reason
	report, err := h.verify(h.trust(h.log.checkpoints...))
	must(t, err)
	size := int64(len(h.log.leaves))
	if report.Size != size || report.Signed != size-2 || *report.Unsigned != (audit.Range{From: size - 2, To: size - 1}) ||
		report.Checkpoints != int64(len(h.log.checkpoints)) ||
		!slices.Equal(report.EarlierKeys, []string{audittest.Signer(t, "first").PublicKey()}) {
		t.Errorf("report of %d entries: %+v", size, report)
	}
}

func edited(leaf []byte) []byte {
	return bytes.Replace(leaf, []byte(`"time":"2026`), []byte(`"time":"2025`), 1)
}

var indexField = regexp.MustCompile(`"index":\d+`)

func TestEachSignedEntryIsProtected(t *testing.T) {
	h := newHistory(t)
	for name, tamper := range map[string]func(leaves [][]byte, i int) [][]byte{
		"edit":   func(l [][]byte, i int) [][]byte { l[i] = edited(l[i]); return l },
		"remove": func(l [][]byte, i int) [][]byte { return slices.Delete(l, i, i+1) },
		"insert": func(l [][]byte, i int) [][]byte { return slices.Insert(l, i, l[len(l)-1]) },
		"move":   func(l [][]byte, i int) [][]byte { l[i], l[i+1] = l[i+1], l[i]; return l },
	} {
		for i := range h.log.signed() {
			log := h.log.clone()
			log.leaves = tamper(log.leaves, int(i))
			for n, leaf := range log.leaves {
				log.leaves[n] = indexField.ReplaceAll(leaf, fmt.Appendf(nil, `"index":%d`, n))
			}
			h.write(log)
			_, err := h.verify(h.trust())
			wantRange(t, fmt.Sprint(name, " ", i), err, "", h.log.around(i))
		}
	}
}

func TestEachRowIsChecked(t *testing.T) {
	h := newHistory(t)
	for _, c := range []struct{ query, reason string }{
		{`UPDATE audit_entries SET entry = replace(entry, '"time":"2026', '"time":"2025') WHERE idx = $1`, "entry %d disagrees"},
		{`UPDATE audit_entries SET hashes = unhex(hex(substr(hashes, 1, length(hashes) - 32)) || hex(zeroblob(32))) WHERE idx = $1`, "entry %d disagrees"},
		{`UPDATE audit_entries SET hashes = x'' WHERE idx = $1`, "entry %d disagrees"},
		{`UPDATE audit_entries SET entry = entry || char(10) WHERE idx = $1`, "entry %d holds a character"},
		{`DELETE FROM audit_entries WHERE idx = $1`, ""},
	} {
		for i := range int64(len(h.log.leaves)) - 1 {
			h.write(h.log)
			h.exec(c.query, i)
			_, err := h.verify(h.trust())
			reason := c.reason
			if reason != "" {
				reason = fmt.Sprintf(reason, i)
			}
			if got := wantFailure(t, c.query, err, reason); got.From != h.log.around(i).From || got.To < i {
				t.Fatalf("%s, entry %d: %v", c.query, i, err)
			}
		}
	}
}

func TestEachCheckpointIsChecked(t *testing.T) {
	h := newHistory(t)
	for i, c := range h.log.checkpoints {
		log := h.log.clone()
		log.checkpoints = slices.Delete(log.checkpoints, i, i+1)
		h.write(log)
		_, err := h.verify(h.trust())
		wantRange(t, "removed", err, fmt.Sprintf("after entry %d is missing", c.Size-1), log.around(c.Size-1))

		other := h.log.checkpoints[(i+1)%len(h.log.checkpoints)].Note
		forged := append(slices.Clone(c.Note[:len(c.Note)-60]), other[len(other)-60:]...)
		for _, note := range [][]byte{nil, other, forged} {
			log = h.log.clone()
			log.checkpoints[i].Note = note
			h.write(log)
			_, err = h.verify(h.trust())
			wantRange(t, "replaced", err, "checkpoint", h.log.around(c.Size-1))
		}
	}
}

// Signatures are checked in batches, out of turn.
func TestEarliestBadSignatureIsNamed(t *testing.T) {
	h := newHistory(t)
	must(t, h.Store.Update(t.Context(), func(tx gate.Tx) (err error) {
		for i := 0; i < 300 && err == nil; i++ {
			signer := h.Signer
			if i == 200 || i == 290 {
				signer = audittest.Signer(t, "stranger")
			}
			err = signer.Append(tx, audit.Entry{Event: audit.Expired})
		}
		return err
	}))
	h.exec(`UPDATE audit_entries SET hashes = x'' WHERE idx = 320`)
	_, err := h.verify(h.trust())
	first := int64(len(h.log.leaves)) + 200
	wantRange(t, "forged", err, "not signed by the key in force", audit.Range{From: first, To: first})
}

func TestStrayAndMissingRows(t *testing.T) {
	h := newHistory(t)
	for query, reason := range map[string]string{
		`DELETE FROM audit_entries; DELETE FROM audit_checkpoints`:                            "the log is empty",
		`DELETE FROM audit_entries`:                                                           "the log has only 0",
		`DELETE FROM audit_entries WHERE idx > 7`:                                             "the log has only 8",
		`DELETE FROM audit_checkpoints`:                                                       "after entry 0 is missing",
		`INSERT INTO audit_checkpoints VALUES (0, '')`:                                        "a checkpoint of 0 entries",
		`INSERT INTO audit_entries SELECT -1, entry, hashes FROM audit_entries WHERE idx = 2`: "a row numbered -1",
	} {
		h.write(h.log)
		h.exec(query)
		_, err := h.verify(h.trust())
		wantFailure(t, query, err, reason)
	}
}

func TestKeptCheckpointFindsAnOlderCopy(t *testing.T) {
	h := newHistory(t)
	last := len(h.log.checkpoints) - 1
	kept, older := h.log.checkpoints[last], h.log.checkpoints[last-1].Size
	h.write(h.log.upTo(older))
	_, err := h.verify(h.trust())
	must(t, err)
	_, err = h.verify(h.trust(kept))
	wantRange(t, "cut off", err, "cut off", audit.Range{From: older, To: kept.Size - 1})

	h.Restart()
	h.Deploy("life goes on", new(0))
	_, err = h.verify(h.trust(kept, h.log.checkpoints[last-1]))
	wantRange(t, "grown since", err, "signed for other entries", audit.Range{From: older, To: kept.Size - 1})

	kept.Note = bytes.Replace(kept.Note, fmt.Appendf(nil, "\n%d\n", kept.Size), []byte("\n999\n"), 1)
	_, err = h.verify(h.trust(audit.Checkpoint{Size: 999, Note: kept.Note}))
	wantFailure(t, "made up", err, "not signed by this log's key")
}

func TestOnlyTheTrustedKeyCounts(t *testing.T) {
	h := newHistory(t)
	key := func(name string) string { return audittest.Signer(t, name).PublicKey() }
	change := func(from, to string) audit.Entry {
		return audit.Entry{Event: audit.KeyChanged, PreviousKey: key(from), Key: key(to)}
	}
	for _, c := range []struct {
		name, reason string
		forge        func()
	}{
		{"the replaced key signs on", "not signed by the key in force", func() { h.append("first", audit.Entry{Event: audit.Succeeded}) }},
		{"the replaced key comes back", "brings back", func() { h.append("first", change("second", "first")) }},
		{"a stranger takes over", "trusted key was replaced", func() { h.append("stranger", change("second", "stranger")) }},
		{"a stranger hands back", "brings back", func() {
			h.append("stranger", change("second", "stranger"))
			h.append("stranger", change("stranger", "second"))
		}},
		{"the chain is broken", "was not in force", func() { h.append("stranger", change("first", "stranger")) }},
		{"the log starts again", "the first entry, and no other", func() {
			h.append("stranger", audit.Entry{Event: audit.LogCreated, Key: key("stranger")})
		}},
		{"the replaced key rewrites its own time", "not signed by the key in force", func() {
			h.write(h.log.upTo(3))
			h.append("first", audit.Entry{Event: audit.Succeeded})
			h.append("first", change("first", "second"))
		}},
		{"a whole log of a stranger's", "not signed by the trusted key", func() {
			h.write(tables{})
			h.append("stranger", audit.Entry{Event: audit.LogCreated, Key: key("stranger")})
		}},
	} {
		h.write(h.log)
		c.forge()
		_, err := h.verify(h.trust())
		wantFailure(t, c.name, err, c.reason)
	}
	h.write(h.log)
	_, err := h.verify(audit.Options{Key: key("first")})
	wantFailure(t, "trusting the replaced key", err, "trusted key was replaced")
}

func TestLogGrowsWhileItIsRead(t *testing.T) {
	h := newHistory(t)
	var export bytes.Buffer
	h.Read(func(r audit.Reader) {
		report, err := h.Signer.Export(&export, r, func(done, total int64) {
			if done == 1 || done == total {
				h.Deploy("meanwhile", new(0))
			}
		})
		if err != nil || report.Size != int64(len(h.log.leaves)) {
			t.Fatalf("got %d entries and %v, want %d", report.Size, err, len(h.log.leaves))
		}
	})
	_, err := audit.VerifyFile(&export, h.trust())
	must(t, err)
}

func TestTamperedLogIsNeverSigned(t *testing.T) {
	h := newHistory(t)
	log := h.log.clone()
	log.leaves[2] = edited(log.leaves[2])
	h.write(log)
	for _, write := range []func() ([]byte, error){h.export, func() ([]byte, error) { return h.receipt(h.unknown) }} {
		file, err := write()
		wantRange(t, "writing", err, "signed for other entries", h.log.around(2))
		if bytes.Contains(file, []byte(`"end"`)) {
			t.Errorf("a fresh checkpoint was written:\n%s", file)
		}
	}
}

// A server that signed whatever tree the database holds would give a forger
// each checkpoint that a rewritten log needs.
func TestAServerSignsARewrittenLogOnlyToSaySo(t *testing.T) {
	for name, rewrite := range map[string]func(log tables) tables{
		"edited":  func(log tables) tables { log.leaves[2] = edited(log.leaves[2]); return log },
		"cut off": func(log tables) tables { return log.upTo(3) },
		"last signed entry edited": func(log tables) tables {
			log.leaves[log.signed()-1] = edited(log.leaves[log.signed()-1])
			return log
		},
	} {
		for _, restarted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restarted: ", restarted), func(t *testing.T) {
				h := newHistory(t)
				if restarted {
					h.Restart() // it then knows only what it found at start-up
				}
				h.write(rewrite(h.log.clone()))
				if err := h.Host().RecordBackup(t.Context()); err != nil {
					if !errors.Is(err, audit.ErrRewritten) {
						t.Fatal(err)
					}
					must(t, h.Host().RecordBackup(t.Context()))
				}
				var events []audit.Event
				for _, leaf := range h.read().leaves {
					e, _ := audit.ParseEntry(leaf)
					events = append(events, e.Event)
				}
				if lost := slices.Index(events, audit.CommitsLost); lost < 0 || slices.Contains(events[len(rewrite(h.log.clone()).leaves):lost], audit.BackedUp) {
					t.Errorf("the log was signed without a record of the loss: %v", events)
				}
			})
		}
	}
}

func TestEntriesArePrintableASCII(t *testing.T) {
	h := newHistory(t)
	const hostile = "Zoë \x1b[2J\u009b\u202e\x7f\n\U0001F680"
	h.append("second", audit.Entry{Event: audit.Refused, Name: hostile, Operation: policy.Unlock})
	leaves := h.read().leaves
	if e, err := audit.ParseEntry(leaves[len(leaves)-1]); err != nil || e.Name != hostile {
		t.Errorf("got %q, %v", e.Name, err)
	}
}
