package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

// contents is all that a database holds, as the gate reads it.
type contents struct {
	Installation gate.Installation
	Desk         *inbox.Inbox
	People       []*gate.Person
	KeyOwners    map[gate.UserID]gate.UserID // by the name that the key is made from
	Tokens       []*gate.Token
	Requests     map[string]requestWithCard // by reason
	Live         int
	Outputs      map[request.ID]gate.Output
	Notices      []outbox.Item
	LogSize      int64
	LogHash      string
}

// A requestWithCard is a request as schema 1 stored it.
type requestWithCard struct {
	*request.Request
	Card      map[string]string `json:"card"`
	Approvers config.GroupName  `json:"approvers,omitempty"`
	Needed    int               `json:"needed"`
}

func contentsOf(t *testing.T, s *Store) contents {
	r, tree := read(t, s), verifiedLog(t, s)
	c := contents{
		Installation: must(r.Installation()), Desk: must(r.Inbox()), People: must(r.People()), Tokens: must(r.Tokens()),
		Live: len(must(r.LiveRequests(""))), Notices: must(gatetest.Queued(r)), LogSize: tree.N, LogHash: tree.Hash.String(),
		KeyOwners: map[gate.UserID]gate.UserID{}, Requests: map[string]requestWithCard{}, Outputs: map[request.ID]gate.Output{},
	}
	for _, p := range c.People {
		c.KeyOwners[p.ID] = must(r.KeyOwner(device(p.ID).Public().Fingerprint()))
		for _, request := range must(r.OwnSnapshot(p.ID, 1000)).Requests {
			card := must(r.Card(request.ID))
			c.Requests[request.Reason] = requestWithCard{request, map[string]string{"channel": string(card.In), "id": card.TS}, cmp.Or(request.ApproverGroups()...), request.Quorum.Total()}
			c.Outputs[request.ID] = must(r.Output(request.ID))
		}
	}
	return c
}

// migratesSchema1 gives PostgreSQL the sample's requests and messages, as the release would have stored them.
func migratesSchema1(t *testing.T, url string) {
	folder, db := t.TempDir(), raw(t, url)
	check(t, os.CopyFS(folder, os.DirFS("testdata/v1")))
	path := filepath.Join(folder, "countersign.db")
	provider := must(goose.NewProvider(goose.DialectPostgres, db, must(fs.Sub(migrations, "migrations/postgres")), goose.WithTableName(versionTable)))
	must(provider.UpTo(t.Context(), 1))
	sample := raw(t, path)
	must(sample.Exec(`INSERT INTO outbox VALUES ('n-call', 1, 0, 1, 1, '{"kind":"review","to":"U0ADMIN"}')`))
	must(sample.Exec(`INSERT INTO requests VALUES ('r-odd', 'U1', 1, NULL, '{"reason":"\u0000 \"card\":{","params":{"card":"x"},"card":{"channel":"C1","id":"1.2"}}')`))
	for _, name := range []table{"requests", "outbox"} {
		check(t, name.copy(reader{&statements{on: sample}}, newWriter(&statements{on: db})))
	}
	sqlite, postgres := openStore(t, path), openStore(t, url)
	for _, name := range []table{"positions", "messages"} {
		equal(t, string(name), rowsOf(t, postgres, name), rowsOf(t, sqlite, name))
	}
	equal(t, "cards", len(rowsOf(t, postgres, "positions")), 2)
	equal(t, "calls", len(must(read(t, postgres).DueMessages(priority.Call, noon, 9))), 1)
}

// wantAllOf lets a later version add fields, and lose or change none.
func wantAllOf(t *testing.T, path string, got, want json.RawMessage) {
	t.Helper()
	var gotFields, wantFields map[string]json.RawMessage
	var gotItems, wantItems []json.RawMessage
	switch {
	case json.Unmarshal(want, &wantFields) == nil && json.Unmarshal(got, &gotFields) == nil && wantFields != nil:
		for name := range wantFields {
			wantAllOf(t, path+"."+name, gotFields[name], wantFields[name])
		}
	case json.Unmarshal(want, &wantItems) == nil && json.Unmarshal(got, &gotItems) == nil && len(gotItems) == len(wantItems):
		for i := range wantItems {
			wantAllOf(t, path+"[]", gotItems[i], wantItems[i])
		}
	case !bytes.Equal(got, want):
		t.Errorf("%s is %s, and was stored as %s", path, got, want)
	}
}

func openSample(t *testing.T, folder string, now time.Time) (*Store, *gate.Gate) {
	cfg := must(config.Load(filepath.Join(folder, "countersign.yaml")))
	s := openStore(t, cfg.Database)
	return s, must(gate.Open(t.Context(), gate.Options{
		Config: cfg, Store: s, MasterKey: masterKey, Directory: &gatetest.Directory{}, Now: func() time.Time { return now },
	}))
}

// TestADatabaseOfSchema1OpensWhole holds every later migration to what was released.
func TestADatabaseOfSchema1OpensWhole(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	check(t, os.CopyFS(folder, os.DirFS("testdata/v1")))
	look := must(OpenReadOnly(ctx, filepath.Join(folder, "countersign.db")))
	equal(t, "outdated", must(look.Outdated(ctx)), true)
	unmigrated := verifiedLog(t, look)
	check(t, look.Close())

	s, g := openSample(t, folder, noon)
	equal(t, "the log, as read before the migration", verifiedLog(t, s), unmigrated)
	stored := contentsOf(t, s)
	wantAllOf(t, "contents", must(json.Marshal(stored)), must(os.ReadFile("testdata/v1/contents.json")))

	// What was under way goes on.
	check(t, g.AdoptConfig(ctx))
	half, grant := stored.Requests["half approved: é <&> 🔑"], stored.Requests["granted"]
	open := half.Challenges["U0ADMIN"]
	prompt := gate.Prompt{Ticket: gate.Ticket{Request: half.ID, Challenge: open.ID}, Challenge: open.Text}
	equal(t, "the state after the open challenge is answered", answer(t, g, "U0ADMIN", prompt).State, request.Scheduled)
	check(t, g.CardShown(ctx, must(read(t, s).Request(half.ID))))

	token := secret.New(strings.TrimSpace(string(must(os.ReadFile("testdata/v1/sample-token.txt")))))
	check(t, must(g.Pipeline(ctx, token)).Claim(ctx, stored.Requests["awaits its claim"].ID))
	equal(t, "the guesser's refusal", gate.KindOf(g.MayAsk(ctx, "U0GUESSER", operation(g.Policy(), "grant"))), gate.Locked)
	equal(t, "the refusal in the cooldown", gate.KindOf(g.MayAsk(ctx, "U0REQUEST", operation(g.Policy(), "grant"))), gate.TooSoon)
	equal(t, "the device", verify.PublicKey(must(read(t, s).Person("U0ADMIN")).Devices[0].Key), device("U0ADMIN").Public())

	s, g = openSample(t, folder, noon.Add(time.Hour))
	workUntil(t, g, func() bool {
		return must(read(t, s).Request(half.ID)).State == request.Succeeded && must(read(t, s).Request(grant.ID)).Grant.State == request.GrantReverted
	})
	verifiedSize(t, s)
}

func operation(p *policy.Policy, name config.OperationName) *config.Operation {
	op, _ := p.Find(name)
	return op
}
