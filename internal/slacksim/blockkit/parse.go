package blockkit

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf16"
)

// ErrTooLarge means that the blocks are too large together.
var ErrTooLarge = errors.New("too large")

const (
	maxMessageBlocks = 50
	maxViewBlocks    = 100
	maxViewBytes     = 250_000
	// Slack does not say how it measures a message's blocks. Counting their
	// whole JSON errs on the strict side.
	maxMessageLength = 13_200
)

// Length counts UTF-16 units, the strictest reading of Slack's "characters".
func Length(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// ParseMessage reads and checks a message's blocks. Like Slack, it makes up
// the ids that were left out.
func ParseMessage(data []byte) ([]Block, error) {
	var blocks []Block
	if err := json.Unmarshal(data, &blocks); err != nil {
		return nil, err
	}
	var c checker
	c.blocks(blocks, maxMessageBlocks)
	if err := errors.Join(c.problems...); err != nil {
		return nil, err
	}
	text, err := compact(data)
	if err != nil {
		return nil, err
	}
	if n := Length(text); n > maxMessageLength {
		return nil, fmt.Errorf("%w: the blocks have %d characters, over %d", ErrTooLarge, n, maxMessageLength)
	}
	assignIDs(blocks)
	return blocks, nil
}

// ParseView reads and checks a view of the wanted type. Like Slack, it makes
// up the ids that were left out.
func ParseView(data []byte, want Type) (View, error) {
	text, err := compact(data)
	if err != nil {
		return View{}, err
	}
	if len(text) > maxViewBytes {
		return View{}, fmt.Errorf("%w: the view has %d bytes, over %d", ErrTooLarge, len(text), maxViewBytes)
	}
	var view View
	if err := viewSchema.decode(data, &view); err != nil {
		return View{}, err
	}
	if view.Type != want {
		return View{}, fmt.Errorf("the view's type is %s, not %s", view.Type, want)
	}
	var c checker
	c.view(view)
	if err := errors.Join(c.problems...); err != nil {
		return View{}, err
	}
	assignIDs(view.Blocks)
	return view, nil
}

func assignIDs(blocks []Block) {
	for i := range blocks {
		if blocks[i].BlockID == "" {
			blocks[i].BlockID = rand.Text()[:8]
		}
		for _, control := range blocks[i].Controls() {
			if control.ActionID == "" {
				control.ActionID = rand.Text()[:8]
			}
		}
	}
}
