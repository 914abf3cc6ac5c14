package audit

import (
	"slices"
	"strings"
)

// A Thread picks the entries about one request out of a log that is read in
// order: its own, its effect on another request, and those of any request to
// settle or revert it.
type Thread struct {
	request  string
	followUp []string
}

// NewThread returns the thread of the request with that id.
func NewThread(request string) *Thread { return &Thread{request: request} }

// Takes reports whether the next entry belongs to the thread.
func (t *Thread) Takes(e Entry) bool {
	if e.Request == t.request || slices.Contains(t.followUp, e.Request) {
		return e.Request != ""
	}
	switch e.Event {
	case Requested:
		if (e.Operation != "settle" && e.Operation != "revert") || e.Params["request"] != t.request {
			return false
		}
		t.followUp = append(t.followUp, e.Request)
		return true
	case Settled, RevertSettled, RevertAdvanced: // these are filed under their target
		return strings.HasSuffix(e.Detail, "by request "+t.request)
	default:
		return false
	}
}
