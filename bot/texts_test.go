package bot

import (
	"bytes"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func TestACardShowsAValueWhoseParameterHasSinceBecomeAText(t *testing.T) {
	b := sampleBot(t)
	changed := bytes.Replace(sampleYAML, []byte("account: {pattern: '[0-9]{1,12}'}\n    run: {command: [/bin/true, '{account}']}"),
		[]byte("account: {text: {max: 1KiB}}\n    run: {command: [/bin/cat], stdin: '{account}'}"), 1)
	cfg, err := config.Parse("samples.yaml", changed, ".")
	noError(t, err)
	b.policy = policy.New(cfg)
	card := string(encode(b.card(b.sampleView(sample(request.Cancelled), "", request.NoBarrier))))
	if !strings.Contains(card, `"42"`) || !strings.Contains(card, "1 line, 2 bytes") {
		t.Errorf("the card does not show the value as a text: %s", card)
	}
}
