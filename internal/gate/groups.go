package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// followMembers keeps the messages true as people join and leave groups, until ctx ends.
func (g *Gate) followMembers(ctx context.Context) {
	// The first check redraws every live request, since groups may have changed while no server ran.
	// It waits only for the list of everybody, which a server fetches as it starts.
	const first, every = time.Second, 15 * time.Second
	var known request.Digest
	for retry.Sleep(ctx, first); ctx.Err() == nil; retry.Sleep(ctx, every) {
		known = g.checkMembers(priority.With(ctx, priority.Refresh), known)
	}
}

// checkMembers logs the answers that have changed. It takes and returns a digest of the members that the messages go by.
func (g *Gate) checkMembers(ctx context.Context, known request.Digest) request.Digest {
	roster := g.directory.Roster(ctx, directory.ToNotify, g.policy.AllGroups()...)
	now := request.DigestOf(g.directory.Active(roster))
	if now == known {
		return known
	}
	err := g.write(ctx, func(tx *writeTx) error {
		live := tx.live()
		tx.recordMembers(roster)
		tx.redrawMessages(live...)
		tx.callAgain(live)
		return nil
	})
	if err != nil {
		return known // the next check tries again
	}
	return now
}

// recordMembers logs each answer that differs from its source's last, so that an auditor can tell who
// could approve at any time. The rosters must lack the answers that are kept with a request.
func (tx *writeTx) recordMembers(rosters ...directory.Roster) {
	answers := map[config.Entry]request.Answer{}
	for _, roster := range rosters {
		for _, group := range roster {
			maps.Copy(answers, group.Answers)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(answers)) {
		answer, state := answers[source], tx.site().Sources[source]
		if digest := request.DigestOf(answer)[:24]; digest != state.Logged {
			state.Logged = digest
			tx.saveSource(source, state)
			tx.record(server, membersEntry(source, answer))
		}
	}
}

func membersEntry(source config.Entry, a request.Answer) audit.Entry {
	e := audit.Entry{Event: audit.MembersListed, Detail: string(source), Params: map[string]string{"members": phrase.Join(a.People, ",")}}
	if len(a.Unknown) > 0 {
		e.Params["unknown_addresses"] = phrase.Join(a.Unknown, ",")
	}
	return e
}

func (tx *writeTx) saveSource(source config.Entry, state SourceState) {
	if tx.site().Sources == nil {
		tx.site().Sources = map[config.Entry]SourceState{}
	}
	tx.site().Sources[source] = state
	tx.saveSite()
}
