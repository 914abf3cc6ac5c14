package bot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
)

const (
	// Slack does not say when Home or a dialog is left, so each is watched for a while.
	watchedFor       = 10 * time.Minute
	challengeWatched = time.Hour // as long as a challenge can last

	refreshEvery = 2 * time.Second
	// recheckEvery catches what changes without an audit entry, such as a lockout that runs out.
	recheckEvery  = 10 * time.Second
	viewsInARound = 20
)

// views are the Home tab and the latest dialog that this process has shown to each person.
type views struct {
	mu      sync.Mutex
	watched map[viewKey]*watchedView
}

type viewKey struct {
	user    gate.UserID
	surface surface
}

type watchedView struct {
	until time.Time // guarded by views.mu

	turn     sync.Mutex // keeps an older drawing from landing on a newer one, and guards the rest
	dialog   modal      // without its blocks; zero for Home
	shows    request.Digest
	revision gate.Revision
	checked  time.Time
}

// watch watches fresh in place of the key's present view. If fresh is nil it goes on with that view, or starts an empty one.
func (w *views) watch(key viewKey, fresh *watchedView, lasts time.Duration) *watchedView {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched == nil {
		w.watched = map[viewKey]*watchedView{}
	}
	view := cmp.Or(fresh, w.watched[key], &watchedView{})
	view.until, w.watched[key] = time.Now().Add(lasts), view
	return view
}

func (w *views) watchDialog(user gate.UserID, m modal) {
	lasts, shows := watchedFor, request.DigestOf(m.blocks)
	if m.blocks = nil; m.follows == asChallenge {
		lasts = challengeWatched
	}
	w.watch(viewKey{user, inModal}, &watchedView{dialog: m, shows: shows, checked: time.Now()}, lasts)
}

func (w *views) forget(view *watchedView) {
	w.mu.Lock()
	defer w.mu.Unlock()
	view.until = time.Time{}
}

func (w *views) all() map[viewKey]*watchedView {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.watched, func(_ viewKey, view *watchedView) bool { return time.Now().After(view.until) })
	return maps.Clone(w.watched)
}

// refreshViews keeps the watched dialogs and tabs up to date, with what is left of Slack's quota.
func (b *Bot) refreshViews(ctx context.Context) {
	ctx = priority.With(ctx, priority.Refresh)
	for ; ctx.Err() == nil; retry.Sleep(ctx, refreshEvery) {
		if err := b.recovering(func() error { return b.refreshRound(ctx) }); err != nil {
			b.log.Debug("cannot refresh a view for now", "error", withoutURL(err))
		}
	}
}

func (b *Bot) refreshRound(ctx context.Context) (failures error) {
	watched := b.slack.views.all()
	if len(watched) == 0 {
		return nil
	}
	revision, err := b.gate.Revision(ctx)
	if err != nil {
		return err
	}
	left := viewsInARound
	for key, view := range watched { // in no order, so that all get their turn
		stale, err := b.refresh(ctx, key, view, revision)
		if failures = errors.Join(failures, err); stale {
			left--
		}
		if left == 0 {
			break
		}
	}
	return failures
}

func (b *Bot) refresh(ctx context.Context, key viewKey, view *watchedView, revision gate.Revision) (stale bool, err error) {
	view.turn.Lock()
	defer view.turn.Unlock()
	if view.revision == revision && time.Since(view.checked) < recheckEvery {
		return false, nil
	}
	if key.surface == inHome {
		err = b.refreshTab(ctx, key.user, view)
	} else {
		err = b.refreshDialog(ctx, key.user, view)
	}
	if kind := gate.KindOf(err); kind == gate.Forbidden || kind == gate.NotFound { // they are shown nothing more
		b.slack.views.forget(view)
		return true, nil
	}
	if err == nil {
		view.revision, view.checked = revision, time.Now()
	}
	return true, err
}
