package runner

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/internal/secret"
)

// A message is a webhook's content, ready to be signed for each attempt.
type message struct {
	url, id string
	body    []byte
	signer  secret.Value[*standardwebhooks.Webhook]
}

func newMessage(job Job) (message, error) {
	signer, err := Signer(job.Step.Secret)
	if err != nil {
		return message{}, err
	}
	b, err := job.Body()
	if err != nil {
		return message{}, err
	}
	m := message{url: job.Step.Webhook, id: job.Request, signer: secret.New(signer)}
	if job.Phase != RunPhase {
		m.id += "-" + string(job.Phase)
	}
	m.body, err = json.Marshal(b)
	return m, err
}

// Signer signs and verifies with a variable's secret, which has the form that Standard Webhooks gives it.
func Signer(variable string) (*standardwebhooks.Webhook, error) {
	const minKeySize = 24
	text, err := secret.FromEnv(variable)
	if err != nil {
		return nil, err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text.Reveal(), "whsec_"))
	if err != nil || len(key) < minKeySize {
		return nil, fmt.Errorf("%s must hold at least %d random bytes in base64, with or without whsec_ in front; 'openssl rand -base64 32' makes one", variable, minKeySize)
	}
	return standardwebhooks.NewWebhookRaw(key)
}

// request signs the message as Standard Webhooks specifies.
func (m message) request(ctx context.Context, now time.Time) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(m.body))
	if err != nil {
		return nil, errors.New("the webhook's address is not a URL")
	}
	// Given a way to rewind the body, net/http takes Idempotency-Key as permission to resend it.
	req.GetBody = nil
	signature, err := m.signer.Reveal().Sign(m.id, now, m.body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "countersign")
	req.Header.Set("Idempotency-Key", m.id)
	req.Header.Set(standardwebhooks.HeaderWebhookID, m.id)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return req, err
}
