package verify

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/secret"
)

type vector struct {
	Name, Fingerprint, Payload, Challenge, Code string

	DevicePrivate  string `json:"device_private_hex"`
	DevicePublic   string `json:"device_public"`
	OneTimePrivate string `json:"ephemeral_private_hex"`
	Password       string `json:"daily_password"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func load[T any](t testing.TB, name string) (v T) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("testdata/"+name)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v vector) device() DeviceKey {
	return NewDeviceKey([32]byte(must(hex.DecodeString(v.DevicePrivate))))
}

func (v vector) oneTime() OneTimeKey {
	return OneTimeKey{hidden: secret.New(privateKey([32]byte(must(hex.DecodeString(v.OneTimePrivate)))))}
}

func TestVectors(t *testing.T) {
	for _, v := range load[[]vector](t, "challenge.json") {
		t.Run(v.Name, func(t *testing.T) {
			public, password := v.device().Public(), must(ParsePassword(v.Password))
			if public != must(ParsePublicKey(v.DevicePublic)) || public.String() != v.DevicePublic || string(public.Fingerprint()) != v.Fingerprint {
				t.Errorf("key %s, fingerprint %s", public, public.Fingerprint())
			}
			challenge := must(ParseChallenge(v.Challenge))
			payload := must(challenge.Payload())
			if issued := must(v.oneTime().Issue(payload)); issued.String() != v.Challenge || payload.Size() != len(v.Payload) {
				t.Errorf("issued %s, size %d", issued.raw, payload.Size())
			}
			if code := must(v.device().Answer(challenge, password)); code.Reveal() != v.Code {
				t.Errorf("code %s, want %s", code.Reveal(), v.Code)
			}
			devices := []PublicKey{{}, NewDeviceKey([32]byte{7}).Public(), public}
			passwords := []Password{must(ParsePassword("01011")), password}
			for prepared := range len(devices) + 1 {
				match, ok := v.oneTime().Prepare(devices[:prepared]).Check(challenge, must(ParseCode(v.Code)), devices, passwords)
				if !ok || match != (Match{Device: 2, Password: 1}) {
					t.Errorf("with %d prepared, Check = %+v, %t", prepared, match, ok)
				}
			}
		})
	}
}

func TestCodeIsBoundToEverything(t *testing.T) {
	v := load[[]vector](t, "challenge.json")[0]
	challenge, code := must(ParseChallenge(v.Challenge)), must(ParseCode(v.Code))
	devices, passwords := []PublicKey{v.device().Public()}, []Password{must(ParsePassword(v.Password))}
	refuses := func(what string, k OneTimeKey, c Challenge, code Code, devices []PublicKey, passwords []Password) {
		if _, ok := k.Check(c, code, devices, passwords); ok {
			t.Errorf("accepted with %s", what)
		}
	}
	for i := range challenge.raw {
		changed := bytes.Clone(challenge.raw)
		changed[i] ^= 1
		refuses(fmt.Sprint("a change to byte ", i), v.oneTime(), Challenge{raw: changed}, code, devices, passwords)
	}
	refuses("another one-time key", DeriveOneTimeKey([32]byte{}, Nonce{}), challenge, code, devices, passwords)
	refuses("another device", v.oneTime(), challenge, code, []PublicKey{NewDeviceKey([32]byte{7}).Public()}, passwords)
	refuses("another password", v.oneTime(), challenge, code, devices, []Password{must(ParsePassword("12243"))})
	refuses("no device", v.oneTime(), challenge, code, nil, passwords)
	refuses("a device that was only prepared", v.oneTime().Prepare(devices), challenge, code, nil, passwords)
	refuses("no password", v.oneTime(), challenge, code, devices, nil)
	refuses("no code", v.oneTime(), challenge, Code{}, devices, passwords)

	// With a low-order device key the shared secret would be zero, which anyone knows.
	forged := newMACKey(make([]byte, 32), publicOf(v.oneTime().Reveal()), PublicKey{}).digits(passwords[0], challenge)
	refuses("a low-order device", v.oneTime(), challenge, must(ParseCode(forged)), []PublicKey{{}}, passwords)
}

func TestParseCode(t *testing.T) {
	for _, typed := range []string{"00525301", " 0052 5301\n", "0052-5301", "0052\u00a05301", "0052–5301", "００５２ー５３０１", "\u200e00525301", "٠٠٥٢٥٣٠١", "۰۰۵۲۵۳۰۱", "`0052 5301`"} {
		if code, err := ParseCode(typed); err != nil || code.Reveal() != "00525301" {
			t.Errorf("ParseCode(%q) = %q, %v", typed, code.Reveal(), err)
		}
	}
	for typed, want := range map[string]error{
		"": ErrNotACode, "0052530": ErrNotACode, "005253011": ErrNotACode, "00525301x": ErrNotACode, "0052530¹": ErrNotACode,
		"11307": ErrLooksLikePassword, "99 999": ErrLooksLikePassword, "１１３０７": ErrLooksLikePassword,
	} {
		if _, err := ParseCode(typed); !errors.Is(err, want) {
			t.Errorf("ParseCode(%q): %v, want %v", typed, err, want)
		}
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	v := load[[]vector](t, "challenge.json")[0]
	long, invitation := must(ParseLongAnswer(answerVectors(t)[0].Answer)), DeriveInvitation([32]byte{}, Nonce{}, "site", "user")
	for _, value := range []any{must(ParsePassword(v.Password)), must(ParseCode(v.Code)), v.device(), v.oneTime(), long, invitation} {
		var text, structured strings.Builder
		slog.New(slog.NewTextHandler(&text, nil)).Info("", "v", value)
		slog.New(slog.NewJSONHandler(&structured, nil)).Info("", "v", value)
		outputs := []string{text.String(), structured.String(), string(must(json.Marshal(value)))}
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
			outputs = append(outputs, fmt.Sprintf(verb, value))
		}
		for _, out := range outputs {
			if !strings.Contains(out, "[redacted]") {
				t.Errorf("a %T printed as %s", value, out)
			}
		}
	}
	// fmt cannot call the methods of an unexported field, and prints its insides.
	if out := fmt.Sprintf("%#v", struct{ code Code }{must(ParseCode(v.Code))}); strings.Contains(out, v.Code) {
		t.Errorf("printed %s", out)
	}
}
