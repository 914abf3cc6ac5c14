package config_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

func TestTheRequestersAddressIsRefusedWhereItCannotBeFilledIn(t *testing.T) {
	const site = `{site: sample, database: sample.db, slack: {mode: socket, channel: C0OPS}, groups: {admins: [U0ANN, U0BOB]},
  operations: {join: {title: Join, requesters: admins, approvals: {admins: 1}, `
	for operation, want := range map[string]string{
		"params: {email: {requester: name}}, run: {command: [join]}":                          "must be email",
		"params: {email: {requester: email, list: true}}, run: {command: [join]}":             "the server fills in",
		"params: {email: {requester: email, default: a@example.com}}, run: {command: [join]}": "the server fills in",
		"params: {email: {requester: email, pattern: '.+'}}, run: {command: [join]}":          "exactly one type",
		"params: {email: {requester: email}}, run: {caller: true}":                            "only a pipeline can ask",
	} {
		if _, err := config.Parse("sample.yaml", []byte(site+operation+"}}}"), "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", operation, err, want)
		}
	}
}
