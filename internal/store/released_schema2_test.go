package store

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

// The requests in testdata/v2.
const (
	supersededGrant  request.ID = "r-yavos2ih"
	supersedingGrant request.ID = "r-qwrdwdzp" // signed, and in force for two hours
	brokenGlass      request.ID = "r-knillpzu" // has run, and awaits its review
	jobsRequest      request.ID = "r-fkel5q4ilf6o"
	seatedRequest    request.ID = "r-nt7dggqf" // finance has approved, and security has opened its approval link
)

// handedOut is what people held when the release's server was stopped.
type handedOut struct {
	Stopped    time.Time `json:"stopped"`
	Invitation string    `json:"invitation"`
	Link       string    `json:"review_link"`
	LinkLedTo  string    `json:"review_link_led_to"`
}

// A schema2 is a copy of testdata/v2, opened at the moment when its server was stopped.
// The addresses in its configuration served only to make it, and no test contacts them.
type schema2 struct {
	handedOut
	t      *testing.T
	folder string
	store  *Store
	gate   *gate.Gate
}

func copySchema2(t *testing.T) string {
	folder := t.TempDir()
	check(t, os.CopyFS(folder, os.DirFS("testdata/v2")))
	return folder
}

func openSchema2(t *testing.T) *schema2 {
	s := &schema2{t: t, folder: copySchema2(t)}
	check(t, json.Unmarshal(must(os.ReadFile("testdata/v2/handed-out.json")), &s.handedOut))
	s.store, s.gate = openSample(t, s.folder, s.Stopped)
	check(t, s.gate.AdoptConfig(t.Context())) // which voids a request if its operation's digest has changed
	return s
}

func (s *schema2) request(id request.ID) *request.Request {
	return must(read(s.t, s.store).Request(id))
}

func (s *schema2) answer(user gate.UserID, prompt gate.Prompt) {
	code := gatetest.Code(s.t, device(user), prompt.Challenge, s.Stopped)
	must(s.gate.Answer(s.t.Context(), gate.Actor{User: user}, prompt.Ticket, code))
}

// perform takes a built-in operation that needs no approval to its end.
func (s *schema2) perform(user gate.UserID, draft policy.Draft) {
	prompt := must(s.gate.Ask(s.t.Context(), gate.Actor{User: user}, draft))
	s.answer(user, prompt)
	s.wantSuccess(prompt.Ticket.Request)
}

func (s *schema2) wantSuccess(id request.ID) {
	workUntil(s.t, s.gate, func() bool { return !s.request(id).State.Open() && s.request(id).State != request.Running })
	equal(s.t, "the state", s.request(id).State, request.Succeeded)
}

// The sample's own rows say what must be read from it, so every later migration is held to them.
func TestADatabaseOfSchema2OpensWhole(t *testing.T) {
	s, released := openSchema2(t), raw(t, filepath.Join(copySchema2(t), "countersign.db"))
	r := read(t, s.store)
	// wantRows takes a query for pairs of a key and a JSON text.
	wantRows := func(query string, count int, present func(key string) []byte) {
		rows := must(all(reader{&statements{on: released}}, func(row row) (pair [2]string, err error) {
			err = row.Scan(&pair[0], &pair[1])
			return pair, err
		}, query))
		equal(t, query, len(rows), count)
		for _, pair := range rows {
			wantAllOf(t, pair[0], present(pair[0]), []byte(pair[1]))
		}
	}
	wantRows(`SELECT name, doc FROM singletons WHERE name = 'installation'`, 1, func(string) []byte { return asJSON(r.Installation()) })
	wantRows(`SELECT name, doc FROM singletons WHERE name = 'configuration'`, 1, func(string) []byte { return asJSON(r.Configuration()) })
	wantRows(`SELECT id, doc FROM people`, 10, func(id string) []byte { return asJSON(r.Person(config.UserID(id))) })
	wantRows(`SELECT fingerprint, json_quote(person) FROM device_keys`, 8, func(key string) []byte { return asJSON(r.KeyOwner(verify.Fingerprint(key))) })
	wantRows(`SELECT id, doc FROM requests`, 8, func(id string) []byte { return asJSON(r.Request(request.ID(id))) })
	wantRows(`SELECT request, json_quote(CAST(output AS TEXT)) FROM outputs`, 3, func(id string) []byte {
		return asJSON(string(must(r.Output(request.ID(id))).Text), nil)
	})
	wantRows(`SELECT request || ' ' || recipient, json_array(channel, ts, stage) FROM positions`, 9, func(key string) []byte {
		id, to, _ := strings.Cut(key, " ")
		all := append(must(r.Positions(request.ID(id))), must(r.Card(request.ID(id))))
		p := all[slices.IndexFunc(all, func(p outbox.Position) bool { return string(p.To) == to && (p.Kind == outbox.Call) == (to != "") })]
		return asJSON([]string{string(p.In), p.TS, string(p.Shows)}, nil)
	})
	queued := map[string]outbox.Item{}
	for _, item := range must(gatetest.Queued(r)) {
		queued[string(item.ID)] = item
	}
	wantRows(`SELECT id, doc FROM messages`, len(queued), func(id string) []byte { return asJSON(queued[id].Message, nil) })
	wantRows(`SELECT id, json_array(version, failures, priority) FROM messages`, 6, func(id string) []byte {
		return fmt.Appendf(nil, "[%d,%d,%d]", queued[id].Version, queued[id].Failures, queued[id].Priority)
	})
	equal(t, "the live requests", len(must(r.LiveRequests(""))), 6)
	equal(t, "those that may have a grant", len(must(r.RequestsWithGrant())), 6)
	equal(t, "the log's size", verifiedLog(t, s.store).N, 59)
}

