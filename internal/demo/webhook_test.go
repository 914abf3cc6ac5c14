package demo

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/internal/demo/sample"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestReceiverActsOnlyOnItsOwnKeysSignature(t *testing.T) {
	const body = `{"phase":"run","operation":"certificate_rotation","params":{"host":"api.example.com"}}`
	own, other := must(standardwebhooks.NewWebhookRaw([]byte("own"))), must(standardwebhooks.NewWebhookRaw([]byte("other")))
	dir, now := t.TempDir(), time.Now()
	if err := sample.Create(dir); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		signer         *standardwebhooks.Webhook
		status, serial int
	}{{other, http.StatusUnauthorized, 1}, {own, http.StatusOK, 2}} {
		r, w := httptest.NewRequest(http.MethodPost, "/rotate", strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("webhook-id", "r-1")
		r.Header.Set("webhook-timestamp", strconv.FormatInt(now.Unix(), 10))
		r.Header.Set("webhook-signature", must(c.signer.Sign("r-1", now, []byte(body))))
		receiver{dir, own}.ServeHTTP(w, r)
		if serial := must(sample.Read(dir)).Certificates[0].Serial; w.Code != c.status || serial != c.serial {
			t.Errorf("status %d and serial %d, want %d and %d", w.Code, serial, c.status, c.serial)
		}
	}
}
