package bot

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// dialogWatched is as long as a challenge can last. Slack does not say when a dialog is closed.
const dialogWatched = time.Hour

// dialogs are the challenges that this process has shown, and that a device may
// answer without Slack. Each person's latest for a request is kept.
type dialogs struct {
	mu    sync.Mutex
	views map[approval]dialog
}

type approval struct {
	request request.ID
	user    gate.UserID
}

type dialog struct {
	view   string
	opened time.Time
}

func (d *dialogs) watch(of approval, view string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.views == nil {
		d.views = map[approval]dialog{}
	}
	d.views[of] = dialog{view, time.Now()}
}

func (d *dialogs) forget(of approval) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.views, of)
}

func (d *dialogs) watched() map[approval]dialog {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.views, func(_ approval, v dialog) bool { return time.Since(v.opened) > dialogWatched })
	return maps.Clone(d.views)
}

// refreshDialogs shows the result in place of each challenge that is no longer wanted.
func (b *Bot) refreshDialogs(ctx context.Context) (failures error) {
	for of, d := range b.slack.dialogs.watched() {
		r, _, err := b.gate.Subject(ctx, outbox.Message{Request: of.request})
		if err != nil {
			return err
		}
		stage := outbox.StageOf(r, of.user, b.now())
		if stage == outbox.Wanted {
			continue
		}
		result := say(rich(line(bold(stageLeads[stage])), line(headline(r)...), line(b.state(r)...)))
		_, err = b.slack.api().UpdateViewContext(ctx, notice(result.words).view(), "", "", d.view)
		if err == nil || slackerr.Is(err, "not_found") {
			b.slack.dialogs.forget(of)
		} else {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
