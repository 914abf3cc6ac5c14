// Package issuertest is an OpenID Connect issuer on loopback, for sample CI jobs.
package issuertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
)

// Audience is that of a token whose claims name no other.
const Audience = "https://countersign.example.com"

// Lifetime is that of every token.
const Lifetime = 5 * time.Minute

// Claims replace those of the sample job.
type Claims map[string]string

// An Issuer publishes one key at a time.
type Issuer struct {
	URL     string
	Down    atomic.Bool
	Fetches atomic.Int32
	Stall   sync.RWMutex // no fetch is answered while it is locked

	t      testing.TB
	now    func() time.Time
	mu     sync.Mutex
	key    *ecdsa.PrivateKey
	public oidctest.Server
}

// New starts an issuer that ends with the test.
func New(t testing.TB, now func() time.Time) *Issuer {
	i := &Issuer{t: t, now: now}
	server := httptest.NewServer(http.HandlerFunc(i.serve))
	t.Cleanup(server.Close)
	i.URL = server.URL
	i.public.SetIssuer(i.URL)
	i.Rotate()
	return i
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	i.Stall.RLock()
	defer i.Stall.RUnlock()
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.Fetches.Add(1); i.Down.Load() {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	i.public.ServeHTTP(w, r)
}

// Rotate withdraws the key, and publishes a new one.
func (i *Issuer) Rotate() {
	i.mu.Lock()
	defer i.mu.Unlock()
	var err error
	if i.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		i.t.Fatal(err)
	}
	i.public.PublicKeys = []oidctest.PublicKey{{PublicKey: i.key.Public(), KeyID: rand.Text(), Algorithm: oidc.ES256}}
}

// Token returns a new token for a GitHub Actions job of the actor 77.
func (i *Issuer) Token(changes Claims) string { return i.TokenWithLists(changes, nil) }

// TokenWithLists is [Issuer.Token] with further claims, each of which is a list.
func (i *Issuer) TokenWithLists(changes Claims, lists map[string][]string) string {
	claims := Claims{
		"iss": i.URL, "aud": Audience, "jti": rand.Text(), "repository": "acme/shop", "repository_id": "42", "ref": "refs/heads/main",
		"sha": "9f2c1e7", "actor": "octo", "actor_id": "77", "run_id": "1001", "run_attempt": "1",
	}
	maps.Copy(claims, changes)
	payload := map[string]any{"exp": i.now().Add(Lifetime).Unix()}
	for name, value := range claims {
		if value != "" {
			payload[name] = value
		}
	}
	for name, items := range lists {
		payload[name] = items
	}
	data, err := json.Marshal(payload)
	if err != nil {
		i.t.Error(err)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	return oidctest.SignIDToken(i.key, i.public.PublicKeys[0].KeyID, oidc.ES256, string(data))
}
