package bot

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A following says how a dialog keeps up with its request.
type following int

const (
	notFollowing following = iota
	asChallenge            // it gives way to the request's details once there is nothing to answer
	asAccepted
	asDetails
)

// refreshDialog updates an open dialog that no longer shows its request as it stands.
func (b *Bot) refreshDialog(ctx context.Context, user gate.UserID, view *watchedView) error {
	v, err := b.gate.Show(ctx, user, view.dialog.memo.Request)
	if err != nil {
		return err
	}
	m := b.details(v)
	switch view.dialog.follows {
	case asChallenge:
		if v.Status.Can(request.Confirm) || v.Status.Can(request.Approve) || v.Status.Part == request.Wanted {
			return nil
		}
	case asAccepted:
		m = b.accepted(v)
	case asDetails, notFollowing:
	}
	if shows := request.DigestOf(m.blocks); shows != view.shows {
		m.id, m.memo.FromHome = view.dialog.id, view.dialog.memo.FromHome
		_, err = b.slack.api().UpdateViewContext(ctx, m.view(), m.id, "", "")
		switch {
		case slackerr.Is(err, "not_found") && time.Since(view.checked) > ackBudget: // before that it may not have opened yet
			b.slack.views.forget(view)
		case err != nil:
			return err
		}
		view.dialog.follows, view.shows = m.follows, shows
	}
	return nil
}

// modal returns a dialog without inputs that follows the request.
func (f following) modal(title string, v gate.View, blocks message) modal {
	return modal{title: title, purpose: justANotice, follows: f, memo: memo{Request: v.ID}, blocks: blocks}
}
