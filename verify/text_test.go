package verify

import (
	"encoding/json"
	"testing"
	"time"
)

func TestADeviceAnswersOnlyWithTheTextsThatAChallengeCovers(t *testing.T) {
	key, password := NewDeviceKey([32]byte{1}), PasswordAt(time.Now())
	for _, v := range load[[]struct {
		Name, Challenge string
		Texts           json.RawMessage
		Accepted        bool
	}](t, "texts.json") {
		challenge := must(ParseChallenge(v.Challenge))
		var texts Texts
		if json.Unmarshal(v.Texts, &texts) == nil {
			challenge, _ = challenge.WithTexts(texts) // even a caller who ignores the error cannot answer
		}
		_, codeErr := key.Answer(challenge, password)
		_, signErr := key.Sign(challenge, password)
		if (codeErr == nil) != v.Accepted || (signErr == nil) != v.Accepted {
			t.Errorf("%s: the code gives %v, and the signature %v", v.Name, codeErr, signErr)
		}
	}
}
