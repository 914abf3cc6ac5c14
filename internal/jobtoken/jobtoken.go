// Package jobtoken verifies the OpenID Connect tokens that CI services give to
// their jobs. It says what an issuer signed, not whether that is trusted.
package jobtoken

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"
)

const (
	fetchTimeout = 3 * time.Second
	maxDocument  = 1 << 20
	// keysMaxAge bounds how long a key counts after its issuer has withdrawn it.
	keysMaxAge = 15 * time.Minute
	// maxWaiting tokens may wait for an issuer. Anybody can forge one that does,
	// and each holds one of the API's slots meanwhile.
	maxWaiting = 4
)

// The errors of [Issuer.Verify].
var (
	ErrInvalid     = errors.New("the job's token is damaged, not yet valid, or not signed by its issuer")
	ErrExpired     = errors.New("the job's token has expired")
	ErrUnreachable = errors.New("the issuer's keys could not be fetched")
)

// A Token is what an issuer has signed.
type Token struct {
	Audience []string
	Expires  time.Time
	Claims   map[string]string // what is not a string is given as its JSON

	lists map[string][]string // the items of those claims that are lists
}

// Has reports whether a claim is the value, or is a list that holds it.
func (t Token) Has(claim, value string) bool {
	return t.Claims[claim] == value || slices.Contains(t.lists[claim], value)
}

// IssuerOf returns the issuer that a token names, unverified, or "" if it is no JWT.
func IssuerOf(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct {
		Issuer string `json:"iss"`
	}
	if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	return claims.Issuer
}

// An Issuer is asked for its keys only when a token needs them.
type Issuer struct {
	url     string
	now     func() time.Time
	client  *http.Client
	waiting chan struct{} // holds a value for each token that may wait

	mu      sync.Mutex
	keys    oidc.KeySet
	fetched time.Time
}

// NewIssuer makes no connection.
func NewIssuer(address string, now func() time.Time) *Issuer {
	careful := transport{strings.HasPrefix(address, "https:"), rate.NewLimiter(1, 10)}
	return &Issuer{url: address, now: now, client: &http.Client{Transport: careful, Timeout: fetchTimeout}, waiting: make(chan struct{}, maxWaiting)}
}

// Verify checks a token's signature, issuer and lifetime. While too many tokens
// are waiting for the issuer, it goes by the keys that it has.
func (i *Issuer) Verify(ctx context.Context, raw string) (Token, error) {
	ctx, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	select {
	case i.waiting <- struct{}{}:
		defer func() { <-i.waiting }()
	default:
		stopWaiting()
	}
	keys, err := i.keySet(ctx)
	if err != nil {
		return Token{}, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	watched := &watchedKeys{KeySet: keys}
	verified, err := oidc.NewVerifier(i.url, watched, &oidc.Config{
		SupportedSigningAlgs: []string{oidc.RS256, oidc.ES256}, Now: i.now,
		SkipClientIDCheck: true, // one issuer can serve several audiences
	}).Verify(ctx, raw)
	_, expired := errors.AsType[*oidc.TokenExpiredError](err)
	_, unreachable := errors.AsType[*url.Error](watched.err)
	var claims map[string]json.RawMessage
	switch {
	case expired:
		return Token{}, ErrExpired
	case unreachable || errors.Is(watched.err, context.Canceled):
		return Token{}, fmt.Errorf("%w: %w", ErrUnreachable, watched.err)
	case err != nil || verified.Claims(&claims) != nil:
		return Token{}, ErrInvalid
	}
	token := Token{verified.Audience, verified.Expiry, map[string]string{}, map[string][]string{}}
	for name, value := range claims {
		token.Claims[name] = textOf(value)
		var items []json.RawMessage
		if json.Unmarshal(value, &items) == nil {
			for _, item := range items {
				token.lists[name] = append(token.lists[name], textOf(item))
			}
		}
	}
	return token, nil
}

func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (i *Issuer) keySet(ctx context.Context) (oidc.KeySet, error) {
	i.mu.Lock()
	keys, fresh := i.keys, i.now().Sub(i.fetched).Abs() < keysMaxAge
	i.mu.Unlock()
	if fresh {
		return keys, nil
	} else if ctx.Err() != nil { // or it would use up a fetch of those who can wait
		return nil, ctx.Err()
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.url)
	if err != nil {
		return nil, err
	}
	var metadata struct {
		Keys string `json:"jwks_uri"`
	}
	if err := provider.Claims(&metadata); err != nil {
		return nil, err
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys, i.fetched = oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), i.client), metadata.Keys), i.now()
	return i.keys, nil
}

// watchedKeys keeps the error that the verifier flattens into text.
type watchedKeys struct {
	oidc.KeySet
	err error
}

func (k *watchedKeys) VerifySignature(ctx context.Context, jwt string) (payload []byte, err error) {
	payload, k.err = k.KeySet.VerifySignature(ctx, jwt)
	return payload, k.err
}

// A transport paces the fetches, since any forged token causes one.
type transport struct {
	onlyTLS bool
	pace    *rate.Limiter
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	switch {
	case t.onlyTLS && req.URL.Scheme != "https":
		return nil, errors.New("the address is not https")
	case !t.pace.Allow():
		return nil, errors.New("too many fetches")
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(resp.Status), resp.Body.Close())
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxDocument)
	return resp, nil
}
