package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// A drafter draws the messages about one request.
type drafter struct {
	*Bot
	cardAt span // found when the first call needs it
}

func (d *drafter) draw(ctx context.Context, s gate.Subject) (_ message, err error) {
	var to links
	if s.Where.Kind == outbox.Call {
		if d.cardAt == nil {
			d.cardAt, err = d.cardLink(ctx, s.View)
		}
		to = links{d.cardAt, d.gate.ApprovalLink(s.Request, s.Where.To)}
		// A call must not say that an approval is not wanted while the reader's groups are in doubt.
		if s.State.Open() && s.Status.Part != request.Wanted && s.Status.Part != request.HasApproved {
			err = cmp.Or(err, s.Doubt)
		}
	}
	if err != nil {
		return nil, err
	}
	return d.compose(s.Where.Message, s.View, to)
}

// compose words a message. The view is empty for one that is about no request.
func (b *Bot) compose(m outbox.Message, v gate.View, to links) (message, error) {
	switch m.Kind {
	case outbox.Card:
		return b.card(v), nil
	case outbox.Call:
		return b.call(v, m.Reminder, to), nil
	case outbox.Glass:
		return b.news(glassLead(v), v, progress(v)...), nil
	case outbox.Revert:
		if v.Grant == nil { // a late result showed that nothing was granted
			return b.news("", v, progress(v)...), nil
		}
		lead := map[request.Access]string{request.AccessEnded: "The grant has ended: ", request.MaybeInForce: "The grant may still be in force: "}
		return b.news(lead[v.Status.Access], v, line(grantState(v)...)), nil
	case outbox.Outcome:
		return b.outcome(v), nil
	case outbox.Event:
		return announcement(m.Entry, m.To != "" && m.To == m.Entry.Person), nil
	case outbox.Checkpoint:
		return message{rich(
			line(bold("Audit checkpoint"), text(". Saved to a file, it lets "), code("countersign audit verify --checkpoint FILE"),
				text(" show that nothing before now was changed or cut off.")),
			verbatim(m.Checkpoint),
		)}, nil
	case outbox.Report:
		return message{problemBlock(*m.Problem)}, nil
	case outbox.Probe:
		return message{rich(line(text("Countersign can post here again. Notices since "),
			date(m.Problem.Since), text(" may be missing; the audit log has them all.")))}, nil
	case outbox.Approvers, outbox.Reviewers, outbox.Redraw: // these stand for other messages
	}
	return nil, fmt.Errorf("this version has no words for the kind %q", m.Kind) // it stays queued, for a server that has
}

// news tells somebody who may not be watching a request's card what they must know of it.
func (b *Bot) news(lead string, v gate.View, news ...paragraph) message {
	row := buttons(v)
	if len(row) > 0 {
		row = append(row, detailsButton(v))
	}
	return withButtons(message{rich(slices.Concat([]paragraph{line(bold(lead + v.Title))}, b.gist(v), news)...)}, row...)
}

func glassLead(v gate.View) string {
	switch {
	case v.Status.ReviewDue == request.ReviewOverdue:
		return "🔨 A review of break glass is overdue: "
	case v.Glass != nil && v.Glass.Review != nil && v.Glass.Review.Flagged:
		return "🔨 A use of break glass was flagged: "
	}
	return "🔨 Glass was broken: "
}

func (b *Bot) outcome(v gate.View) message {
	asked := slices.Concat([]paragraph{line(headline(v)...)}, b.valueList(v, withoutFingerprint))
	if v.Target != nil || len(encode(asked)) > maxMessage/4 {
		asked = b.gist(v)
	}
	shown, whole := excerpt(v)
	blocks := message{rich(slices.Concat([]paragraph{line(bold(v.Title))}, asked, progress(v), shown)...)}
	if !whole {
		blocks = withOutputButton(blocks, v)
	}
	return withButtons(blocks, buttons(v)...)
}

func problemBlock(p outbox.Problem) slack.Block {
	if p.Channel != "" {
		return rich(line(bold("🚨 Countersign could not post to "), channelMention(p.Channel), text(" "), date(p.Since), text(". Slack said "), code(p.Code),
			text(". Until it can, its cards wait, and its alarms and notices are lost. Unarchive it or invite the bot; "), code("countersign doctor"), text(" checks it.")))
	}
	return rich(line(bold("⚠️ Slack refused a message"), text(" "), date(p.Since), text(" with "), code(p.Code),
		text(", so it was given up. The server's log names it, and any more like it.")))
}
