package verify

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

type parsingVectors struct {
	Now               int64
	Refused, Accepted []struct{ Name, Failure, Challenge string }
}

// respondTo takes the steps that a responder takes before it shows anything.
func respondTo(text string, now int64) (Payload, error) {
	challenge, err := ParseChallenge(text)
	if err != nil {
		return Payload{}, err
	}
	payload, err := challenge.Payload()
	if err == nil && payload.Expired(time.Unix(now, 0)) {
		err = errors.New("expired")
	}
	return payload, err
}

func TestParsingVectors(t *testing.T) {
	messages := map[string]string{
		"prefix": "starts with", "size": "larger than", "damaged": "^the challenge is cut off",
		"type": "wrong type|where an object belongs", "missing": "has no", "unknown": "cannot show",
		"repeated": "repeats", "role": "unknown role", "key": "key is unusable", "expired": "^expired$",
	}
	vectors := load[parsingVectors](t, "parsing.json")
	for _, v := range vectors.Refused {
		_, err := respondTo(v.Challenge, vectors.Now)
		if want := messages[v.Failure]; want == "" || err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want the failure %q", v.Name, err, v.Failure)
		}
	}
	for _, v := range vectors.Accepted {
		if payload, err := respondTo(v.Challenge, vectors.Now); err != nil || payload.Site != "acme-prod" {
			t.Errorf("%s: got %+v, %v", v.Name, payload, err)
		}
	}
}

func TestAnswerRefusesWhatCannotBeShown(t *testing.T) {
	v := load[[]vector](t, "challenge.json")[0]
	challenge := Challenge{raw: []byte(`{"also":"x",` + v.Payload[1:])}
	if _, err := v.device().Answer(challenge, must(ParsePassword(v.Password))); err == nil {
		t.Error("answered a challenge with an unknown field")
	}
}

func TestIssueAtTheSizeLimit(t *testing.T) {
	key, payload := DeriveOneTimeKey([32]byte{}, Nonce{}), Payload{Role: RoleApprove}
	payload.Reason = strings.Repeat("&", MaxPayload-payload.Size())
	if got, err := respondTo(must(key.Issue(payload)).String(), -1); err != nil || got.Reason != payload.Reason {
		t.Errorf("a payload of exactly the limit: %v", err)
	}
	payload.Reason += "&"
	if _, err := key.Issue(payload); !errors.Is(err, ErrTooLarge) {
		t.Errorf("one byte over: %v", err)
	}
}

// Whatever is accepted, as text or as payload bytes, means the same when issued again.
func FuzzChallenge(f *testing.F) {
	vectors := load[parsingVectors](f, "parsing.json")
	for _, v := range append(vectors.Refused, vectors.Accepted...) {
		f.Add(v.Challenge)
		if c, err := ParseChallenge(v.Challenge); err == nil {
			f.Add(string(c.raw))
		}
	}
	key := DeriveOneTimeKey([32]byte{}, Nonce{})
	f.Fuzz(func(t *testing.T, input string) {
		for _, text := range []string{input, Challenge{raw: []byte(input)}.String()} {
			payload, err := respondTo(text, -1)
			if err != nil || payload.Size() > MaxPayload {
				continue
			}
			again, err := respondTo(must(key.Issue(payload)).String(), -1)
			if err != nil || !reflect.DeepEqual(again, payload) {
				t.Errorf("%+v became %+v, %v", payload, again, err)
			}
		}
	})
}
