package responder

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

// TestStatusInWords covers the values that are hard to bring about on a real server.
func TestStatusInWords(t *testing.T) {
	v := visit(t, "")
	v.load("")
	const waiting = `"state":"pending","phase":"awaiting_approval","approvals_missing":2,`
	for fields, want := range map[string]string{
		waiting + `"part":"spare"`:                                           "Your approval is not needed | The request is waiting for 2 more approvals. To deny it, use Slack.",
		waiting + `"part":"approved"`:                                        "You have approved this already",
		waiting + `"part":"onlooker"`:                                        "not among those who may",
		waiting + `"part":"unchecked"`:                                       "could not check your groups",
		waiting + `"barrier":"locked_out"`:                                   "You are locked out",
		waiting + `"barrier":"suspended"`:                                    "Your account is suspended",
		waiting + `"barrier":"no_device"`:                                    "no enrolled device",
		waiting + `"challenge":"replaced"`:                                   "A later challenge has replaced this one",
		waiting + `"challenge":"expired"`:                                    "This challenge has expired",
		waiting + `"challenge":"constructor","part":"later","hold":"later"`:  "can no longer be answered",
		waiting + `"challenge":"answered","part":"wanted"`:                   "Your approval no longer counts",
		`"state":"pending","phase":"lapsing","hold":"redefined"`:             "Its operation changed",
		`"state":"denied","phase":"over","ending":{"by":"somebody_else"}`:    "Nothing is left to approve | Somebody else denied the request.",
		`"state":"failed","phase":"over","ending":{"executor_refused":true}`: "nothing ran",
		`"state":"unknown","phase":"forgotten","challenge":"answered"`:       "Approved, but the outcome is not known",
		`"state":"scheduled","phase":"starting","obstacle":"cooldown"`:       "The request is on hold. This operation ran a short while ago",
		`"state":"scheduled","phase":"on_hold","hold":"same_grant_busy"`:     "An earlier grant",
	} {
		got := browsertest.Eval[string](v.Tab, `(({heading, text}) => heading + " | " + text)(CountersignStatus.outcome({
			status: {open: false, `+fields+`}, progress: {}, challenge: {payload: {role: "approve", expires: 9e9}}}))`)
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}

	// A hostile server may neither dress up a signed request, nor name somebody who is not in the payload.
	for title, want := range map[string]string{"": `[]`, "Grant a role": `[["U1 is","One"],["Risk","low"]]`} {
		got := browsertest.Eval[json.RawMessage](v.Tab, `CountersignStatus.notes({
			status: {notes: {risk: "low", names: {U1: "One", U2: "Two"}}}, challenge: {payload: {title: `+quote(title)+`, params: new Map([["person", "U1"]])}}})`)
		if string(got) != want {
			t.Errorf("with the title %q the notes are %s, want %s", title, got, want)
		}
	}
}
