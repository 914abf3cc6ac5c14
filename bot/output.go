package bot

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// excerpt returns the part of a run's output that says most: the beginning of
// a success, and the end of anything else, where programs put their error.
func excerpt(v gate.View) (parts []paragraph, whole bool) {
	const size = 600 // bytes; each may have to be spelled out
	all := plain.Unstyled(v.Output.Text)
	switch start := firstBytes(all, size); {
	case len(all) == 0:
		return nil, true
	case len(start) == len(all) || v.State == request.Succeeded:
		return []paragraph{verbatim(start)}, len(start) == len(all)
	}
	return []paragraph{line(text("The output ends:")), verbatim(string(runner.End(all, size)))}, false
}

func withOutputButton(blocks message, v gate.View) message {
	if len(v.Output.Text) == 0 {
		return blocks
	}
	return withButtons(blocks, button("Show the output", showOutput, v.ID))
}

// outputPage is how many bytes of output a page shows. They fit a modal even if each has to be spelled out.
const outputPage = 24 << 10

func (b *Bot) outputClicked(ctx context.Context, e *event) (reply, error) {
	id, offset, _ := strings.Cut(e.value, " ")
	v, err := b.gate.Show(ctx, e.user, request.ID(id))
	if err != nil {
		return reply{}, err
	}
	all := plain.Unstyled(v.Output.Text)
	start, _ := strconv.Atoi(offset)
	if start < 0 || start >= len(all) {
		return sayText("There is no output for you to see."), nil
	}
	var blocks []slack.Block
	if end, whole := excerpt(v); start == 0 && !whole && v.State != request.Succeeded {
		blocks = append(blocks, rich(append(end, line(text("From the beginning:")))...))
	}
	page := firstBytes(all[start:], outputPage)
	blocks = append(blocks, rich(verbatim(page)))
	if end := start + len(page); end < len(all) {
		blocks = withButtons(blocks, button("Next page", showOutput, id+" "+strconv.Itoa(end)))
	} else if v.Output.Truncated {
		blocks = append(blocks, footnote("There was more, but only 64 KiB are kept."))
	}
	return show(modal{title: "Output", purpose: justANotice, blocks: blocks}), nil
}

// firstBytes returns about n bytes, ending between characters.
func firstBytes(data []byte, n int) string {
	for end := n; end < len(data) && end < n+utf8.UTFMax; end++ {
		if utf8.RuneStart(data[end]) {
			return string(data[:end])
		}
	}
	return string(data[:min(n+utf8.UTFMax, len(data))])
}

// secretState says what has become of a secret output.
func secretState(v gate.View) []span {
	s, lead := v.Secret, bold("🔒 The output is secret")
	switch {
	case !s.Shown.IsZero() && v.Origin == request.Pipeline:
		return []span{lead, text(". The pipeline fetched it "), date(s.Shown), text(", and it is deleted.")}
	case !s.Shown.IsZero():
		return []span{lead, text(". It was shown "), date(s.Shown), text(", and is deleted. If that was not you, send "), code("/countersign suspend"), text(" and tell an admin.")}
	case s.InDoubt:
		return []span{lead, text(". It is deleted. The database has lost changes, so Countersign cannot tell whether somebody saw it.")}
	case !s.Kept():
		return []span{lead, text(". Nobody saw it, and it is deleted.")}
	case v.Origin == request.Pipeline:
		return []span{lead, text(". The pipeline can fetch it once, until "), date(s.Until), text(".")}
	}
	return []span{lead, text(". You can see it once, until "), date(s.Until), text(".")}
}

func (b *Bot) showOnceClicked(ctx context.Context, e *event) (reply, error) {
	v, err := b.gate.ShowOnce(ctx, e.actor(), e.request())
	switch {
	case err != nil:
		return reply{}, err
	case v.Output.Text == nil && v.Secret.Kept():
		return sayText("It is too late to see the output. Nobody saw it."), nil
	case v.Output.Text == nil:
		return say(rich(line(secretState(v)...))), nil
	}
	shown, whole := fitting(string(plain.Unstyled(v.Output.Text)), roomInDialog)
	blocks := []slack.Block{rich(line(bold("Copy it now."), text(" Countersign has deleted it, and cannot show it again.")), verbatim(shown))}
	if !whole || v.Output.Truncated {
		blocks = append(blocks, footnote("There was more than fits here."))
	}
	r := show(modal{title: "Secret output", purpose: justANotice, blocks: blocks})
	r.instead = func(context.Context) (reply, error) {
		return sayText("Slack did not open the dialog, and the secret output is already deleted. Ask for the operation again."), nil
	}
	return r, nil
}
