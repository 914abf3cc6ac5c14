// Package terminal is the responder for people at a command line.
package terminal

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/countersign-bot/countersign/internal/responder/keyfile"
	"github.com/countersign-bot/countersign/verify"
)

// maxTries is how often one question is asked.
const maxTries = 3

// An InputError is the fault of what was supplied, as opposed to a refusal.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// A Session is a conversation with one person.
type Session struct {
	Out io.Writer
	Ask Prompt
	Now func() time.Time
	// Texts fetches the long texts of a challenge that has any.
	Texts func(verify.Challenge) (verify.Texts, error)
}

// A Confirmed challenge has been shown to the person, who has unlocked their key for it.
type Confirmed struct {
	challenge verify.Challenge
	key       verify.DeviceKey
	password  verify.Password
	signable  bool
}

// Code returns the eight digits.
func (c Confirmed) Code() (verify.Code, error) { return c.key.Answer(c.challenge, c.password) }

// Long returns the long answer.
func (c Confirmed) Long() (verify.LongAnswer, error) {
	if !c.signable {
		return verify.LongAnswer{}, errors.New("the challenge lasts over 65 minutes, which is too long to sign; check this device's clock, and if that is right tell an admin")
	}
	return c.key.Sign(c.challenge, c.password)
}

// Confirm shows a challenge and opens the key. It asks for the daily password
// unless one is given.
func (s Session) Confirm(file keyfile.File, challenge verify.Challenge, given *verify.Password) (Confirmed, error) {
	payload, err := challenge.Payload()
	if err != nil {
		return Confirmed{}, badInput(err)
	}
	if err := s.inTime(payload); err != nil {
		return Confirmed{}, err
	}
	var texts verify.Texts
	if len(payload.Texts) > 0 {
		if texts, err = s.Texts(challenge); err != nil {
			return Confirmed{}, fmt.Errorf("the request has a long text, and you cannot answer without seeing it: %w", err)
		}
		if challenge, err = challenge.WithTexts(texts); err != nil {
			return Confirmed{}, fmt.Errorf("%w; do not answer it, and tell an admin outside Slack", err)
		}
	}
	if _, err := io.WriteString(s.Out, describe(payload, texts, file.Public(), s.Now())); err != nil {
		return Confirmed{}, err // what was not shown is not answered
	}
	password, err := s.password(given)
	if err != nil {
		return Confirmed{}, err
	}
	key, err := s.open(file)
	if err != nil {
		return Confirmed{}, err
	}
	if err := s.inTime(payload); err != nil { // typing takes a while
		return Confirmed{}, err
	}
	return Confirmed{challenge, key, password, payload.Signable(s.Now())}, nil
}

func (s Session) inTime(p verify.Payload) error {
	if now := s.Now(); p.Expired(now) {
		return fmt.Errorf("the challenge expired %s ago by this device's clock; ask for a new one in Slack",
			now.Sub(time.Unix(p.Expires, 0)).Truncate(time.Second))
	}
	return nil
}

func (s Session) password(given *verify.Password) (verify.Password, error) {
	if given != nil {
		s.warnIfOff(*given)
		return *given, nil
	}
	var doubted *verify.Password
	question := "Daily password: "
	for malformed := 0; ; {
		typed, err := s.Ask(question)
		if errors.Is(err, errNoTerminal) {
			err = badInput(fmt.Errorf("%w; give the daily password with --password-stdin", err))
		}
		if err != nil {
			return verify.Password{}, err
		}
		if doubted != nil && typed.Reveal() == "" {
			return *doubted, nil
		}
		password, err := verify.ParsePassword(typed.Reveal())
		if err != nil {
			if malformed++; malformed == maxTries {
				return verify.Password{}, badInput(err)
			}
			fmt.Fprintln(s.Out, "The daily password is five digits.")
			continue
		}
		if !s.warnIfOff(password) {
			return password, nil
		}
		doubted, question = &password, "Type it again, or press Enter to go on with it: "
	}
}

func (s Session) warnIfOff(password verify.Password) (warned bool) {
	now := s.Now()
	if password.Reveal() == verify.PasswordAt(now).Reveal() {
		return false
	}
	fmt.Fprintf(s.Out, `Warning: that password does not fit this device's clock, and a wrong code costs
an attempt. In Los Angeles it is %s. The password is
the month and the day, two digits each, then the weekday (Monday 1 to Sunday 7).
`, verify.LosAngeles(now).Format("Monday, 2 January 2006"))
	return true
}
