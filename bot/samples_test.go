package bot

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// sampleBot has a real gate with the given requests, whose clock stands still. It never calls Slack.
func sampleBot(t *testing.T, stored ...*request.Request) *Bot {
	cfg, err := sampleConfig()
	noError(t, err)
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "sample.db"))
	noError(t, err)
	t.Cleanup(func() { db.Close() })
	g, err := gate.Open(t.Context(), gate.Options{
		Config: cfg, Store: db, MasterKey: secret.New([32]byte{1}), Directory: &gatetest.Directory{}, Now: func() time.Time { return sampleNow },
	})
	noError(t, err)
	noError(t, g.AdoptConfig(t.Context()))
	for _, id := range []gate.UserID{"U0ADMIN", "U0REQUESTER", "U0LEAD"} {
		noError(t, db.Update(t.Context(), func(tx gate.Tx) error { return tx.SavePerson(samplePerson(id)) }))
	}
	for _, r := range stored {
		// Only the gate can tell an operation's digest, without which a request is void.
		twin, err := g.Ask(t.Context(), gate.Actor{User: "U0ADMIN"}, policy.Draft{Operation: r.Operation, Params: r.Params, Reason: string(r.ID)})
		noError(t, err)
		r.Definition = twin.Request.Definition
		noError(t, db.Update(t.Context(), func(tx gate.Tx) error { return tx.SaveRequest(r) }))
	}
	return New(NewWorkspace(cfg, secret.New(""), slog.New(slog.DiscardHandler)), g, secret.New(""), metrics.New())
}

func samplePerson(id gate.UserID) *gate.Person {
	return &gate.Person{ID: id, Devices: []gate.Device{{Key: bytes.Repeat([]byte{9}, 32), Fingerprint: sampleFingerprint, Enrolled: sampleNow.AddDate(0, -1, 0)}}}
}

func TestASamplesButtonsHaveNoHandler(t *testing.T) {
	if handlers[click][justASample] != nil {
		t.Error("a click on a sample would act")
	}
}
