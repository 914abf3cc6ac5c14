package screening_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/countersign-bot/countersign/screening"
)

func previewed(t *testing.T) (screening.State, screening.Preview) {
	t.Helper()
	s := screening.State{Policy: screening.DefaultPolicy(), Inbox: screening.Builtin()}
	p, err := s.Preview([]byte(candidate))
	if err != nil {
		t.Fatal(err)
	}
	return s, p
}

func wantRefused(t *testing.T, s screening.State, p screening.Preview) error {
	t.Helper()
	after, err := s.Commit(p)
	if err == nil || !reflect.DeepEqual(after, s) {
		t.Errorf("Commit gave %+v, %v", after, err)
	}
	return err
}

func TestCommitReplacesTheInboxOnce(t *testing.T) {
	before, p := previewed(t)
	after, err := before.Commit(p)
	if err != nil {
		t.Fatal(err)
	}
	p.Inbox[0].Sealed = false // the state has its own copy
	wantSameInbox(t, after.Inbox, mustParse(t, candidate))
	wantSameInbox(t, before.Inbox, screening.Builtin())
	if err := wantRefused(t, after, p); !errors.Is(err, screening.ErrVoid) {
		t.Errorf("second commit: %v", err)
	}
}

func TestOnlyAChangeOfPolicyVoidsAPreview(t *testing.T) {
	s, p := previewed(t)
	for _, policy := range []screening.Policy{s.Policy, {Capacity: -1}, {Capacity: 4}} {
		same, err := s.WithPolicy(policy)
		if (err == nil) != (policy == s.Policy) || !reflect.DeepEqual(same, s) {
			t.Errorf("WithPolicy(%+v) gave %+v, %v", policy, same, err)
		}
	}
	for _, policy := range []screening.Policy{{Base: south}, s.Policy} { // a change, then its undoing
		var err error
		if s, err = s.WithPolicy(policy); err != nil || s.Policy != policy {
			t.Fatalf("WithPolicy(%+v) gave %+v, %v", policy, s.Policy, err)
		}
		if err := wantRefused(t, s, p); !errors.Is(err, screening.ErrVoid) {
			t.Errorf("after %+v: %v", policy, err)
		}
	}
}

func TestAnInvalidPreviewCannotBeCommitted(t *testing.T) {
	s, forged := previewed(t)
	forged.Inbox[0].Priority = 9
	failed, err := s.Preview([]byte("[{}]"))
	if err == nil {
		t.Fatal("previewed an invalid inbox")
	}
	data, err := json.Marshal(failed)
	if err != nil {
		t.Fatal(err)
	}
	var stored screening.Preview
	if err := json.Unmarshal(data, &stored); err != nil {
		t.Fatal(err)
	}
	for _, p := range []screening.Preview{{}, failed, stored, forged} {
		_ = wantRefused(t, s, p)
	}
}

func TestAnEmptyInboxCanBeCommitted(t *testing.T) {
	s, _ := previewed(t)
	p, err := s.Preview([]byte("[]"))
	if err != nil {
		t.Fatal(err)
	}
	if s, err = s.Commit(p); err != nil || len(s.Inbox) != 0 {
		t.Errorf("got %+v, %v", s, err)
	}
}
