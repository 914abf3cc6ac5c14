package gate

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
)

// ForField is the key in [Refusal.Fields] for the person behind a pipeline's request.
const ForField = "for"

func (tx *readTx) suspended(id UserID) bool { return tx.person(id).Suspended }

func (tx *readTx) unsuspended(people []UserID) []UserID {
	return slices.DeleteFunc(slices.Clone(people), tx.suspended)
}

// checkBehind refuses a request for somebody who has gone, or whom Slack does
// not know: a mistyped id would leave the real person free to approve.
func (tx *readTx) checkBehind(id UserID, account directory.Account) error {
	switch {
	case id == "":
	case !id.Valid():
		return invalid(ForField, errBadUserID.Message)
	case account.Missing():
		return invalid(ForField, "There is no account with the id that the request is for.")
	case account.Status == directory.Deactivated || tx.suspended(id):
		return refuse(Forbidden, "The person behind this request is suspended or deactivated.")
	}
	return nil
}

// describeBehind words who and what is behind a pipeline's request for its
// challenges, as requester_name: released responders refuse any new field.
func describeBehind(t request.Terms, account directory.Account) string {
	var parts []string
	if t.For != "" {
		parts = append(parts, strings.TrimSpace("for "+string(t.For)+" "+account.Name))
	}
	if t.Job != nil {
		for _, fact := range t.Job.Facts() {
			parts = append(parts, fact[0]+" "+fact[1])
		}
		return "verified: " + strings.Join(parts, ", ")
	}
	if t.For == "" {
		return ""
	}
	return "the pipeline claims: " + parts[0]
}
