package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

var hostMasterKey = [32]byte{7}

// TestHostScripts runs the scripts of commands that work beside a server.
func TestHostScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/host",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "person": personActs,
			// "postgres NAME…" sets each variable to the URL of an empty database.
			"postgres": func(ts *testscript.TestScript, _ bool, names []string) {
				t := ts.Value("test").(testing.TB)
				server := pgtest.Start(t, "fsync = off")
				for _, name := range names {
					ts.Setenv(name, server.Database(t))
				}
			},
			// "database VALUE" writes countersign.yaml with that setting.
			"database": func(ts *testscript.TestScript, _ bool, args []string) {
				text := "database: " + args[0] + "\n" + hostConfig
				ts.Check(os.WriteFile(ts.MkAbs("countersign.yaml"), []byte(text), 0o600))
			},
		},
		Setup: func(env *testscript.Env) error {
			env.Values["test"] = env.T()
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv(secret.MasterKeyVar, hex.EncodeToString(hostMasterKey[:]))
			env.Setenv("KEY", "csk1.ksWEmIA9rND8CsYmAb0h_52cn7Vv2d7nJzzD99BluGY")
			return nil
		},
	})
}

const hostConfig = `site: test
slack: {mode: socket, channel: C0APPROVALS, api_url: "http://127.0.0.1:1/"}
groups: {admins: [U0ADMIN, U0APPROVE], ops: [U0REQUEST]}
screening: {group: ops}
operations:
  wipe: {title: Wipe, requesters: ops, approvers: admins, approvals: 1, run: {command: [echo]}}
`

// personActs is "person USER ask|guess|freeze": what a server does for
// somebody in Slack. To guess is to ask, and give wrong codes until locked out.
func personActs(ts *testscript.TestScript, neg bool, args []string) {
	ctx, caller := context.Background(), gate.Actor{User: gate.UserID(args[0])}
	cfg, err := config.Load(ts.MkAbs("countersign.yaml"))
	ts.Check(err)
	db, err := store.Open(ctx, cfg.Database)
	ts.Check(err)
	defer db.Close()
	g, err := gate.Open(ctx, gate.Options{Config: cfg, Store: db, MasterKey: secret.New(hostMasterKey), Directory: &gatetest.Directory{}})
	ts.Check(err)

	var prompt gate.Prompt
	if args[1] == "freeze" {
		err = g.Freeze(ctx, caller, "")
	} else {
		prompt, err = g.Ask(ctx, caller, policy.Draft{Operation: "wipe", Reason: "a test"})
	}
	if neg != (err != nil) {
		ts.Fatalf("unexpected outcome: %v", err)
	}
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	}
	if args[1] == "guess" {
		for i := range cfg.Verification.MaxAttempts {
			_, err = g.Answer(ctx, caller, prompt.Ticket, fmt.Sprintf("%08d", i))
			fmt.Fprintln(ts.Stderr(), err)
		}
	}
}
