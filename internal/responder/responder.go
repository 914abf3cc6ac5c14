// Package responder builds the page on which people answer challenges.
package responder

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"strings"
)

//go:embed page.html page.css protocol.js words.js words.json status.js exchange.js device.js remembered.js view.js denial.js answer.js page.js
var sources embed.FS

// source returns a file with the line endings that a browser hashes, whatever the checkout's.
func source(name string) string {
	text, err := sources.ReadFile(name)
	if err != nil {
		panic(err) // the file is embedded
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// A Document is the responder: one HTML file, which holds its own
// Content-Security-Policy. It is ASCII, so no re-encoding breaks the policy's hashes.
type Document struct {
	HTML   []byte
	Policy string // as a header, which can also forbid frames
}

// policySource matches the addresses that a policy can name, which also need no escaping in HTML.
var policySource = regexp.MustCompile(`^https?://[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*(:\d+)?/[\w./~%-]*$`)

// For returns the page that asks and answers the server at this address, and
// can contact nothing else. With no address it can contact nothing. Errors read
// as those of [AnswersURL].
func For(server string) (Document, error) {
	if server == "" {
		return assemble("", "This page sends nothing anywhere."), nil
	}
	answers, err := AnswersURL(server)
	if err != nil {
		return Document{}, err
	}
	if !policySource.MatchString(answers.String()) {
		return Document{}, errors.New("must have an ASCII host name or an IPv4 address, and a plain path, for a Content-Security-Policy to name it")
	}
	return assemble(answers.String(), "This page contacts only "+answers.Host+"."), nil
}

func assemble(answers, footer string) Document {
	style := source("page.css")
	script := string(Script()) + source("device.js") + source("remembered.js") + source("view.js") + source("denial.js") + source("answer.js") + source("page.js")
	// The icon is a data URL, because a browser that finds none requests /favicon.ico.
	policy := "default-src 'none'; script-src " + hash(script) + "; style-src " + hash(style) +
		"; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	if answers != "" {
		server := strings.TrimSuffix(answers, AnswersPath)
		policy += "; connect-src " + answers + " " + server + StatusPath + " " + server + DenyPath
	}
	page := strings.NewReplacer(
		"{{policy}}", policy, "{{answers}}", answers, "{{footer}}", footer,
		"<style></style>", "<style>"+style+"</style>",
		"<script></script>", "<script>"+script+"</script>",
	).Replace(source("page.html"))
	return Document{[]byte(page), policy + "; frame-ancestors 'none'"}
}

func hash(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Script returns the part of the page's code that draws and stores nothing. It defines the
// globals CountersignProtocol, CountersignWords, CountersignStatus and CountersignExchange.
func Script() []byte {
	words := strings.Replace(source("words.js"), "WORDS_JSON", source("words.json"), 1)
	return []byte(source("protocol.js") + words + source("status.js") + source("exchange.js"))
}

// Words returns the table, in JSON, from which the page and the terminal word a request.
func Words() []byte { return []byte(source("words.json")) }

// ServeHTTP serves the page at whatever path it is given.
func (d Document) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
		return
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", d.Policy)
	h.Set("Cache-Control", "no-store, no-transform")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	_, _ = w.Write(d.HTML) // the browser has gone
}
