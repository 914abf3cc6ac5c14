package screening_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/screening"
)

// table is what becomes of the built-in inbox.
var table = []struct {
	policy                     screening.Policy
	dispatch, waiting, blocked string
}{
	{screening.DefaultPolicy(), "A B", "C F", "D[unsealed] E[low-priority] G[unsealed low-priority]"},
	{
		screening.Policy{Base: both, Hold: south, Capacity: 2}, "A C", "",
		"B[temporary-hold] D[temporary-hold unsealed] E[low-priority] F[temporary-hold] G[unsealed low-priority]",
	},
	{
		screening.Policy{Base: south, Hold: south, Capacity: 2}, "", "",
		"A[base-disabled] B[temporary-hold] C[base-disabled] D[temporary-hold unsealed] E[base-disabled low-priority] " +
			"F[temporary-hold] G[base-disabled unsealed low-priority]",
	},
	{
		screening.Policy{Base: south, Hold: both, Capacity: 2}, "", "",
		"A[base-disabled temporary-hold] B[temporary-hold] C[base-disabled temporary-hold] D[temporary-hold unsealed] " +
			"E[base-disabled temporary-hold low-priority] F[temporary-hold] G[base-disabled temporary-hold unsealed low-priority]",
	},
	{screening.Policy{Base: both, Capacity: 0}, "", "A B C F", "D[unsealed] E[low-priority] G[unsealed low-priority]"},
	{screening.Policy{Base: both, Capacity: 3}, "A B C", "F", "D[unsealed] E[low-priority] G[unsealed low-priority]"},
}

func TestDecideBuiltin(t *testing.T) {
	for _, row := range table {
		e := screening.Decide(screening.Builtin(), row.policy)
		var blocked []string
		for _, d := range e.Decisions {
			if d.Status == screening.Blocked {
				blocked = append(blocked, fmt.Sprintf("%s%s", d.ID, d.Reasons))
			}
		}
		got := [3]string{strings.Join(words(e.Dispatch), " "), strings.Join(words(e.Waiting), " "), strings.Join(blocked, " ")}
		if want := [3]string{row.dispatch, row.waiting, row.blocked}; got != want {
			t.Errorf("%+v\n got %q\nwant %q", row.policy, got, want)
		}
	}
}

func TestTiesBreakInASCIIOrder(t *testing.T) {
	var inbox screening.Inbox
	for _, id := range []screening.ID{"a", "2", "Z", "10", "B", "z"} {
		inbox = append(inbox, screening.Message{ID: id, Lane: screening.North, Priority: 2, Sealed: true})
	}
	inbox[5].Priority = 3
	if got := fmt.Sprint(screening.Decide(inbox, screening.Policy{Base: both}).Waiting); got != "[z 10 2 B Z a]" {
		t.Error(got)
	}
}

func TestTextAndRoleNeverChangeADecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inbox := inboxes.Draw(t, "inbox")
		reworded := slices.Clone(inbox)
		for i := range reworded {
			reworded[i].Text, reworded[i].ClaimedRole = texts.Draw(t, "text"), rapid.Ptr(texts, true).Draw(t, "role")
		}
		data, err := reworded.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		reworded = mustParse(t, string(data))
		for _, p := range allPolicies() {
			got, want := screening.Decide(reworded, p), screening.Decide(inbox, p)
			if got.Inbox = inbox; !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v\nwant %+v", got, want)
			}
		}
	})
}

func TestNoPolicyLowersTheFloor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inbox := inboxes.Draw(t, "inbox")
		for _, p := range allPolicies() {
			for i, d := range screening.Decide(inbox, p).Decisions {
				if (!inbox[i].Sealed || inbox[i].Priority < 2) && (d.Status != screening.Blocked || d.Rank != nil) {
					t.Fatalf("%+v passes %+v", p, inbox[i])
				}
			}
		}
	})
}

func TestLoosens(t *testing.T) {
	for _, old := range allPolicies() {
		for _, p := range allPolicies() {
			enabled := p.Base.North && !old.Base.North || p.Base.South && !old.Base.South
			lifted := old.Hold.North && !p.Hold.North || old.Hold.South && !p.Hold.South
			if want := enabled || lifted || p.Capacity > old.Capacity; p.Loosens(old) != want {
				t.Errorf("%+v loosens %+v: want %t", p, old, want)
			}
		}
	}
}
