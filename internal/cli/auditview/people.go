package auditview

import (
	"regexp"

	"github.com/countersign-bot/countersign/internal/audit"
)

// people has the last name under which each person acted. The log has none for somebody who never did.
type people map[audit.Actor]string

var userID = regexp.MustCompile(`\b[UW][A-Z0-9]{2,20}\b`)

// label leads with the id and quotes the name, since people choose their own.
func (p people) label(id string) string {
	if name := p[audit.Actor(id)]; name != "" {
		return word(id) + " (" + quote(name) + ")"
	}
	return id
}

// annotate names everybody whose id is in a text.
func (p people) annotate(text string) string { return userID.ReplaceAllStringFunc(text, p.label) }
