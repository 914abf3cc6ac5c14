package signed

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/verify"
)

// paramTexts returns the body's texts for the operation's text parameters.
func (c claim) paramTexts() verify.Texts {
	texts := verify.Texts{}
	for _, p := range c.op.Params {
		if text, ok := c.body.Texts[p.Name]; ok && p.Kind == config.TextParam {
			texts[p.Name] = text
		}
	}
	return texts
}

// checkShown makes sure that everybody was shown the body's texts and the
// same preview, and nothing with which a server could dress the request up.
func (c claim) checkShown() error {
	asked := c.paramTexts()
	for _, p := range c.op.Params {
		if p.Kind != config.TextParam {
			continue
		}
		if text, err := p.Check(asked[p.Name].Text); err != nil || text != asked[p.Name].Text {
			return fmt.Errorf("the text %s is missing, or does not fit its rule", p.Name)
		}
	}
	approved := maps.Clone(asked) // the requester answers before there is a preview
	preview, hasPreview := c.body.Texts[verify.PreviewText]
	if hasPreview && c.op.PreviewsWhole() {
		approved[verify.PreviewText] = preview
	}
	if len(approved) != len(c.body.Texts) {
		return errors.New("there is a text that the operation does not declare")
	}
	cut := c.cutPreview()
	for _, p := range c.payloads {
		approves, texts := p.Role == verify.RoleApprove, asked
		if approves {
			texts = approved
		}
		switch {
		case p.Title != "" || p.Command != "":
			return fmt.Errorf("%s was shown a title or a command, for which only the server vouches", p.User)
		case c.cfg.Name != "" && p.RequesterName != "":
			return fmt.Errorf("%s was shown a requester_name, for which only the server vouches", p.User)
		case p.RequesterName != c.payloads[0].RequesterName:
			return fmt.Errorf("%s and %s were shown different names for the requester", c.payloads[0].User, p.User)
		case p.Preview != "" && (p.Preview != cut || c.op.Preview == nil || c.op.PreviewsWhole()):
			return fmt.Errorf("%s was shown a preview that is not this operation's own", p.User)
		case approves && (p.Preview != cut || (c.op.PreviewsWhole() && p.Texts[verify.PreviewText] == "")):
			return fmt.Errorf("%s approved without being shown a preview", p.User)
		}
		if err := p.CheckTexts(texts); err != nil {
			return fmt.Errorf("what %s signed: %w", p.User, err)
		}
	}
	return nil
}

// cutPreview returns the first preview that a payload itself holds, or "".
func (c claim) cutPreview() string {
	for _, p := range c.payloads {
		if p.Preview != "" {
			return p.Preview
		}
	}
	return ""
}

// checkPreview refuses a preview that was shown, unless the operation's own prints the same.
func (c claim) checkPreview(ctx context.Context, r Request) error {
	whole, isWhole := c.body.Texts[verify.PreviewText]
	if !isWhole && c.cutPreview() == "" {
		return nil
	}
	result := runner.RunPreview(ctx, runner.Job{
		Phase: runner.PreviewPhase, Step: *c.op.Preview, Dir: c.cfg.Dir, Site: c.cfg.Site, Request: r.ID,
		Operation: &c.op.Operation, Params: r.Params, Texts: r.Texts, Reason: r.Reason, Requester: r.Requester,
	})
	own := runner.PreviewText(result.Output)
	cut, _ := runner.CutPreview(own)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case result.Status != runner.Succeeded:
		return &NotNowError{r, fmt.Errorf("the preview failed: %s", result.Summary)}
	case isWhole && whole.Text != own, !isWhole && c.cutPreview() != cut:
		return &NotNowError{r, errors.New("approvers were shown a preview that is not what this operation's own prints now")}
	}
	return nil
}
