package slacksim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A method is one Web API method. Its function runs with the lock held.
type method struct {
	run   func(*Sim, arguments) (object, *refusal)
	tier  tier
	scope string
	json  bool // whether it takes JSON as well as a form
}

const connectMethod = "apps.connections.open"

var methods = map[string]method{
	connectMethod:           {(*Sim).connectionsOpen, tier3, "", true},
	"auth.test":             {(*Sim).authTest, tier4, "", true},
	"users.info":            {(*Sim).usersInfo, tier4, "users:read", false},
	"users.lookupByEmail":   {(*Sim).usersLookupByEmail, tier3, emailScope, true},
	"users.list":            {(*Sim).usersList, tier2, "users:read", false},
	"usergroups.list":       {(*Sim).groupsList, tier2, "usergroups:read", true},
	"usergroups.users.list": {(*Sim).groupMembers, tier2, "usergroups:read", false},
	"conversations.info":    {(*Sim).conversationsInfo, tier3, "", false}, // the scope depends on the channel
	"chat.postMessage":      {(*Sim).postMessage, posting, "chat:write", true},
	"chat.update":           {(*Sim).updateMessage, tier3, "chat:write", true},
	"chat.delete":           {(*Sim).deleteMessage, tier3, "chat:write", true},
	"chat.postEphemeral":    {(*Sim).postEphemeral, tier4, "chat:write", true},
	"views.open":            {(*Sim).viewsOpen, tier4, "", true},
	"views.push":            {(*Sim).viewsPush, tier4, "", true},
	"views.update":          {(*Sim).viewsUpdate, tier4, "", true},
	"views.publish":         {(*Sim).viewsPublish, tier4, "", true},
}

// A refusal is a Slack error. It has a rule if the bot is to blame.
type refusal struct {
	code   string
	rule   Rule
	detail string
}

func refuse(code string) *refusal { return &refusal{code: code} }

func invalid(code, format string, args ...any) *refusal {
	return &refusal{code, BadRequest, fmt.Sprintf(format, args...)}
}

// arguments are a call's arguments as a form has them: what is not a string
// is JSON.
type arguments map[string]string

func jsonArguments(body []byte) (arguments, error) {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(body, &raw); err != nil {
		return nil, err
	}
	args := arguments{}
	for name, value := range raw {
		var text string // stays empty for null
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		args[name] = text
	}
	return args, nil
}

func (a arguments) is(name string, want bool) bool {
	value, err := strconv.ParseBool(a[name])
	return err == nil && value == want
}

func (a arguments) lines() []byte {
	var out []byte
	for _, name := range slices.Sorted(maps.Keys(a)) {
		out = fmt.Appendf(out, "%s=%s\n", name, a[name])
	}
	return out
}

const maxBody = 4 << 20

// readCall returns a call's arguments and its token, which Slack takes from
// the Authorization header or a form, never from JSON or the query.
func readCall(r *http.Request, takesJSON bool) (args arguments, token string, _ *refusal) {
	if bearer, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		token = bearer
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if err != nil {
		return nil, "", refuse("request_timeout")
	}
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media == "application/json" && len(body) > 0 {
		if args, err = jsonArguments(body); err != nil || !takesJSON {
			return args, "", invalid("invalid_json", "the body is not JSON, or the method takes only forms")
		}
		return args, token, nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, "", invalid("invalid_form_data", "the body is not a form")
	}
	if r.PathValue("method") != connectMethod {
		token = cmp.Or(token, form.Get("token"))
	}
	form.Del("token")
	args = arguments{}
	for _, values := range []url.Values{r.URL.Query(), form} {
		for name := range values {
			args[name] = values.Get(name)
		}
	}
	return args, token, nil
}

func (s *Sim) authenticate(name, token string) *refusal {
	switch {
	case token == "":
		return refuse("not_authed")
	case token != s.BotToken && token != s.AppToken:
		return refuse("invalid_auth")
	case (token == s.AppToken) != (name == connectMethod):
		return refuse("not_allowed_token_type")
	}
	if code := s.installed().botTokenFault; code != "" && token == s.BotToken {
		return refuse(code)
	}
	return nil
}

func (s *Sim) needScope(scope string) *refusal {
	if scope == "" || slices.Contains(s.app.scopes, scope) {
		return nil
	}
	return &refusal{"missing_scope", MissingScope, "needs " + scope}
}

func (s *Sim) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("method")
	m, known := methods[name]
	args, token, refused := readCall(r, m.json)
	s.record(FromBot, name, args.lines())
	if !known {
		refused = invalid("unknown_method", "the simulator has no such method")
	}
	if refused = cmp.Or(refused, s.authenticate(name, token)); refused != nil {
		s.answer(w, name, nil, refused)
		return
	}
	if token == s.BotToken {
		w.Header().Set("X-OAuth-Scopes", strings.Join(s.installed().scopes, ","))
	}
	quotas := []quota{{name, m.tier}}
	if m.tier == posting {
		quotas = []quota{{name, tier{postsPerMinute, float64(s.options.PostBurst)}}, {name + " " + args["channel"], posting}}
	}
	var result object
	refused, answered := s.attempt(w, name, s.admit(name, quotas...), func() *refusal {
		if refused = s.needScope(m.scope); refused == nil {
			result, refused = m.run(s, args)
			s.app.echo(result)
		}
		return refused
	})
	if !answered {
		s.answer(w, name, result, refused)
	}
}

// attempt runs a call, with the lock held, unless its verdict says otherwise.
// It answers faults that are HTTP errors itself.
func (s *Sim) attempt(w http.ResponseWriter, name string, v verdict, run func() *refusal) (refused *refusal, answered bool) {
	select {
	case <-time.After(v.delay):
	case <-s.closed.Done():
	}
	if v.fault == "" || v.fault == Applied {
		unlock := s.change()
		refused = run()
		unlock()
	}
	status, code := http.StatusInternalServerError, "internal_error"
	switch v.fault {
	case "":
		return refused, false
	case RateLimited:
		w.Header().Set("Retry-After", strconv.Itoa(v.retryAfter))
		status, code = http.StatusTooManyRequests, "ratelimited"
	case unavailable:
		status, code = http.StatusServiceUnavailable, "service_unavailable"
	case Lost, Applied:
		s.blame(name, refused)
	default:
		return refuse(string(v.fault)), false
	}
	s.writeJSON(w, name, status, object{"ok": false, "error": code})
	return nil, true
}

func (s *Sim) blame(name string, refused *refusal) {
	if refused != nil && refused.rule != "" {
		defer s.change()()
		s.violate(refused.rule, "%s: %s: %s", name, refused.code, refused.detail)
	}
}

func (s *Sim) answer(w http.ResponseWriter, name string, result object, refused *refusal) {
	s.blame(name, refused)
	body := object{"ok": refused == nil}
	maps.Copy(body, result)
	if refused != nil {
		body["error"] = refused.code
		if refused.detail != "" {
			body["response_metadata"] = object{"messages": []string{"[ERROR] " + refused.detail}}
		}
	}
	s.writeJSON(w, name, http.StatusOK, body)
}

func (s *Sim) writeJSON(w http.ResponseWriter, name string, status int, body object) {
	s.write(w, name, status, "application/json; charset=utf-8", encode(body))
}

func (s *Sim) write(w http.ResponseWriter, name string, status int, contentType string, body []byte) {
	s.record(ToBot, name, body)
	s.mu.Lock()
	date := time.Now().Add(s.skew)
	s.mu.Unlock()
	w.Header().Set("Date", date.UTC().Format(http.TimeFormat))
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // a bot that hung up has its own error
}

// encode marshals values that this package built.
func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
