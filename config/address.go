package config

import (
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/secret"
)

const (
	maxURLLength = 2000
	// maxResponderURLLength leaves room for a challenge in a Slack button's link.
	maxResponderURLLength = 250
	responderPath         = "/respond"
)

// webAddress reads an address that may be trusted with a token or a challenge.
func (v value) webAddress(maxLength int) string {
	text := v.text(maxLength)
	if text == "" {
		return ""
	}
	u, err := url.Parse(text)
	switch {
	case strings.ContainsAny(text, "{}"):
		v.refuse("cannot hold a placeholder: an address comes from this file alone; write it in full")
	case err != nil || u.Hostname() == "" || strings.ContainsAny(text, ` "<>\|`) || (u.Port() != "" && !validPort(u.Port())):
		v.refuse("must be a full address, such as https://example.com/path")
	case u.User != nil:
		v.refuse("must not hold a user name or password; remove them")
	case !secret.SafeURL(u):
		v.refuse("must start with https://; plain http:// is only for localhost, 127.0.0.1 and [::1]")
	case strings.Contains(text, "#"):
		v.refuse("must not have a fragment; remove the # and what follows it")
	default:
		return u.Scheme + text[len(u.Scheme):]
	}
	return ""
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

func (v value) apiURL() string {
	text := v.webAddress(maxURLLength)
	if text == "" {
		return "https://slack.com/api/"
	}
	if strings.Contains(text, "?") {
		v.refuse("must not have a query; remove the ? and what follows it")
	}
	return strings.TrimSuffix(text, "/") + "/"
}

func (v value) publicURL() string {
	text := strings.TrimRight(v.webAddress(maxResponderURLLength-len(responderPath)), "/")
	if _, err := responder.For(text); err != nil {
		v.refuse("%s", err)
	}
	return text
}

func (v value) listenAddress(fallback string) string {
	text := v.text(maxURLLength)
	if text == "" {
		return fallback
	}
	if host, port, err := net.SplitHostPort(text); err != nil || !validPort(port) || strings.ContainsAny(host, "/@ ") {
		v.refuse("must be a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
		return ""
	}
	return text
}

// collide reports whether two listeners would want the same socket.
func collide(a, b string) bool {
	hostA, portA, errA := net.SplitHostPort(a)
	hostB, portB, errB := net.SplitHostPort(b)
	if errA != nil || errB != nil || portA != portB || portA == "0" {
		return false
	}
	aliases := map[string]string{"localhost": "127.0.0.1", "": "::", "0.0.0.0": "::"}
	canonical := func(host string) string {
		if alias, ok := aliases[strings.ToLower(host)]; ok {
			return alias
		}
		return strings.ToLower(host)
	}
	hostA, hostB = canonical(hostA), canonical(hostB)
	return hostA == hostB || hostA == "::" || hostB == "::"
}

// notAPath matches what would otherwise quietly become an oddly named SQLite file.
var notAPath = regexp.MustCompile(`(?i)://|^[a-z][a-z0-9+]+:|^:memory:$|^[~$]|\$\{|\b(host|dbname|user|password)=`)

func (v value) database(dir string) string {
	text := v.text(maxURLLength)
	scheme, rest, _ := strings.Cut(text, "://")
	switch {
	case text == "":
	case strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql"):
		return v.postgresURL("postgres://" + rest)
	case notAPath.MatchString(text):
		v.refuse("must be the path of a SQLite file or a postgres:// URL; ~ and $ are not expanded")
	case filepath.IsAbs(text):
		return filepath.Clean(text)
	default:
		return filepath.Join(dir, text)
	}
	return ""
}

// passwordInURL works on the text, because a password is what most often makes a URL unparsable.
var passwordInURL = regexp.MustCompile(`(?i)^postgres://[^/@]*:[^?]*@|[?&](ssl)?password=`)

func (v value) postgresURL(text string) string {
	u, err := url.Parse(text)
	hasPassword := passwordInURL.MatchString(text)
	if err == nil {
		_, set := u.User.Password()
		hasPassword = hasPassword || set || u.Query().Has("password")
	}
	switch {
	case hasPassword:
		v.refuse("holds a password; take it out of the URL, and set PGPASSWORD or PGPASSFILE")
	case err != nil:
		v.refuse("must be a URL such as postgres://countersign@db.example.com/countersign")
	}
	return text
}