func asJSON[T any](value T, err error) []byte { return must(json.Marshal(must(value, err))) }

func TestWhatWasUnderWayAtSchema2GoesOn(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *schema2){
		"the approval link fills the last seat": func(t *testing.T, s *schema2) {
			_, shown, _ := strings.Cut(s.LinkLedTo, "#")
			equal(t, "the link's challenge", must(s.gate.OpenLink(t.Context(), path.Base(s.Link))).Challenge, shown)
			equal(t, "its fate", must(s.gate.Standing(t.Context(), shown)).Challenge, request.ChallengeOpen)
			must(s.gate.PostAnswer(t.Context(), gatetest.LongAnswer(t, device("U0SUPER2"), shown, s.Stopped)))
			equal(t, "its fate then", must(s.gate.Standing(t.Context(), shown)).Challenge, request.ChallengeAnswered)
			s.wantSuccess(seatedRequest)
		},
		"a seat that is filled takes nobody else": func(t *testing.T, s *schema2) {
			_, err := s.gate.Challenge(t.Context(), gate.Actor{User: "U0ADMIN"}, seatedRequest, "")
			wantError(t, err, "seat")
		},
		"the invitation enrols a device": func(t *testing.T, s *schema2) {
			key := device("U0NEWCOMER").Public()
			line := must(verify.ParseInvitation(s.Invitation)).Line(key)
			s.perform("U0NEWCOMER", policy.Draft{Operation: "enroll", Params: map[string]string{"key": strings.TrimPrefix(line, "/countersign enroll ")}})
			equal(t, "the device's owner", must(read(t, s.store).KeyOwner(key.Fingerprint())), "U0NEWCOMER")
		},
		"the broken glass is reviewed": func(t *testing.T, s *schema2) {
			equal(t, "the review is due", s.request(brokenGlass).Due().IsZero(), false)
			s.perform("U0SUPER2", policy.Draft{Operation: "countersign.review", Params: map[string]string{"request": string(brokenGlass)}, Reason: "checked"})
			equal(t, "the review is done", s.request(brokenGlass).Due().IsZero(), true)
		},
		"the job's request runs, but not on its own actor's word": func(t *testing.T, s *schema2) {
			_, err := s.gate.Challenge(t.Context(), gate.Actor{User: "U0ADMIN"}, jobsRequest, "")
			wantError(t, err, "own request")
			s.answer("U0SUPER1", must(s.gate.Challenge(t.Context(), gate.Actor{User: "U0SUPER1"}, jobsRequest, "")))
			s.wantSuccess(jobsRequest)
		},
		"only the superseding grant is reverted": func(t *testing.T, s *schema2) {
			s.store, s.gate = openSample(t, s.folder, s.Stopped.Add(2*time.Hour))
			workUntil(t, s.gate, func() bool { return s.request(supersedingGrant).Grant.State == request.GrantReverted })
			equal(t, "the earlier grant", s.request(supersededGrant).Grant.State, request.GrantSuperseded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openSchema2(t)
			test(t, s)
			verifiedSize(t, s.store)
		})
	}
}
