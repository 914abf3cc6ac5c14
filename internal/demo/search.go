package demo

import (
	"encoding/json"
	"net/http"
)

// serveSearch types in a menu that searches, and answers with the options that the bot offers.
func serveSearch(w http.ResponseWriter, r *http.Request, p *persona) error {
	g, err := readGesture(w, r)
	if err != nil {
		return err
	}
	menu, err := p.Search(r.Context(), g.Control, g.Text)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(menu)
}
