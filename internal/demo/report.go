package demo

import (
	"io"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/cli/auditview"
	"github.com/countersign-bot/countersign/internal/gate"
)

// serveReport shows what 'countersign audit report' prints for the time since the visitor came.
func (d *Demo) serveReport(w http.ResponseWriter, r *http.Request) {
	harden(w.Header())
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // the page brings the rest of its own
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := d.db.View(r.Context(), func(log gate.Reader) error { return d.writeReport(w, log) }); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (d *Demo) writeReport(w io.Writer, log audit.Reader) error {
	signer, err := audit.NewSigner(d.masterKey)
	if err != nil {
		return err
	}
	report, err := auditview.NewReport(auditview.Query{Since: d.ready.Format(time.RFC3339Nano)}, nil, nil, "html", time.Now())
	if err == nil {
		_, err = report.Write(w, log, audit.Options{Key: signer.PublicKey()})
	}
	return err
}
