package signers_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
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

		options(`namespaces="*"`):                                  "takes only",
		options(`cert-authority`):                                  "takes only",
		options(`valid-after="20200101"`):                          "takes only",
		options(`valid-before="20200101",valid-before="20990101"`): "takes only",
		options(`valid-before="20261301"`):                         "no date",
		options(`valid-before="00010101Z"`):                        "no date",
		"U0OTHER," + line:                                          "one Slack user id",
		"*" + line[len("U0APPROVE"):]:                              "one Slack user id",
		line[:len(line)-8]:                                         "no whole",
		line + "\nU0OTHER" + line[len("U0APPROVE"):]:               "line 2 repeats the key of line 1",
		"# a comment to OpenSSH\r" + line + "\n":                   "line 1 has a control character",
		line + "\n#\x1b[1A\x1b[2K\n":                               "line 2 has a control character",
		"# Ann\r" + line + "\r":                                    "",
		"# nobody\n":                                               "lists no key",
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
	if _, err := f.Check(weak, time.Now()); err == nil || !strings.Contains(err.Error(), "anybody can compute the key on line 2") {
		t.Errorf("a weak key's signature: %v", err)
	}
}
