package verify

import (
	"bytes"
	"crypto/ed25519"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

type answerVector struct {
	Password, Challenge, Code, Signature, Answer string

	DevicePrivate  string `json:"device_private_hex"`
	OneTimePrivate string `json:"one_time_private_hex"`
	SignersLine    string `json:"signers_line"`
}

func answerVectors(t testing.TB) []answerVector {
	return load[struct{ Cases []answerVector }](t, "answers.json").Cases
}

func (v answerVector) parts() (DeviceKey, OneTimeKey, Challenge, Password) {
	keys := vector{DevicePrivate: v.DevicePrivate, OneTimePrivate: v.OneTimePrivate}
	return keys.device(), keys.oneTime(), must(ParseChallenge(v.Challenge)), must(ParsePassword(v.Password))
}

// accepts reports whether the vector's server takes text.
func (v answerVector) accepts(text string) bool {
	device, oneTime, challenge, password := v.parts()
	a, _ := ParseLongAnswer(text)
	_, _, ok := oneTime.CheckLong(challenge, a, []PublicKey{device.Public()}, []Password{password})
	return ok
}

func (v answerVector) json() []byte {
	return must(b64.DecodeString(strings.TrimPrefix(v.Answer, answerPrefix)))
}

func answerOf(json []byte) string { return answerPrefix + b64.EncodeToString(json) }

func TestLongAnswerVectors(t *testing.T) {
	for _, v := range answerVectors(t) {
		device, oneTime, challenge, password := v.parts()
		made := must(device.Sign(challenge, password))
		if code := must(device.Answer(challenge, password)); made.Reveal() != v.Answer || code.Reveal() != v.Code {
			t.Errorf("answer %s, code %s", made.Reveal(), code.Reveal())
		}
		devices := []PublicKey{{}, NewDeviceKey([32]byte{7}).Public(), device.Public()}
		passwords := []Password{must(ParsePassword("01011")), password}
		wrapped := " " + v.Answer[:80] + "\r\n" + v.Answer[80:] + "\n"
		for _, a := range []LongAnswer{made, must(ParseLongAnswer(wrapped))} {
			match, signature, ok := oneTime.CheckLong(challenge, a, devices, passwords)
			if !ok || match != (Match{Device: 2, Password: 1}) || a.Reveal() != v.Answer || a.Request != must(challenge.Payload()).Request {
				t.Errorf("CheckLong = %+v, %t for the request %s", match, ok, a.Request)
			}
			line := a.User + ` namespaces="countersign" ` + signature.Key.String()
			if line != v.SignersLine || b64.EncodeToString(signature.SSHSIG) != v.Signature || !bytes.Equal(signature.Payload, challenge.raw) {
				t.Errorf("%s signed %+v", line, signature)
			}
		}
	}
}

func TestLongAnswerIsBoundToEverything(t *testing.T) {
	v := answerVectors(t)[0]
	device, oneTime, challenge, password := v.parts()
	a, devices, passwords := must(ParseLongAnswer(v.Answer)), []PublicKey{device.Public()}, []Password{password}
	refuses := func(what string, k OneTimeKey, c Challenge, a LongAnswer, devices []PublicKey, passwords []Password) {
		if _, _, ok := k.CheckLong(c, a, devices, passwords); ok {
			t.Errorf("accepted with %s", what)
		}
	}
	altered := Challenge{raw: bytes.Replace(challenge.raw, []byte("4521"), []byte("4522"), 1)}
	refuses("another parameter", oneTime, altered, a, devices, passwords)
	refuses("another one-time key", DeriveOneTimeKey([32]byte{}, Nonce{}), challenge, a, devices, passwords)
	refuses("another device", oneTime, challenge, a, []PublicKey{NewDeviceKey([32]byte{7}).Public()}, passwords)
	refuses("another password", oneTime, challenge, a, devices, []Password{must(ParsePassword("12243"))})
	refuses("no answer", oneTime, challenge, LongAnswer{}, devices, passwords)

	// Whoever sees an answer must not be able to put a signature of their own on it.
	resigned := must(NewDeviceKey([32]byte{7}).Sign(challenge, password))
	resigned.proof = a.proof
	refuses("another key's signature", oneTime, challenge, resigned, devices, passwords)
	misplaced := must(device.Sign(altered, password))
	misplaced.proof = a.proof
	refuses("the signature of another payload", oneTime, challenge, misplaced, devices, passwords)

	for i := range v.json() {
		changed := v.json()
		changed[i] ^= 1
		if v.accepts(answerOf(changed)) {
			t.Errorf("accepted with a change to byte %d", i)
		}
	}
	if reissued := must(DeriveOneTimeKey([32]byte{}, Nonce{}).Issue(must(challenge.Payload()))); a.For(reissued) || !a.For(challenge) {
		t.Error("For does not tell two challenges of one person apart")
	}
}

func malformedAnswers(v answerVector) map[string]string {
	edit := func(old, with string) string { return answerOf(bytes.Replace(v.json(), []byte(old), []byte(with), 1)) }
	signature := func(change func(*sshsig.Signature)) string {
		s := must(ParseLongAnswer(v.Answer)).signature
		change(s)
		return edit(v.Signature, b64.EncodeToString(s.Marshal()))
	}
	reserved := bytes.Replace(must(b64.DecodeString(v.Signature)), []byte("countersign\x00\x00\x00\x00"), []byte("countersign\x00\x00\x00\x01x"), 1)
	certificate := &ssh.Certificate{Key: must(ParseLongAnswer(v.Answer)).signature.PublicKey, Signature: &ssh.Signature{}}
	certificate.SignatureKey = certificate.Key
	return map[string]string{
		"empty":                 answerPrefix,
		"cut off":               v.Answer[:len(v.Answer)-4],
		"padded":                v.Answer + "==",
		"too long":              edit("{", "{"+strings.Repeat(" ", maxEnvelope)),
		"two objects":           edit("}", "}{}"),
		"a missing field":       edit(`"user":"U0APPROVE",`, ""),
		"a repeated field":      edit("{", `{"user":"U0REQUEST",`),
		"an unknown field":      edit("{", `{"code":"1",`),
		"another letter case":   edit(`"user"`, `"User"`),
		"null":                  edit(`"U0APPROVE"`, "null"),
		"half a surrogate pair": edit("U0APPROVE", `\ud800`),
		"a long proof":          edit(`"proof":"`, `"proof":"AAAA`),
		"a broken line":         edit(`"proof":"`, `"proof":"\n`),
		"a reserved field":      edit(v.Signature, b64.EncodeToString(reserved)),
		"another namespace":     signature(func(s *sshsig.Signature) { s.Namespace = "git" }),
		"another hash":          signature(func(s *sshsig.Signature) { s.HashAlgorithm = sshsig.HashSHA256 }),
		"another algorithm":     signature(func(s *sshsig.Signature) { s.Signature.Format = ssh.KeyAlgoRSASHA512 }),
		"a certificate":         signature(func(s *sshsig.Signature) { s.PublicKey = certificate }),
		"a short signature":     signature(func(s *sshsig.Signature) { s.Signature.Blob = make([]byte, ed25519.SignatureSize-1) }),
		"bytes to spare":        signature(func(s *sshsig.Signature) { s.Signature.Rest = []byte{0} }),
	}
}

func TestParseLongAnswerRefuses(t *testing.T) {
	v := answerVectors(t)[0]
	for name, text := range malformedAnswers(v) {
		if _, err := ParseLongAnswer(text); !errors.Is(err, errDamagedAnswer) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, text := range []string{"", v.Code, v.Challenge} {
		if _, err := ParseLongAnswer(text); !errors.Is(err, ErrNotALongAnswer) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// The fuzzer works on the decoded parts, as it would seldom get through base64.
func FuzzParseLongAnswer(f *testing.F) {
	v := answerVectors(f)[0]
	template := bytes.Replace(v.json(), []byte(v.Signature), []byte("@"), 1)
	f.Add(template, must(b64.DecodeString(v.Signature)))
	for _, text := range malformedAnswers(v) {
		raw, _ := b64.DecodeString(strings.TrimPrefix(text, answerPrefix))
		f.Add(raw, []byte{})
	}
	f.Fuzz(func(t *testing.T, json, signature []byte) {
		text := answerOf(bytes.Replace(json, []byte("@"), b64.AppendEncode(nil, signature), 1))
		a, err := ParseLongAnswer(text)
		if err != nil {
			return
		}
		if accepted, genuine := v.accepts(text), a.encode() == v.Answer; accepted != genuine {
			t.Errorf("accepted %t, genuine %t: %s", accepted, genuine, text)
		}
	})
}

func TestPostable(t *testing.T) {
	for _, row := range must(csv.NewReader(bytes.NewReader(must(os.ReadFile("testdata/postable.csv")))).ReadAll())[1:] {
		if got := (Payload{Role: Role(row[0]), Operation: row[1]}).Postable(); fmt.Sprint(got) != row[2] {
			t.Errorf("%q: %t", row, got)
		}
	}
}

func TestALongAnswerMayBeInSlacksFormatting(t *testing.T) {
	want := answerVectors(t)[0].Answer
	if got, err := ParseLongAnswer("```\n" + want + "\n```"); err != nil || got.Reveal() != want {
		t.Errorf("got %q, %v", got.Reveal(), err)
	}
}
