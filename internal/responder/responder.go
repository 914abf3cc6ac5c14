// Package responder builds the page on which people answer challenges.
package responder

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
)

//go:embed page.html page.css protocol.js device.js view.js page.js
var sources embed.FS

// source returns a file with the line endings that a browser hashes, whatever the checkout's.
func source(name string) string {
	text, err := sources.ReadFile(name)
	if err != nil {
		panic(err) // the file is embedded
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

var assemble = sync.OnceValues(func() (page, policy string) {
	style := source("page.css")
	script := source("protocol.js") + source("device.js") + source("view.js") + source("page.js")
	// The icon is a data URL, because a browser that finds none requests /favicon.ico.
	policy = "default-src 'none'; script-src " + hash(script) + "; style-src " + hash(style) +
		"; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	return strings.NewReplacer(
		"{{policy}}", policy,
		"<style></style>", "<style>"+style+"</style>",
		"<script></script>", "<script>"+script+"</script>",
	).Replace(source("page.html")), policy
})

func hash(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Page returns the responder: one HTML file, whose own Content-Security-Policy
// allows no request. It is ASCII, so no re-encoding breaks the policy's hashes.
func Page() []byte {
	page, _ := assemble()
	return []byte(page)
}

// Script returns the page's protocol code, which touches neither the DOM nor
// storage. It defines the global CountersignProtocol.
func Script() []byte { return []byte(source("protocol.js")) }

// Handler serves [Page] at whatever path it is given.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			h.Set("Allow", "GET, HEAD")
			http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
			return
		}
		page, policy := assemble()
		h.Set("Content-Type", "text/html; charset=utf-8")
		h.Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		h.Set("Cache-Control", "no-store, no-transform")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		_, _ = w.Write([]byte(page)) // the browser has gone
	})
}
