package api

import (
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// A Status says where a request stands for the person whose challenge was sent.
// It holds named values and no sentences, since the page has its own words.
type Status struct {
	Request request.ID    `json:"request"`
	Now     time.Time     `json:"now"`
	State   request.State `json:"state"`
	Phase   request.Phase `json:"phase"`
	Hold    request.Cause `json:"hold,omitempty"`
	Until   time.Time     `json:"until,omitzero"`

	Obstacle     request.Cause `json:"obstacle,omitempty"`
	ObstacleEnds time.Time     `json:"obstacle_ends,omitzero"`
	Earliest     time.Time     `json:"earliest_start,omitzero"`
	Missing      int           `json:"approvals_missing"`

	Part      Part         `json:"part"`
	Barrier   Barrier      `json:"barrier,omitempty"`
	Challenge request.Fate `json:"challenge"`
	Open      bool         `json:"open"`
	Postable  bool         `json:"postable"`
	CanDeny   bool         `json:"can_deny"`

	Ending *Ending      `json:"ending,omitempty"`
	Notes  *Notes       `json:"notes,omitempty"`
	Texts  verify.Texts `json:"texts,omitempty"`
}

// A Part is the name of a [request.Part].
type Part string

// A Barrier is the name of a [request.Barrier].
type Barrier string

// An Ending says how a request came to its last state.
type Ending struct {
	At      time.Time `json:"at"`
	By      Party     `json:"by,omitempty"`
	Refused bool      `json:"executor_refused,omitempty"`
}

// A Party says who stopped or settled a request, without naming them.
type Party string

// The parties.
const (
	You          Party = "you"
	Requester    Party = "requester"
	SomebodyElse Party = "somebody_else"
)

// Notes are what Slack shows and a payload lacks. No answer covers them.
type Notes struct {
	UserName       string                 `json:"user_name,omitempty"`
	Names          map[gate.UserID]string `json:"names,omitempty"`
	Risk           config.Risk            `json:"risk,omitempty"`
	StartAt        time.Time              `json:"start_at,omitzero"`
	LastsSeconds   float64                `json:"lasts_seconds,omitempty"`
	PreviewOmitted int                    `json:"preview_omitted_bytes,omitempty"`
}

// Stopped says what a denial from the page did.
type Stopped struct {
	Request request.ID    `json:"request"`
	State   request.State `json:"state"`
	Held    bool          `json:"held"` // the person's right to deny could not be checked, so the request waits until it can
}
