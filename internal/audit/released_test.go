package audit_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/signers"
)

// The second release wrote these files about the database in internal/store/testdata/v2.
func TestTheSecondReleasesFilesVerify(t *testing.T) {
	const folder = "testdata/second-release/"
	file := func(name string) []byte {
		data, err := os.ReadFile(folder + name)
		must(t, err)
		return data
	}
	trust := audit.Options{Key: strings.TrimSpace(string(file("key.pub")))}

	report, err := audit.VerifyFile(bytes.NewReader(file("slice.jsonl")), trust)
	must(t, err)
	if s := report.Slice; report.Size != 59 || s.Entries != 29 || *s.Range != (audit.Range{From: 10, To: 38}) {
		t.Errorf("the slice is %+v, of %d entries", s, report.Size)
	}

	trust.Signers, err = signers.Load(folder + "allowed_signers")
	must(t, err)
	report, err = audit.VerifyFile(bytes.NewReader(file("export.jsonl")), trust)
	must(t, err)
	if a := report.Answers; report.Size != 59 || a.Signed != 4 || a.Unsigned != 5 {
		t.Errorf("the export has %d entries, and the answers %+v", report.Size, a)
	}
}
