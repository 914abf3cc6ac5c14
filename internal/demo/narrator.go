package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// A Narrator writes the tour.
type Narrator struct {
	Out    io.Writer
	Colour bool
	Pause  time.Duration // before each scene, for the reader's sake
}

// A style is a terminal's SGR parameter.
type style string

const (
	bold  style = "1"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

func (n Narrator) paint(s style, text string) string {
	if !n.Colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (n Narrator) say(line string) { fmt.Fprintln(n.Out, line) }

func (n Narrator) title(text string) { n.say("\n" + n.paint(bold, text)) }

func (n Narrator) scene(ctx context.Context, number int, title string) {
	select {
	case <-time.After(n.Pause):
	case <-ctx.Done():
	}
	n.title(fmt.Sprintf("%d. %s", number, title))
}

func (n Narrator) turn(who, deed string) { n.say(fmt.Sprintf("   %-6s %s", who, deed)) }

// bot quotes the bot without its leading emoji, which terminals space unevenly.
func (n Narrator) bot(words string) {
	n.turn("Bot", n.paint(cyan, strings.TrimLeftFunc(words, func(r rune) bool { return !unicode.IsLetter(r) })))
}

func (n Narrator) right(text string) { n.say("   " + n.paint(green, "✓ "+text)) }

func (n Narrator) wrong(text string) { n.say("   " + n.paint(red, "✗ "+text)) }
