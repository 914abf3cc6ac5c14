package gate_test

import (
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
)

func TestADatabaseThatWentBackShowsNoSecretAgain(t *testing.T) {
	for name, recoverIt := range map[string]func(*world){
		"a server notices": func(w *world) { w.work() },
		"an admin voids it": func(w *world) {
			w.ok(gate.VoidUnfinished(ctx, w.options(), "root"))
			w.restart(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, editOperation("solo", func(op *config.Operation) { op.Run.SecretOutput = true }))
			p := w.pipeline("ci")
			own, piped := w.submit(rae, draft("solo", "1")), w.pipelineAsks(p, "solo")
			w.ok(w.approve(sue, piped))
			w.work()
			outputs := func() [2]string {
				return [2]string{string(must(w.ShowOnce(ctx, as(rae), own)).Output.Text), string(must(p.Collect(ctx, piped)).Output.Text)}
			}
			failOver := w.lagBehind()
			equal(w, "the first showing", outputs(), [2]string{"run of 1\n", "run of 1\n"})
			failOver()
			recoverIt(w)
			equal(w, "the second showing", outputs(), [2]string{})
			equal(w, "in doubt", w.request(own).Secret.InDoubt && w.request(piped).Secret.InDoubt, true)
		})
	}
}
