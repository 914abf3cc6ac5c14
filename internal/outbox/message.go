package outbox

import (
	"crypto/rand"
	"fmt"
	"sync/atomic"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Message says what to tell whom; the bot finds the words. Its JSON is its stored form.
type Message struct {
	Kind       Kind          `json:"kind"`
	To         config.UserID `json:"to,omitempty"` // empty for a channel
	Request    request.ID    `json:"request,omitempty"`
	Reminder   bool          `json:"reminder,omitempty"`
	Entry      *audit.Entry  `json:"entry,omitempty"`
	Checkpoint string        `json:"checkpoint,omitempty"`
	Problem    *Problem      `json:"problem,omitempty"`

	Priority priority.Level `json:"-"` // set as it is queued
}

// A Kind says what a message is about.
type Kind string

// The kinds.
const (
	Card       Kind = "card"      // a request's card must show its present state
	Approvers  Kind = "approvers" // stands for a Call to each of them
	Call       Kind = "review"    // asks one approver for their approval
	Redraw     Kind = "redraw"    // that call must show its present Stage
	Reviewers  Kind = "reviewers" // stands for a Glass to each of them
	Glass      Kind = "glass"     // glass was broken, its review is overdue, or it was flagged
	Outcome    Kind = "outcome"
	Revert     Kind = "revert"
	Event      Kind = "event"
	Checkpoint Kind = "checkpoint"
	Report     Kind = "report" // tells an admin of a Problem
	Probe      Kind = "probe"  // is tried until a Problem's channel takes it
)

// An ID names a queued message.
type ID string

var count atomic.Uint32

// NewID always gives the drawings of one message the same id, so that they merge and
// only one replica draws at a time. Other ids keep one transaction's messages in order.
func (m Message) NewID() ID {
	if m.Kind == Card {
		return ID("card-" + m.Request)
	}
	if m.Kind == Redraw {
		return ID(fmt.Sprintf("redraw-%s-%s", m.Request, m.To))
	}
	return ID(fmt.Sprintf("n-%08x-%.10s", count.Add(1), rand.Text()))
}
