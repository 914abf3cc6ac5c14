package outbox

import (
	"crypto/rand"
	"fmt"
	"slices"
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
	// Turn orders the messages of one priority before their age does. A request's
	// hundredth call has a late turn, so it does not hold up another's first.
	Turn int `json:"-"`
}

// A Kind says what a message is about.
type Kind string

// The kinds.
const (
	Card       Kind = "card"      // a request's card must show its present status
	Redraw     Kind = "redraw"    // and so must all its other messages
	Approvers  Kind = "approvers" // stands for a Call to each of them
	Call       Kind = "review"    // asks one approver for their approval
	Reviewers  Kind = "reviewers" // stands for a Glass to each of them
	Glass      Kind = "glass"     // glass was broken, its review is overdue, or it was flagged
	Outcome    Kind = "outcome"   // the request has ended, or nobody can approve it
	Revert     Kind = "revert"    // its grant has ended, or is stuck
	Event      Kind = "event"
	Checkpoint Kind = "checkpoint"
	Report     Kind = "report" // tells an admin of a Problem
	Probe      Kind = "probe"  // is tried until a Problem's channel takes it
)

// An ID names a queued message.
type ID string

var count atomic.Uint32

// NewID gives a message that only asks for a fresh look at a request the same id each time,
// so that they merge and one replica at a time takes it. Other ids keep a transaction's messages in order.
func (m Message) NewID() ID {
	if slices.Contains([]Kind{Card, Redraw, Approvers, Reviewers}, m.Kind) && !m.Reminder {
		return ID(string(m.Kind) + "-" + string(m.Request))
	}
	return ID(fmt.Sprintf("n-%08x-%.10s", count.Add(1), rand.Text()))
}
