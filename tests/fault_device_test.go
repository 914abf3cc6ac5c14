//go:build unix

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/verify"
)

// These are what people's devices do in a story.

// deviceClient follows no redirect, since the responder page is not there.
var deviceClient = http.Client{Timeout: 3 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// post returns the status 0 if no whole answer came.
func (s *story) post(url, name, value string) (status int, saw string) {
	body, err := json.Marshal(map[string]string{name: value})
	s.check(err)
	response, err := deviceClient.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(body)
}

// follow asks where a challenge's request stands, as the page does, until the answer will do.
func (s *story) follow(challenge verify.Challenge, what string, reached func(api.Status) bool) (now api.Status) {
	s.persist(what, func(int) (bool, string) {
		status, saw := s.post(s.d.anyURL()+responder.StatusPath, "challenge", challenge.String())
		now = api.Status{}
		return status == http.StatusOK && json.Unmarshal([]byte(saw), &now) == nil && reached(now), saw
	})
	return now
}

// read returns a modal's challenge with its long texts, which must be what was typed and what the preview printed.
func (s *story) read(view slacksim.View) verify.Challenge {
	challenge, payload, err := challengeIn(view)
	if s.check(err); len(payload.Texts) == 0 {
		return challenge
	}
	texts := s.follow(challenge, "the long text", func(now api.Status) bool { return now.Open }).Texts
	if shown := texts["sql"].Text; shown != s.text {
		s.check(fmt.Errorf("the device of %s shows %q, but %q was typed", payload.User, shown, s.text))
	}
	if shown := texts[verify.PreviewText].Text; shown != s.preview {
		s.check(fmt.Errorf("the device of %s shows %q, but the preview printed %q", payload.User, shown, s.preview))
	}
	challenge, err = challenge.WithTexts(texts)
	s.check(err)
	return challenge
}

// openLink follows the link in an approver's call, to a challenge that must be their own.
func (s *story) openLink(p *person) verify.Challenge {
	link, err := url.Parse(linkOf(s.d.t, s.message(p, "Review").Blocks, "Review"))
	s.check(err)
	var found string
	s.persist("a link to open", func(int) (bool, string) {
		response, err := deviceClient.Get(s.d.anyURL() + link.Path)
		if err != nil {
			return false, err.Error()
		}
		defer response.Body.Close()
		found = challengeText.FindString(response.Header.Get("Location"))
		return found != "", response.Status
	})
	challenge, err := verify.ParseChallenge(found)
	s.check(err)
	payload, err := challenge.Payload()
	if s.check(err); payload.Request != s.id || payload.User != string(p.id) {
		s.check(fmt.Errorf("the link of %s leads to %+v", p.id, payload))
	}
	return challenge
}

func (s *story) rightCode(p *person, view slacksim.View) string {
	if s.plot.operation == "signed" {
		return s.longAnswer(p, s.read(view))
	}
	code, err := codeFor(p.key, s.read(view))
	s.check(err)
	return code
}

func (s *story) longAnswer(p *person, challenge verify.Challenge) string {
	long, err := p.key.Sign(challenge, verify.PasswordAt(time.Now()))
	s.check(err)
	return long.Reveal()
}

// postAnswer has the device post its long answer, in place of a typed code. No try may be refused as wrong.
func (s *story) postAnswer(p *person, challenge verify.Challenge) {
	answer := s.longAnswer(p, challenge)
	s.note(codeSent, p)
	s.persist("a direct answer", func(int) (bool, string) {
		status, saw := s.post(s.d.anyURL()+responder.AnswersPath, "answer", answer)
		if status == http.StatusForbidden {
			s.check(fmt.Errorf("the right answer of %s was refused: %s", p.id, saw))
		}
		return status == http.StatusOK, saw
	})
	s.note(codeAccepted, p)
}

// denyOnPage sends each try to the server that at names, and returns once the request is denied.
func (s *story) denyOnPage(p *person, challenge verify.Challenge, at func() string) {
	s.persist("a denial on the page", func(int) (bool, string) {
		status, saw := s.post(at()+responder.DenyPath, "challenge", challenge.String())
		if status == http.StatusOK {
			s.note(stopAccepted, p)
		}
		return status == http.StatusOK || s.shows("Denied")(), saw
	})
	s.follow(challenge, "the denial to count", func(now api.Status) bool { return now.State == request.Denied })
}
