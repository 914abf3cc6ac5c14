package slacksim

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

// Search types in an external select of the top modal, named as in a [Form], and returns
// the menu that the bot answers with. A form can then choose one of its options.
func (c *Client) Search(ctx context.Context, control, typed string) (menu blockkit.Menu, err error) {
	view, err := c.front()
	if err != nil {
		return menu, err
	}
	f, err := findField(view.Blocks, control, false)
	if err != nil {
		return menu, err
	}
	least := 3
	if f.MinQueryLength != nil {
		least = *f.MinQueryLength
	}
	if f.Type != blockkit.ExternalSelect || blockkit.Length(typed) < least {
		return menu, fmt.Errorf("%w: %s is no external select, or searches only from %d characters", ErrImpossible, f.label(), least)
	}
	unlock := c.sim.lock()
	p := c.sim.interaction(c.User, "block_suggestion", object{
		"container": object{"type": "view", "view_id": view.ID}, "view": view.wire(),
		"block_id": f.block.BlockID, "action_id": f.ActionID, "value": typed,
	})
	unlock()
	_, err = c.sim.send(ctx, p, func(ack *Ack) *refusal {
		var fault error
		if menu, fault = blockkit.ParseMenu(ack.Body); fault != nil || !ack.isJSON {
			return invalid("invalid_payload", "the answer to a search must be options in application/json (%v)", fault)
		}
		if w := view.window(c); w != nil && w.Hash == view.Hash {
			w.Blocks = withOffer(w.Blocks, f.block.BlockID, menu.Choices())
		}
		return nil
	})
	return menu, err
}

// withOffer returns a copy of the blocks in which an input has been offered more options.
func withOffer(blocks []blockkit.Block, blockID string, options []blockkit.Option) []blockkit.Block {
	blocks = slices.Clone(blocks)
	for i, b := range blocks {
		if b.BlockID == blockID {
			blocks[i].Element = new(*b.Element)
			blocks[i].Element.Offered = slices.Concat(options, b.Element.Offered)
		}
	}
	return blocks
}
