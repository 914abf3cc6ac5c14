package gate_test

import (
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
)

func TestAnIdempotencyKeyServesOnlyTheTextThatItAskedFor(t *testing.T) {
	w := newWorld(t, public, editOperation("solo", func(op *config.Operation) {
		op.Params = append(op.Params, config.Param{Name: "sql", Kind: config.TextParam, Max: 99})
	}))
	p, d := w.pipeline("ci"), draft("solo", "1")
	d.Params["sql"] = "delete from a;\n"
	w.ok(askErr(p, d, nil, "build-7"))
	d.Params["sql"] = "delete from a;\r\n"
	w.ok(askErr(p, d, nil, "build-7"))
	d.Params["sql"] = "delete from b;\n"
	w.refused(askErr(p, d, nil, "build-7"), gate.Conflict)
}
