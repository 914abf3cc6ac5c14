package demo

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/secret"
)

// standsFor is the query parameter with the address that a rehearsed webhook does not reach.
const standsFor = "for"

// A receiver is the sample company's certificate service, and takes a rehearsal's
// webhooks. It checks signatures with the Standard Webhooks library.
type receiver struct {
	dir      string
	verifier *standardwebhooks.Webhook
}

func (d *Demo) startReceiver() error {
	key := randomKey()
	text := base64.StdEncoding.EncodeToString(key[:])
	verifier, err := standardwebhooks.NewWebhook(text)
	if err != nil {
		return err
	}
	// The server takes a webhook's secret from the environment alone.
	if err := os.Setenv(secret.WebhookVar, text); err != nil {
		return err
	}
	l, err := d.listen()
	if err != nil {
		return err
	}
	d.serveHTTP(l, http.MaxBytesHandler(receiver{d.dir, verifier}, maxBody))
	d.receiverURL = "http://" + l.Addr().String()
	return nil
}

func (rc receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || rc.verifier.Verify(body, r.Header) != nil {
		http.Error(w, "the signature does not verify", http.StatusUnauthorized)
		return
	}
	var call struct {
		Operation, Phase string
		Params           struct{ Host string }
	}
	var said string
	switch address := r.URL.Query().Get(standsFor); {
	case address != "":
		said, err = sample.Run(rc.dir, "would-post", address, string(body))
	case json.Unmarshal(body, &call) != nil || call.Operation != "certificate_rotation" || call.Phase != "run":
		http.Error(w, "this address only rotates certificates", http.StatusBadRequest)
		return
	default:
		said, err = sample.Run(rc.dir, "rotate", call.Params.Host, r.Header.Get("webhook-id"))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	fmt.Fprintln(w, "signature verified;", said)
}
