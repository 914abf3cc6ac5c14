// Package address says which web addresses may be trusted with a token or an answer.
package address

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// Secure reports whether u is https, or plain http to this machine.
func Secure(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	return u.Scheme == "https" || (u.Scheme == "http" && (ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")))
}

// Server reads the address of a Countersign server. An error continues a sentence
// that starts with the name of the setting, and never repeats the text.
func Server(text string) (*url.URL, error) {
	switch u, err := url.Parse(text); {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return nil, errors.New("must be the server's address, like https://countersign.example.com")
	case u.User != nil || strings.ContainsAny(text, "?#"):
		return nil, errors.New("must hold no user name, password, query or fragment")
	case !Secure(u):
		return nil, errors.New("must use https, except to this machine: others could read and alter plain http")
	default:
		return u, nil
	}
}
