package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"strconv"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/screening"
)

func (tx *readTx) inbox() *inbox.Inbox {
	in, err := tx.db.Inbox()
	tx.fail(err)
	return cmp.Or(in, &inbox.Inbox{State: screening.State{Policy: screening.DefaultPolicy()}})
}

func (g *Gate) screeningAttempt(verb string) attempt {
	return attempt{verb: verb, groups: []config.GroupName{g.policy.Screening}}
}

const toScreen = "use the screening inbox"

// Inbox returns the accepted inbox with its decisions.
func (g *Gate) Inbox(ctx context.Context, user UserID) (export screening.Export, err error) {
	err = g.look(ctx, user, g.screeningAttempt("look"), func(tx *readTx, who *member) error {
		if tx.person(user).Suspended {
			return errSuspended
		}
		if err = who.require(tx.policy.Screening, toScreen); err == nil {
			export = tx.inbox().Decide()
		}
		return err
	})
	return export, err
}

// screen lets a member of the screening group change the inbox.
func (g *Gate) screen(ctx context.Context, actor Actor, verb string, rule func(*writeTx, author, *inbox.Inbox) error) error {
	return g.act(ctx, actor, g.screeningAttempt(verb), func(tx *writeTx, who *member) error {
		if err := who.require(tx.policy.Screening, toScreen); err != nil {
			return err
		}
		return rule(tx, who.author(tx.policy.Screening), tx.inbox())
	})
}

// PreviewInbox decides a candidate under the present policy, and keeps it for
// CommitInbox in place of the actor's last one.
func (g *Gate) PreviewInbox(ctx context.Context, actor Actor, candidate []byte) (id string, export screening.Export, err error) {
	var fault error
	err = g.screen(ctx, actor, "preview an inbox", func(tx *writeTx, _ author, in *inbox.Inbox) error {
		var preview screening.Preview
		delete(in.Previews, actor.User)
		// Not the rule's error: the old preview must go, and a parser's
		// complaint can quote a field name, which the log must not keep.
		if preview, fault = in.Preview(candidate); fault == nil {
			if in.Previews == nil {
				in.Previews = map[UserID]inbox.Preview{}
			}
			id, export = rand.Text()[:12], screening.Decide(preview.Inbox, in.Policy)
			in.Previews[actor.User] = inbox.Preview{ID: id, Preview: preview}
		} else if tx.policy.HoldsPassword(fault.Error(), tx.now) {
			fault = ErrPasswordTyped
		}
		return tx.db.SaveInbox(in)
	})
	if err == nil && fault != nil {
		err = refuse(Invalid, sentence(fault))
	}
	return id, export, err
}

// CommitInbox replaces the accepted inbox with the actor's preview.
func (g *Gate) CommitInbox(ctx context.Context, actor Actor, previewID string) error {
	return g.screen(ctx, actor, "commit an inbox", func(tx *writeTx, by author, in *inbox.Inbox) error {
		preview, ok := in.Previews[actor.User]
		if !ok || preview.ID != previewID {
			return errVoidPreview
		}
		p := tx.person(actor.User)
		if next, ok := inboxLimit.take(&p.InboxBucket, tx.now); !ok {
			return refuse(TooSoon, "You are replacing the inbox too often.").until(next)
		}
		tx.savePerson(p)
		return tx.commitInbox(by, in, preview.Preview)
	})
}

var errVoidPreview = refuse(Conflict, "That preview is void: the policy, the inbox or the candidate has changed since. Preview again.")

// DiscardInbox drops the actor's preview.
func (g *Gate) DiscardInbox(ctx context.Context, actor Actor) error {
	return g.screen(ctx, actor, "discard a preview", func(tx *writeTx, _ author, in *inbox.Inbox) error {
		delete(in.Previews, actor.User)
		return tx.db.SaveInbox(in)
	})
}

// ImportInbox replaces the accepted inbox, and returns the new decisions.
func (h Host) ImportInbox(ctx context.Context, messages screening.Inbox) (export screening.Export, err error) {
	err = h.g.writeAnyway(ctx, func(tx *writeTx) error {
		in := tx.inbox()
		export = screening.Decide(messages, in.Policy)
		return tx.commitInbox(h.by, in, screening.Preview{Inbox: messages, Revision: in.Revision})
	})
	return export, err
}

// commitInbox logs ids and a digest. The texts are nobody's to keep permanently.
func (tx *writeTx) commitInbox(by author, in *inbox.Inbox, preview screening.Preview) error {
	state, err := in.Commit(preview)
	if err != nil {
		return errVoidPreview
	}
	next := &inbox.Inbox{State: state}
	export := next.Decide()
	tx.announce(by, audit.Entry{Event: audit.InboxChanged, Params: map[string]string{
		"messages": strconv.Itoa(len(state.Inbox)), "sha256": string(request.DigestOf(state.Inbox)),
		"dispatch": phrase.Join(export.Dispatch, ","), "waiting": phrase.Join(export.Waiting, ","), "blocked": phrase.Join(export.Blocked, ","),
	}})
	return tx.db.SaveInbox(next)
}
