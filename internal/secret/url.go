package secret

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// SafeURL reports whether a token or an answer may be sent to u: it is https, or
// plain http to this machine.
func SafeURL(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	return u.Scheme == "https" || (u.Scheme == "http" && (ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")))
}

// ServerURL reads the address of a Countersign server. An error continues a sentence
// that starts with the name of the setting, and never repeats the text.
func ServerURL(text string) (*url.URL, error) {
	switch u, err := url.Parse(text); {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return nil, errors.New("must be the server's address, like https://countersign.example.com")
	case u.User != nil || strings.ContainsAny(text, "?#"):
		return nil, errors.New("must hold no user name, password, query or fragment")
	case !SafeURL(u):
		return nil, errors.New("must use https, except to this machine: others could read and alter plain http")
	default:
		return u, nil
	}
}
