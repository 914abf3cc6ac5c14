package web_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/webtest"
	"github.com/countersign-bot/countersign/internal/web/api"
)

const (
	deploy  = `{"operation": "deploy", "reason": "release", "command": ["./deploy", "two words"]}`
	delayed = `{"operation": "delayed", "reason": "incident", "command": ["./grant"]}`
)

func printing(params string) string {
	return `{"operation": "print", "reason": "ticket 88", "params": {` + params + `}}`
}

// A client calls a site's handler with its token.
type client struct {
	*webtest.Site
	t       *testing.T
	observe func(req *http.Request, body string, a answer)
}

func newClient(t *testing.T) *client {
	t.Parallel()
	return &client{Site: webtest.New(t), t: t}
}

type answer struct {
	*httptest.ResponseRecorder
	t *testing.T
}

// request takes headers as a name, then its value.
func (c *client) request(method, path string, body io.Reader, headers ...string) *http.Request {
	if path != api.OperationsPath {
		path = api.Path + path
	}
	req := httptest.NewRequest(method, path, body)
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return req
}

func (c *client) call(status int, method, path, body string, headers ...string) answer {
	c.t.Helper()
	req := c.request(method, path, strings.NewReader(body), headers...)
	a := expect(c.t, c.Site, req, status)
	if c.observe != nil {
		c.observe(req, body, a)
	}
	return a
}

func (c *client) post(status int, path, body string, headers ...string) answer {
	c.t.Helper()
	return c.call(status, http.MethodPost, path, body, headers...)
}

func (c *client) get(path string) api.Request {
	c.t.Helper()
	return read[api.Request](c.call(http.StatusOK, http.MethodGet, path, ""))
}

// create returns the new request's path.
func (c *client) create(draft string) string {
	c.t.Helper()
	return "/" + string(read[api.Request](c.post(http.StatusCreated, "", draft)).ID)
}

func expect(t *testing.T, h http.Handler, req *http.Request, status int) answer {
	t.Helper()
	a := answer{httptest.NewRecorder(), t}
	h.ServeHTTP(a.ResponseRecorder, req)
	if a.Code != status {
		t.Fatalf("%s %s: status %d, want %d: %.300s", req.Method, req.URL, a.Code, status, a.Body)
	}
	return a
}

func read[T any](a answer) (body T) {
	a.t.Helper()
	dec := json.NewDecoder(bytes.NewReader(a.Body.Bytes()))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&body); err != nil {
		a.t.Fatalf("%v: %s", err, a.Body)
	}
	return body
}

func (a answer) failure() api.Error { return read[api.Failure](a).Error }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
