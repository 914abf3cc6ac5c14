package bot

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// How many bytes of JSON a request's long texts may take together. A view may have 250 kB.
const (
	roomInMessage = 1200
	roomInDialog  = 180_000
)

func isText(value policy.Value) bool { return value.Kind == config.TextParam }

func sizeOf(long string) string {
	return phrase.Count(strings.Count(strings.TrimSuffix(long, "\n"), "\n")+1, "line", "lines") + ", " + quantity.Bytes(len(long))
}

// fitting returns as much of a text's beginning as takes room bytes in a view, in whole lines if it can.
func fitting(long string, room int) (shown string, whole bool) {
	shown = long
	for size := min(room, len(long)); len(encode(plain.VisibleLines(shown))) > room && size > 0; size = size * 9 / 10 {
		shown = firstBytes([]byte(long), size)
		if end := strings.LastIndexByte(shown, '\n'); end > size/2 {
			shown = shown[:end+1]
		}
	}
	return shown, len(shown) == len(long)
}

// share divides the room between a request's long texts. A request that has none can still
// have a value to show as one, if its parameter has become a text since it was asked for.
func share(r *request.Request, room int) int { return room / max(1, len(r.TextDigests())) }

// texts shows a request's long texts, as far as they fit.
func (b *Bot) texts(v gate.View, room int) (parts []paragraph) {
	values := slices.DeleteFunc(b.policy.Values(v.Request), func(value policy.Value) bool { return !isText(value) })
	for _, value := range values {
		parts = append(parts, longText(value.Label, value.Text, share(v.Request, room))...)
	}
	return parts
}

func longText(name, long string, room int) []paragraph {
	shown, whole := fitting(long, room)
	parts := []paragraph{line(bold(name), text(" ("+sizeOf(long)+")")), verbatim(strings.TrimSuffix(shown, "\n"))}
	if !whole {
		parts = append(parts, line(text("… and "+quantity.Bytes(len(long)-len(shown))+" more. A responder shows all of it.")))
	}
	return parts
}

func preview(r *request.Request, room int) []paragraph {
	const name = "Will affect"
	switch p := r.Preview; {
	case p == nil || r.AwaitsPreview():
		return nil
	case p.Show == config.ShowPrivate:
		return []paragraph{line(bold(name+" "), text("is private: only an approver's responder shows it, while the request waits for them."))}
	case p.Show == config.ShowWhole:
		return longText(name, p.Whole.Text, share(r, room))
	case p.Omitted > 0:
		return []paragraph{line(bold(name)), verbatim(p.Text), line(bold("⚠️ The preview is cut"), text(": "+quantity.Bytes(p.Omitted)+" of it are shown to nobody."))}
	}
	return []paragraph{line(bold(name)), verbatim(r.Preview.Text)}
}
