package signers_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

type vector struct {
	Challenge, Signature string
	Line                 string `json:"signers_line"`
}

func sample(t *testing.T) (line string, signed signers.Signed) {
	var vectors struct{ Cases []vector }
	data, err := os.ReadFile("../../verify/testdata/answers.json")
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil {
		t.Fatal(err)
	}
	v := vectors.Cases[0]
	return v.Line, signers.Signed{Payload: strings.TrimPrefix(v.Challenge, "cs1."), Signature: v.Signature}
}

func TestFiles(t *testing.T) {
	line, signed := sample(t)
	options := func(text string) string { return strings.Replace(line, `namespaces="countersign"`, text, 1) }
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for file, fault := range map[string]string{
		line: "",
		"\ufeff# Ann\r\n\r\n  " + line + " her phone \r\n": "",
		strings.ReplaceAll(line, " ", "\t"):                "",
		options(""):                                        "",
		options(`namespaces="git,countersign"`):            "",
		options(`valid-before="20260301120000Z"`):          "",
		options(`valid-before="20260303"`):                 "",
		options(`valid-before="202603011159Z"`):            "retired",
		options(`namespaces="git"`):                        "does not list",
		"U0OTHER" + line[len("U0APPROVE"):]:                "does not list",

		options(`namespaces="*"`):                                     "takes only",
		options(`cert-authority`):                                     "takes only",
		options(`valid-after="20200101"`):                             "takes only",
		options(`valid-before="20200101",valid-before="20990101"`):    "takes only",
		options(`valid-before="20261301"`):                            "no date",
		options(`valid-before="00010101Z"`):                           "no date",
		"U0OTHER," + line:                                             "one Slack user id",
		"*" + line[len("U0APPROVE"):]:                                 "one Slack user id",
		line[:len(line)-8]:                                            "no whole",
		line + "\nU0OTHER" + line[len("U0APPROVE"):]:                  "line 2 repeats the key of line 1",
		"# a comment to OpenSSH\r" + line + "\n":                      "line 1 has a control character",
		line + "\n#\x1b[1A\x1b[2K\n":                                  "line 2 has a control character",
		"# Ann\r" + line + "\r":                                       "",
		options(`namespaces="countersign", valid-before="20990101Z"`): "has a space among its options",
		options(`namespaces="countersign" ,valid-before="20990101Z"`): "has a space among its options",
		options(`namespaces="countersign" valid-before="20990101Z"`):  "has a space among its options",
		options(`valid-before = "20990101Z"`):                         "has a space among its options",
		options(`namespaces="countersign"valid-before="20990101Z"`):   "a comma between them",
		options(`namespaces=“countersign”`):                           "straight quotes",
		options(`namespaces="countersign`):                            "not closed",
		strings.Replace(line, `" `, `",`, 1):                          "no comma, before ssh-ed25519",
		strings.Replace(line, `" `, "\"\u00a0", 1):                    "an ordinary space",
		strings.Replace(line, " ", ", ", 1):                           "followed by a space and no comma",
		line + `,valid-before="20990101Z"`:                            "a comma after its key",
		line + "AAAA":                                                 "a damaged key",
		"# nobody\n":                                                  "lists no key",
	} {
		f, err := signers.Read(strings.NewReader(file))
		if err == nil {
			_, err = f.Check(signed, at)
		}
		if (err == nil) != (fault == "") || (err != nil && !strings.Contains(err.Error(), fault)) {
			t.Errorf("%q: %v, want %q", file, err, fault)
		}
	}
}

