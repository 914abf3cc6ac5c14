package setup_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
)

func TestAnExecutorsSecretIsItsOwn(t *testing.T) {
	c, err := config.Parse("c.yaml", []byte(`
site: acme
database: c.db
slack: {mode: socket, channel: C0OPS}
groups: {admins: [U0ANN, U0BOB]}
executors: {prod: {url: 'https://executor.example.com/', secret: PROD_SECRET}}
operations:
  wipe: {executor: prod, title: Wipe, requesters: admins, approvals: 0, run: {command: [./wipe]}}
  ping: {title: Ping, requesters: admins, approvals: 0, run: {webhook: 'https://hooks.example.com/'}}
`), ".")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("COUNTERSIGN_WEBHOOK_SECRET", strings.Repeat("A", 44))
	t.Setenv("PROD_SECRET", strings.Repeat("B", 44))
	if err := setup.SharedSecret(c); err != nil {
		t.Error(err)
	}
	t.Setenv("PROD_SECRET", "whsec_"+strings.Repeat("A", 44))
	if err := setup.SharedSecret(c); err == nil || !strings.Contains(err.Error(), "executors.prod.secret") {
		t.Errorf("the same secret in another spelling gave %v", err)
	}
}
