package policy

import (
	"maps"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
)

// WithAddress returns the typed values together with those that the server fills in.
// Its error is an [Invalid] without fields, since no form can mend it, or [request.ErrNeedsPerson].
func WithAddress(op *config.Operation, typed map[string]string, requester directory.Account, pipeline bool) (map[string]string, error) {
	values := map[string]string{}
	maps.Copy(values, typed)
	for _, param := range op.Params {
		if param.Kind != config.AddressParam {
			continue
		}
		_, wasTyped := typed[param.Name]
		address, err := param.Check(string(requester.Address))
		needs := string(op.Name) + " needs your e-mail address, "
		switch {
		case pipeline:
			return nil, request.ErrNeedsPerson
		case wasTyped:
			return nil, &Invalid{Message: "Leave out " + param.Name + ": it is your own e-mail address, which Countersign takes from Slack."}
		case requester.Address == "":
			return nil, &Invalid{Message: needs + "and Slack gives Countersign none that it can use. Either your profile has no address in plain ASCII, " +
				"or the Slack app lacks the scope " + directory.AddressScope + ". An admin can check the scope with countersign doctor."}
		case err != nil:
			return nil, &Invalid{Message: needs + "but the one in your Slack profile " + err.Error() + "."}
		}
		values[param.Name] = address
	}
	return values, nil
}
