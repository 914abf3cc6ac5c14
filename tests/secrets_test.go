package tests

import (
	"encoding/base64"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

// A haystack is text by the place where it was found.
type haystack map[string]string

var jsonEscape = regexp.MustCompile(`\\+(?:[nrt]|u00[0-9a-f]{2})`)

// add keeps a text, and also what the challenges in it decode to.
func (h haystack) add(place, text string) {
	h[place] += jsonEscape.ReplaceAllString(text, " ") + "\n"
	for _, challenge := range challengeText.FindAllString(text, -1) {
		// The end of a database page can cut one short; what came before is still returned.
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(challenge, "cs1."))
		h["a challenge in "+place] += jsonEscape.ReplaceAllString(string(payload), " ") + "\n"
	}
}

var timeFraction = regexp.MustCompile(`\d\.$`)

// holds finds a secret anywhere. Five digits also turn up by chance in ids,
// hashes and times, so those count only as a word of their own.
func holds(text, secret string) bool {
	const alphanumeric = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var joining string
	switch len(secret) {
	case len("11307"):
		joining = alphanumeric
	case len("12345678"):
		joining = alphanumeric[:10]
	default:
		return strings.Contains(text, secret)
	}
	parts := strings.Split("  "+text+" ", secret)
	for i, after := range parts[1:] {
		before := parts[i][max(0, len(parts[i])-2):]
		if before != "" && after != "" && !strings.ContainsAny(before[len(before)-1:]+after[:1], joining) && !timeFraction.MatchString(before) {
			return true
		}
	}
	return false
}

func (h haystack) placesOf(secret string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h)), func(place string) bool { return !holds(h[place], secret) })
}

// everythingWritten gathers what the bot sent, logged and stored. The database
// is read as bytes, so that its write-ahead log and deleted rows count too.
func (s *site) everythingWritten() haystack {
	h := haystack{}
	var sent strings.Builder
	for _, record := range s.sim.Traffic() {
		if record.Direction == slacksim.FromBot {
			sent.WriteString(record.Body + "\n")
		}
	}
	h.add("Slack", sent.String())
	for place, pattern := range map[string]string{"the log": "serve-*.log", "the database": "countersign.db*"} {
		paths, err := filepath.Glob(filepath.Join(s.dir, pattern))
		check(s.t, err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			check(s.t, err)
			h.add(place, string(data))
		}
	}
	return h
}

// wantNowhere fails if a secret is in anything that the bot sent, logged or stored, or in the
// audit log's export, its report or the request's receipt.
func (s *site) wantNowhere(id string, secrets ...string) {
	s.t.Helper()
	s.allSent()
	written := s.everythingWritten()
	written.add("the evidence", s.cli("audit", "export")+s.cli("audit", "receipt", id)+s.cli("audit", "report"))
	for _, secret := range secrets {
		if places := written.placesOf(secret); len(places) > 0 {
			s.t.Errorf("%q is in %q", secret, places)
		}
	}
}

func TestSecretSearchTellsALeakFromChance(t *testing.T) {
	for text, want := range map[string]bool{
		`11307`: true, `{"reason":"it is 11307."}`: true, `"a\n11307"`: true, `\u003c11307\u003e`: true, "text=11307\n": true, "\xff11307\x00": true,
		"cs1." + base64.RawURLEncoding.EncodeToString([]byte(`{"reason":"11307"}`)): true,
		`"ts":"1711307000.000100"`: false, `12:00:05.11307+01:00`: false, `r-a11307bc`: false, `9f11307e`: false, `1130711307`: false,
	} {
		h := haystack{}
		h.add("here", text)
		if got := len(h.placesOf("11307")) > 0; got != want {
			t.Errorf("found in %q: %v, want %v", text, got, want)
		}
	}
}

const labelOperation = `
  label:
    title: Label something
    requesters: ops
    approvals: 0
    params:
      text: {pattern: '.+'}
    run:
      command: [./record, '{text}']
`

