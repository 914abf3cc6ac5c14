package verify

import (
	"encoding/hex"
	"strings"
	"testing"
)

// Open challenges outlive an upgrade, so the derivation must never change. The
// expected value comes from RFC 5869's two steps, taken with Python's hmac.
func TestDeriveOneTimeKey(t *testing.T) {
	var input [48]byte
	for i := range input {
		input[i] = byte(i)
	}
	key := DeriveOneTimeKey([32]byte(input[:32]), Nonce(input[32:]))
	if got := hex.EncodeToString(key.Reveal().Bytes()); got != "d5fa88c5a94b8c7311532c41b11401bda4c27b8e09ed881ead75f450a8260795" {
		t.Errorf("derived %s", got)
	}
}

func TestParsePublicKeyRefuses(t *testing.T) {
	const good = "csk1.uE33iC9fpjkBbzAdJP1ivf_yyb6UI7ZFoxryRCccyVQ"
	key := must(ParsePublicKey(" " + good + "\r\n"))
	alias := key
	alias[31] |= 0x80
	point := func(h string) string { return PublicKey(must(hex.DecodeString(h))).String() }
	nearPrime := func(low string) string { return point(low + strings.Repeat("ff", 30) + "7f") }
	for want, texts := range map[string][]string{
		"starts with": {"", good[5:], "cs1." + good[5:]},
		"damaged":     {good[:47], good + "A", good + "=", good[:47] + "R", good[:20] + "\n" + good[20:]},
		"canonical":   {alias.String(), nearPrime("ed"), nearPrime("ee"), nearPrime("f6")},
		"low-order": {
			PublicKey{}.String(), PublicKey{1}.String(), nearPrime("ec"),
			point("e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800"),
			point("5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157"),
		},
	} {
		for _, text := range texts {
			if _, err := ParsePublicKey(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("ParsePublicKey(%q): %v, want %q", text, err, want)
			}
		}
	}
}

func TestParseFingerprint(t *testing.T) {
	const want = "f797-bc76-65a5-37a6-68be"
	for _, typed := range []string{want, "F797 BC76 65A5 37A6 68BE\n", "f797bc7665a537a668be", "f797–bc76–65a5–37a6–68be"} {
		if got, err := ParseFingerprint(typed); got != want {
			t.Errorf("ParseFingerprint(%q) = %q, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"", want[:19], want + "00", "g" + want[1:]} {
		if got, err := ParseFingerprint(typed); err == nil {
			t.Errorf("ParseFingerprint(%q) = %q", typed, got)
		}
	}
}
