package bot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

func (b *Bot) refreshTab(ctx context.Context, user gate.UserID, view *watchedView) error {
	overview, err := b.gate.Overview(ctx, user)
	if err = cmp.Or(err, overview.Partial); err != nil { // the tab is left as it is, rather than redrawn with incomplete lists
		return err
	}
	if blocks := b.home(overview); request.DigestOf(blocks) != view.shows {
		return b.publish(ctx, user, view, blocks)
	}
	return nil
}

func (b *Bot) publishHome(ctx context.Context, e *event) error {
	view := b.slack.views.watch(viewKey{e.user, inHome}, nil, watchedFor)
	view.turn.Lock()
	defer view.turn.Unlock()
	view.revision = gate.Revision{} // so that the next round of refreshing draws it, if this fails

	overview, err := b.gate.Overview(ctx, e.user)
	if err != nil {
		return b.publish(ctx, e.user, view, withButtons([]slack.Block{refusalBlock(b.refusalOf(e, err))}, button("Refresh", refreshHome, "")))
	}
	return b.publish(ctx, e.user, view, b.home(overview))
}

func (b *Bot) publish(ctx context.Context, user gate.UserID, view *watchedView, blocks []slack.Block) error {
	dated := append(slices.Clip(blocks), b.asOf("It follows changes for ten minutes after you open it."))
	tab := slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: dated}}
	view.shows = ""
	_, err := b.slack.api().PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: string(user), View: tab})
	if err == nil {
		view.shows = request.DigestOf(blocks)
	}
	return err
}

// asOf dates something that may be read after it has stopped being redrawn.
func (b *Bot) asOf(sequel string) slack.Block {
	return rich(line(text("As of "), date(b.now().Truncate(time.Second)), text(". "+sequel)))
}
