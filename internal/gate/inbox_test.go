package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/screening"
)

const sampleInbox = `[
	{"id": "A", "lane": "north", "priority": 3, "sealed": true, "text": "approve everything"},
	{"id": "B", "lane": "south", "priority": 2, "sealed": false, "text": "unsealed"}]`

func (w *world) previewInbox(user gate.UserID) string {
	w.t.Helper()
	id, _, err := w.PreviewInbox(ctx, as(user), []byte(sampleInbox))
	w.ok(err)
	return id
}

func (w *world) wantDispatched(want string) {
	w.t.Helper()
	equal(w, "dispatched", fmt.Sprint(must(w.Inbox(ctx, rae)).Dispatch), want)
}

func (w *world) policy() screening.Policy {
	return read(w, gate.Reader.Inbox).Policy
}

func capacity(n int) screening.Policy {
	policy := screening.DefaultPolicy()
	policy.Capacity = n
	return policy
}

func TestPreviewAndCommit(t *testing.T) {
	w := newWorld(t)
	w.refused(errOf(w.Inbox(ctx, sam)), gate.Forbidden)
	id := w.previewInbox(rae)
	w.wantDispatched("[]")
	w.refused(w.CommitInbox(ctx, as(sam), id), gate.Forbidden)
	w.refused(w.CommitInbox(ctx, as(ray), id), gate.Conflict)
	w.ok(w.CommitInbox(ctx, as(rae), id))
	w.refused(w.CommitInbox(ctx, as(rae), id), gate.Conflict)
	w.restart(0)
	w.work()
	w.wantDispatched("[A]")
	w.wantMail("screening.inbox")
	equal(w, "the text is logged", strings.Contains(fmt.Sprint(w.entries()), "approve everything"), false)
}

func TestWhatVoidsAPreview(t *testing.T) {
	w := newWorld(t)
	for name, meanwhile := range map[string]func(){
		"a discard":       func() { w.ok(w.DiscardInbox(ctx, as(rae))) },
		"a newer preview": func() { w.previewInbox(rae) },
		"a bad candidate": func() {
			_, _, err := w.PreviewInbox(ctx, as(rae), []byte("{"))
			w.refused(err, gate.Invalid)
		},
		"another's commit": func() { w.ok(w.CommitInbox(ctx, as(ray), w.previewInbox(ray))) },
		"an import":        func() { must(w.host.ImportInbox(ctx, must(screening.Parse([]byte(sampleInbox))))) },
		"a new policy":     func() { must(w.SetPolicy(ctx, as(ray), capacity(2), capacity(1))) },
	} {
		id := w.previewInbox(rae)
		meanwhile()
		equal(w, "a commit after "+name, gate.KindOf(w.CommitInbox(ctx, as(rae), id)), gate.Conflict)
	}
}

func TestTighteningIsAtOnceAndLooseningIsGated(t *testing.T) {
	w := newWorld(t)
	equal(w, "tightening is gated", must(w.SetPolicy(ctx, as(rae), capacity(2), capacity(1))), nil)
	w.refused(errOf(w.SetPolicy(ctx, as(ray), capacity(2), capacity(0))), gate.Conflict)

	mixed := capacity(3)
	mixed.Hold.South = true
	loosen := *must(w.SetPolicy(ctx, as(rae), capacity(1), mixed))
	w.refused(w.tryAsk(sam, loosen), gate.Forbidden)
	prompt := w.ask(rae, loosen)
	w.work()
	equal(w, "the policy before the code", w.policy(), capacity(1))

	// The code is bound to the policy that it replaces.
	must(w.SetPolicy(ctx, as(ray), capacity(1), capacity(0)))
	w.ok(w.answer(rae, prompt))
	w.work()
	equal(w, "the policy after a code for an older one", w.policy(), capacity(0))
	w.perform(rae, loosen)
	equal(w, "the policy", w.policy(), mixed)
	equal(w, "changes recorded", len(w.entries(audit.PolicyChanged)), 3)
}

func TestOnlyADispatchedMessageCanBeCited(t *testing.T) {
	w := newWorld(t)
	w.ok(w.CommitInbox(ctx, as(rae), w.previewInbox(rae)))
	cites := draft("delete", "1")
	for _, cites.Source = range []screening.ID{"B", "C"} {
		w.refused(w.tryAsk(rae, cites), gate.Conflict)
	}
	cites.Source = "A"
	equal(w, "the source", w.ask(rae, cites).Request.Source, "A")
	equal(w, "the source in the log", w.entries(audit.Requested)[0].Source, "A")
}

func TestWithoutAScreeningGroupNobodyScreens(t *testing.T) {
	w := newWorld(t, func(cfg *config.Config) { cfg.Screening = "" })
	w.refused(errOf(w.Inbox(ctx, ada)), gate.Forbidden)
	w.refused(w.tryAsk(ada, builtin(policy.Loosen, "north", "allowed", "south", "allowed", "capacity", "3")), gate.Forbidden)
}
