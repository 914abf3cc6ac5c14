package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

// doubtful commits, and says that it failed.
type doubtful struct{ gate.Store }

func (d doubtful) Update(ctx context.Context, fn func(gate.Tx) error) error {
	return errors.Join(d.Store.Update(ctx, fn), errors.New("connection lost"))
}

func TestKeyOutlivesAnUncertainCommit(t *testing.T) {
	dir := t.TempDir()
	site := audittest.New(t, dir)
	plan := rekeyPlan{Gate: site.Options, KeyFile: filepath.Join(dir, "new.key"), Warn: func(string) {}}
	plan.Gate.Store = doubtful{site.Store}
	if _, _, err := plan.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "so keep "+plan.KeyFile) {
		t.Fatalf("got %v", err)
	}
	t.Setenv(secret.MasterKeyVar, "")
	t.Setenv(secret.MasterKeyVar+"_FILE", plan.KeyFile)
	var err error
	site.Options.MasterKey, err = secret.MasterKeyFromEnv()
	audittest.Must(t, err)
	_, err = gate.Open(t.Context(), site.Options)
	audittest.Must(t, err)
}

// Whoever can write to the database can hand the log to a key of their own,
// after the last checkpoint that was kept.
func TestOnlyACheckpointByTheStoredKeyBearsItOut(t *testing.T) {
	for name, forged := range map[string]bool{"honest": false, "forged": true} {
		site := audittest.New(t, t.TempDir())
		var warnings string
		plan := rekeyPlan{Gate: site.Options, Warn: func(warning string) { warnings += warning }}
		plan.Gate.MasterKey = audittest.Master("new")
		site.Read(func(r audit.Reader) {
			for checkpoint, err := range r.Checkpoints() {
				audittest.Must(t, err)
				plan.Old.Kept = append(plan.Old.Kept, checkpoint)
			}
		})
		if forged {
			site.Rekey("stranger")
		}
		_, _, err := plan.Run(t.Context())
		audittest.Must(t, err)
		if strings.Contains(warnings, "only the database says") != forged {
			t.Errorf("%s: the warnings are %q", name, warnings)
		}
	}
}
