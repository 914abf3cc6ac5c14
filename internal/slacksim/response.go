package slacksim

import (
	"crypto/rand"
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	responseMethod = "response_url"
	responseUses   = 5
	responseLife   = 30 * time.Minute
)

// A responseURL lets the bot answer where a person acted, member or not.
type responseURL struct {
	user    UserID
	channel *conversation
	clicked string // the TS of the message with the button, if any
	command string // as it was sent, until an in_channel answer publishes it
	issued  time.Time
	uses    int
}

func (s *Sim) newResponseURL(r *responseURL) string {
	id := rand.Text()
	r.issued, s.responses[id] = s.now(), r
	return s.base + "/response/" + id
}

func (s *Sim) serveResponseURL(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if err != nil {
		return
	}
	s.record(FromBot, responseMethod, body)
	id := r.PathValue("id")
	refused, answered := s.attempt(w, responseMethod, s.admit(responseMethod, quota{responseMethod + " " + id, unlimited}), func() *refusal {
		return s.useResponseURL(s.responses[id], body)
	})
	if answered {
		return
	}
	s.blame(responseMethod, refused)
	status, text := http.StatusOK, "ok"
	if refused != nil {
		status, text = http.StatusNotFound, refused.code
		if refused.rule != "" {
			status = http.StatusBadRequest
		}
	}
	s.write(w, responseMethod, status, "text/plain", []byte(text))
}

func (s *Sim) useResponseURL(r *responseURL, body []byte) *refusal {
	switch {
	case r == nil:
		return refuse("invalid_url")
	case s.now().Sub(r.issued) > responseLife:
		return refuse("expired_url")
	case r.uses >= responseUses:
		return refuse("used_url")
	}
	r.uses++
	args, err := jsonArguments(body)
	if err != nil {
		return invalid("invalid_payload", "%v", err)
	}
	_, refused := s.respond(r, args)
	return refused
}

// respond acts on an answer to a command or a click, and returns the message
// that it added, if any.
func (s *Sim) respond(r *responseURL, args arguments) (*Message, *refusal) {
	original := r.channel.find(r.clicked)
	if original != nil && args.is("delete_original", true) {
		r.channel.messages = slices.DeleteFunc(r.channel.messages, func(m *Message) bool { return m == original })
		return nil, nil
	}
	m, refused := parseMessage(args)
	switch {
	case refused != nil:
		return nil, refused
	case original != nil && !args.is("replace_original", false): // the worse case, if it is left out
		s.edit(original, m)
		return nil, nil
	case args["response_type"] != "in_channel":
		m.VisibleTo = r.user
	case r.command != "":
		s.add(r.channel, Message{User: r.user, Text: r.command})
		r.command = ""
	}
	m = s.add(r.channel, m)
	return &m, nil
}
