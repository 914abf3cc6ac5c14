package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
)

const expiryNotice = 14 * 24 * time.Hour

func (e *examination) checkTokens(tokens []*gate.Token) {
	for _, t := range tokens {
		if !t.Expired(time.Now().Add(expiryNotice)) {
			continue
		}
		verb := "expires"
		if t.Expired(time.Now()) {
			verb = "expired"
		}
		e.warn(Tokens, fmt.Sprintf("%s %s at %s", t.Name, verb, t.Expires.UTC().Format(time.RFC3339)),
			"give the pipeline a new token, and run 'countersign admin token revoke "+t.Name+"'")
	}
	e.otherwise(Tokens, "none expires soon")
}

// checkLeavers warns of deactivated people who still hold anything, even if they are in no group any more.
func (e *examination) checkLeavers(ctx context.Context, w *workspace, records gate.Records) {
	for _, id := range records.Named() {
		var held []string
		for _, h := range slices.DeleteFunc(records.HeldBy(id), func(h gate.Holding) bool { return h.Kind == gate.HeldAccount }) {
			held = append(held, h.String())
		}
		if len(held) == 0 {
			continue
		}
		account, err := w.directory.Account(ctx, id, directory.ToReport)
		if err != nil {
			e.slackFailed(Leavers, "cannot look up "+string(id), err, addScopes)
			return
		}
		if account.Status == directory.Deactivated {
			e.warn(Leavers, fmt.Sprintf("%s (%s) is deactivated, and still has: %s", id, account.Name, strings.Join(held, "; ")),
				"run 'countersign admin offboard "+string(id)+"', and see to what it leaves")
		}
	}
	e.otherwise(Leavers, "nobody who is deactivated holds anything")
}