// Earlier releases opened all these files, so none of them is void.
func TestLinesThatMayNotDoWhatWasMeant(t *testing.T) {
	line, signed := sample(t)
	options := func(text string) string { return strings.Replace(line, `namespaces="countersign"`, text, 1) }
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		line, warning   string
		counts, openSSH bool
	}{
		{line + " phone, valid before the audit", "", true, true},
		{options(`namespaces="countersign, git",valid-before="20260303Z"`), "", true, true},
		{line + ` valid-before="20260101Z"`, "an option after its key. It is applied", false, true},
		{line + ` old phone, VALID-BEFORE="20260101Z" (lost)`, "an option after its key. It is applied", false, true},
		{line + ` valid-before="20270101Z"`, "an option after its key. It is applied", true, true},
		{options("") + ` namespaces="git"`, "an option after its key. It is applied", false, true},
		{line + ` valid-before = 2026-01-01`, "after its key that is unknown, malformed or repeated", false, true},
		{line + ` valid-after="20270101Z"`, "after its key that is unknown, malformed or repeated", false, true},
		{options(`valid-before="20260101Z"`) + ` valid-before="20270101Z"`, "malformed or repeated", false, false},
		{options(`valid-before="20260303"`), "without Z", true, true},
		{options(`namespaces="countersign",`), "a comma after its last option", true, false},
		{options(`namespaces="git, countersign"`), "a space in its namespaces", false, false},
	} {
		t.Run(c.line, func(t *testing.T) {
			f, err := signers.Read(strings.NewReader("# Ann\n" + c.line))
			if err != nil {
				t.Fatal(err)
			}
			warnings := strings.Join(f.Warnings(), "\n")
			if (warnings == "") != (c.warning == "") || !strings.Contains(warnings, c.warning) || (warnings != "" && !strings.HasPrefix(warnings, "line 2 ")) {
				t.Errorf("the warnings are %q, want %q", warnings, c.warning)
			}
			if _, err := f.Check(signed, at); (err == nil) != c.counts {
				t.Errorf("the check gives %v", err)
			}
			if out, err := askOpenSSH(t, c.line, signed, at); (err == nil) != c.openSSH {
				t.Errorf("ssh-keygen gives %v: %s", err, out)
			}
		})
	}
}

func TestOpenSSHRetiresAKeyAtTheSameSecond(t *testing.T) {
	line, signed := sample(t)
	line = strings.Replace(line, `"countersign"`, `"countersign",valid-before="20260701120000Z"`, 1)
	f, err := signers.Read(strings.NewReader(line))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TZ", "America/New_York")
	for second, counts := range []bool{true, false} {
		at := time.Date(2026, 7, 1, 12, 0, second, 0, time.UTC)
		_, here := f.Check(signed, at)
		if out, there := askOpenSSH(t, line, signed, at); (here == nil) != counts || (there == nil) != counts {
			t.Errorf("at %s the check gives %v, and ssh-keygen %s", at, here, out)
		}
	}
}

// askOpenSSH checks a signature as docs/signed.md says.
func askOpenSSH(t *testing.T, line string, signed signers.Signed, at time.Time) ([]byte, error) {
	_, err := exec.LookPath("ssh-keygen")
	prereq.Found(t, err)
	folder := t.TempDir()
	payload, badPayload := base64.RawURLEncoding.DecodeString(signed.Payload)
	blob, badBlob := base64.RawURLEncoding.DecodeString(signed.Signature)
	if err := errors.Join(badPayload, badBlob,
		os.WriteFile(filepath.Join(folder, "signers"), []byte(line+"\n"), 0o600),
		os.WriteFile(filepath.Join(folder, "signature"), pem.EncodeToMemory(&pem.Block{Type: "SSH SIGNATURE", Bytes: blob}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "U0APPROVE", "-n", "countersign", "-s", "signature",
		"-O", "verify-time="+at.Format("20060102150405")+"Z")
	cmd.Dir, cmd.Stdin = folder, bytes.NewReader(payload)
	return cmd.CombinedOutput()
}

func TestAWeakKeyNeverCountsAndSpoilsNoOtherLine(t *testing.T) {
	line, good := sample(t)
	key, _ := gatetest.WeakDevice()
	f, err := signers.Read(strings.NewReader(line + "\n" + signers.Line("U0APPROVE", key.SigningKey().String())))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Check(good, time.Now()); err != nil {
		t.Error(err)
	}
	long := gatetest.LongAnswer(t, key, "cs1."+good.Payload, time.Now())
	weak := signers.Signed{Payload: good.Payload}
	fields, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(long, "csa1."))
	if err := errors.Join(err, json.Unmarshal(fields, &weak)); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Check(weak, time.Now()); err == nil || !strings.Contains(err.Error(), "line 2 of the signers file has a key that anybody can compute") {
		t.Errorf("a weak key's signature: %v", err)
	}
}
