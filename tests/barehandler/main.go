// Barehandler is the benchmarks' baseline: a slack-go handler that verifies and
// parses a command, and does nothing else. It prints its address.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/slack-go/slack"
)

func main() {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(l.Addr())
	secret := os.Getenv("SLACK_SIGNING_SECRET")
	log.Fatal(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		verifier, err := slack.NewSecretsVerifier(r.Header, secret)
		if err == nil {
			r.Body = io.NopCloser(io.TeeReader(r.Body, &verifier))
			_, err = slack.SlashCommandParse(r)
		}
		if err != nil || verifier.Ensure() != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})))
}