func TestNoSecretIsSentLoggedOrStored(t *testing.T) {
	onBothTransports(t, siteOptions{operations: labelOperation}.lenient(), func(t *testing.T, s *site) {
		password := todaysPassword()
		seed := s.requester.key.Reveal().Bytes()
		privateKey := base64.RawURLEncoding.EncodeToString(seed)
		masterKey, err := hex.DecodeString(s.masterKey)
		check(t, err)
		secrets := map[string]string{
			"the password": password, "the master key": s.masterKey, "the master key's bytes": string(masterKey),
			"the master key in base64": base64.RawStdEncoding.EncodeToString(masterKey), "a private key": privateKey,
			"the bot token": s.sim.BotToken, "the app token": s.sim.AppToken, "the signing secret": s.sim.SigningSecret,
		}
		typePasswordEverywhere(s, password)
		pastePrivateKeyEverywhere(s, "CSK1-SECRET."+privateKey)

		s.requester.slash(deletionOf("4521"))
		code, payload := s.requester.challenge()
		secrets["the requester's code"], secrets["a wrong code"] = code, otherCode(code)
		wantText(t, s.requester.window().slash(code), saysNotACommand)
		s.requester.typeCode(password, saysPasswordWarning)
		s.requester.typeCode(secrets["a wrong code"], "2 tries left") // so the password cost none
		s.requester.typeCode(code, saysCodeAccepted)

		s.super1.click(s.super1.sees(s.requester.ask(deletionOf("2")), saysWaitingForApproval), "Deny")
		s.super1.modal("Note")
		wantText(t, s.super1.submit(slacksim.Form{"Note": "not with " + password}), "You denied", "holds the daily password")
		s.super1.click(s.super1.sees(payload.Request, saysWaitingForApproval), "Approve")
		secrets["the approver's code"], _ = s.super1.challenge()
		s.super1.answer()
		s.requester.hears(payload.Request, "Succeeded")
		s.allSent()

		written := s.everythingWritten()
		for name, secret := range secrets {
			if places := written.placesOf(secret); len(places) > 0 {
				t.Errorf("%s is in %q", name, places)
			}
		}
		if !holds(written["the log"], `"level":"DEBUG"`) {
			t.Error("the search saw no debug log")
		}

		// A parameter is kept as typed, which plants the password for the same search.
		s.requester.ask(deletionOf(password))
		want := []string{"Slack", "a challenge in Slack", "the database"}
		if got := s.everythingWritten().placesOf(password); !slices.Equal(got, want) {
			t.Errorf("the planted password was found in %q, want %q", got, want)
		}
	})
}

func typePasswordEverywhere(s *site, password string) {
	for _, command := range []string{
		password, password[:2] + " " + password[2:], "account_deletion " + password, "account_deletion " + password + " account_id=1 reason=x",
		"status " + password, "devices " + password, "enroll " + password, "unlock " + password + " please",
	} {
		wantText(s.t, s.admin.slash(command), saysPasswordWarning)
	}
	wantText(s.t, s.admin.slash("password is "+password), saysNotACommand)
	wantText(s.t, s.admin.slash("account_deletion password="+password), saysNotAParameter)
	s.admin.slash(`account_deletion reason="` + password)
	s.admin.modal("no closing quote")
	for note, warning := range map[string]string{password: saysPasswordWarning, "since " + password + " leaked": "holds the daily password"} {
		wantText(s.t, s.admin.slash("freeze "+note), "Frozen.", warning)
		s.cli("admin", "unfreeze")
	}

	s.admin.slash(`account_deletion account_id=1 ` + password + ` reason="today it is ` + password + `"`)
	s.admin.modal("account_id is not in the form", "holds the daily password")
	wantText(s.t, s.admin.submit(slacksim.Form{"account_id": "1", "Reason": "code:\n" + password + "."}), "holds the daily password")
}

func pastePrivateKeyEverywhere(s *site, private string) {
	p, public := s.requester, newKey().Public().String()
	wantText(s.t, p.slash("enroll "+public+" "+private), saysNotAParameter)
	wantText(s.t, p.slash("enroll countersign-device-key 1\npublic "+public+"\nprivate "+private), saysNotAParameter)
	for _, command := range []string{"enroll " + private, "label text=x reason=" + private, "label reason=x text=" + private} {
		p.slash(command)
		p.modal("New request", "private")
	}
}

func TestTheFormHandsNoSecretBackInARefusedValue(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{operations: formOperations}.lenient())
	s.start()
	p, password := s.requester, todaysPassword()
	p.slash("lend reason=INC-7")
	code, _ := p.challenge()
	for what, typed := range map[string]string{
		"a code": code, "a code as the page shows it": code[:4] + " " + code[4:],
		"the password in two parts": password[:2] + " " + password[2:], "the password after a slash": "/" + password + "/2",
		"a private key without its prefix": base64.RawURLEncoding.EncodeToString(p.key.Reveal().Bytes()),
		"the master key":                   s.masterKey, "the bot token": s.sim.BotToken, "the signing secret": s.sim.SigningSecret,
	} {
		p.slash(`lend for="1h ` + typed + `" reason=INC-7`)
		if got, err := p.modal("such as 1h30m").Value("for"); got != "" || err != nil {
			t.Errorf("the form hands back %s (%v)", what, err)
		}
	}
}
