package demo

import (
	"context"
	_ "embed" // the executor's configuration
	"encoding/base64"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/executor"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/signers"
)

var (
	//go:embed executor.yaml
	executorConfig []byte
	//go:embed prod.yaml
	sharedTemplate string
)

// shareWithExecutor provides what the server and the executor both need: the operations, and a secret.
func (d *Demo) shareWithExecutor() error {
	key := randomKey()
	return errors.Join(
		os.Setenv("DEMO_EXECUTOR_SECRET", base64.StdEncoding.EncodeToString(key[:])),
		os.WriteFile(filepath.Join(d.dir, "prod.yaml"), []byte(strings.ReplaceAll(sharedTemplate, "$SAMPLE", d.sampleCommand())), 0o600),
	)
}

// startExecutor lists the keys of the sample devices, and takes none from the server.
func (d *Demo) startExecutor(l net.Listener) error {
	var keys strings.Builder
	for _, p := range d.people {
		keys.WriteString(signers.Line(p.ID, p.device().SigningKey().String()) + "\n")
	}
	path := filepath.Join(d.dir, "executor.yaml")
	if err := errors.Join(
		os.WriteFile(filepath.Join(d.dir, "allowed_signers"), []byte(keys.String()), 0o600),
		os.WriteFile(path, executorConfig, 0o600),
	); err != nil {
		return err
	}
	cfg, err := config.LoadExecutor(path)
	if err == nil {
		d.tasks.Go(func() {
			d.end(executor.Serve(d.life, cfg, executor.Options{Listener: l, Drain: drain, Log: d.opt.Log}))
		})
	}
	return err
}

// forgeApproval does what anybody who can write the database could: it adds
// Sam's approval to the latest signed request. It cannot add his signature.
func (d *Demo) forgeApproval(ctx context.Context) error {
	return d.db.Update(ctx, func(tx gate.Tx) error {
		requests, err := tx.LiveRequests("")
		if err != nil {
			return err
		}
		for _, r := range slices.Backward(requests) {
			if r.Operation != "signed_deletion" || r.State != request.Pending || r.AwaitsPreview() {
				continue
			}
			now, groups := d.gate.Now(), r.ApproverGroups()
			r.Approvals = []request.Proof{{User: sam, Group: groups[0], Groups: groups, Device: d.persona(sam).device().Public().Fingerprint(), At: now}}
			return errors.Join(r.Schedule(now, 0, time.Hour), tx.SaveRequest(r))
		}
		return errors.New("no signed request waits for approval; ask for one first, and sign it")
	})
}
