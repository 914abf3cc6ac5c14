package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// A gesture is what the visitor did. Each action reads the fields that it needs.
type gesture struct {
	Channel slacksim.ChannelID `json:"channel"`
	TS      string             `json:"ts"`      // of a message, or else
	View    slacksim.ViewID    `json:"view"`    // of a modal or Home
	Control string             `json:"control"` // named as in a slacksim.Form
	Text    string             `json:"text"`
	Form    slacksim.Form      `json:"form"`   // what the top modal's inputs hold
	Params  map[string]string  `json:"params"` // of a rehearsed pipeline
}

func (g gesture) surface() slacksim.Surface {
	if g.View != "" {
		return slacksim.View{ID: g.View}
	}
	return slacksim.Message{Channel: g.Channel, TS: g.TS}
}

func readGesture(w http.ResponseWriter, r *http.Request) (g gesture, err error) {
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&g); err != nil {
		return g, fmt.Errorf("reading the action: %w", err)
	}
	return g, nil
}

func (d *Demo) serveAction(w http.ResponseWriter, r *http.Request, p *persona) error {
	g, err := readGesture(w, r)
	if err != nil {
		return err
	}
	return d.act(r.Context(), r.PathValue("action"), p, g)
}

func (d *Demo) act(ctx context.Context, action string, p *persona, g gesture) (err error) {
	if len(g.Form) > 0 {
		if err := p.Fill(g.Form); err != nil {
			return err
		}
	}
	switch action {
	case "say":
		err = say(ctx, p, g.Channel, strings.TrimSpace(g.Text))
	case "click":
		_, err = p.Click(ctx, g.surface(), g.Control)
	case "select":
		_, err = p.Select(ctx, g.surface(), g.Control, g.Text)
	case "submit":
		_, err = p.Submit(ctx, nil)
	case "close":
		err = p.CloseModal(ctx)
	case "close-all":
		if _, open := p.Modal(); open {
			err = p.CloseModals(ctx)
		}
	case "home":
		_, err = p.OpenHome(ctx)
	case "invoice":
		_, err = sample.Run(d.dir, "invoice", g.Text)
	case "pipeline":
		err = d.runPipeline()
	case "rehearse-pipeline":
		err = d.rehearsePipeline(ctx, config.OperationName(g.Text), g.Params)
	case "forge":
		err = d.forgeApproval(ctx)
	case "host":
		err = d.runOnHost(hostCommand(g.Text), p)
	default:
		err = fmt.Errorf("the demo has no action %q", action)
	}
	return err
}

// say sends what was typed in the message box.
func say(ctx context.Context, p *persona, channel slacksim.ChannelID, typed string) (err error) {
	words := strings.Fields(typed)
	switch {
	case len(words) == 0:
	case strings.EqualFold(words[0], "/countersign"):
		_, err = p.Command(ctx, channel, typed[len(words[0]):])
	case strings.HasPrefix(typed, "/"):
		err = errors.New("the only command here is /countersign")
	default:
		_, err = p.Post(channel, typed)
	}
	return err
}
