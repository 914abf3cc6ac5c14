package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// No message here repeats what was sent, which could be a secret.

var wellFormedKey = regexp.MustCompile(`^[!-~]([ -~]{0,253}[!-~])?$`)

func invalid(field, message string) *gate.Refusal {
	return &gate.Refusal{Kind: gate.Invalid, Message: message, Fields: map[string]string{field: message}}
}

func (c *call) idempotencyKey() (string, error) {
	switch keys := c.Header.Values(api.KeyHeader); {
	case len(keys) == 0:
		return "", nil
	case len(keys) == 1 && wellFormedKey.MatchString(keys[0]):
		return keys[0], nil
	}
	return "", refuse(gate.Invalid, "An idempotency key is one value of 1 to 255 printable ASCII characters.")
}

// readObject reads a body that may have only the named members.
func readObject(w http.ResponseWriter, r *http.Request, names ...string) (map[string]json.RawMessage, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(ioTimeout))
	data, err := io.ReadAll(r.Body)
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	} else if err != nil {
		return nil, refuse(gate.Invalid, "The body did not arrive whole.")
	}
	members, err := plain.JSONObject(data)
	switch syntax, malformed := errors.AsType[*json.SyntaxError](err); {
	case malformed:
		return nil, refuse(gate.Invalid, fmt.Sprintf("The body is not valid JSON, at byte %d.", syntax.Offset))
	case errors.Is(err, plain.ErrNotUTF8):
		return nil, refuse(gate.Invalid, "The body is not UTF-8.")
	case err != nil:
		return nil, refuse(gate.Invalid, "The body must be a JSON object that repeats no name.")
	}
	for name := range members {
		if !slices.Contains(names, name) {
			return nil, refuse(gate.Invalid, "The body takes only these members: "+strings.Join(names, ", ")+".")
		}
	}
	return members, nil
}

func decodeString(raw json.RawMessage) (string, bool) { return plain.JSONValue[string](raw) }

func decodeArray(raw json.RawMessage, decodeItem func(json.RawMessage) (string, bool)) ([]string, bool) {
	// No more than this fits in a challenge, and each item costs far more memory than its text.
	const maxSize = 64 << 10
	if len(raw) > maxSize {
		return nil, false
	}
	raws, ok := plain.JSONValue[[]json.RawMessage](raw)
	items := make([]string, len(raws))
	for i := 0; ok && i < len(raws); i++ {
		items[i], ok = decodeItem(raws[i])
	}
	return items, ok
}

func (c *call) readDraft() (draft api.Draft, err error) {
	body, err := readObject(c.w, c.Request, "operation", "params", "reason", "command", "for")
	if err != nil {
		return draft, err
	}
	var ok bool
	if draft.Operation, ok = plain.JSONValue[config.OperationName](body["operation"]); !ok {
		return draft, invalid("operation", "The operation is required, as a string.")
	}
	if draft.Reason, ok = decodeString(body["reason"]); !ok {
		return draft, invalid(policy.ReasonField, "The reason is required, as a string.")
	}
	if raw := body["command"]; raw != nil {
		if draft.Command, ok = decodeArray(raw, decodeString); !ok {
			return draft, invalid("command", "The command must be a short array of strings: the program, then each argument.")
		}
	}
	if raw := body[gate.ForField]; raw != nil {
		if draft.For, ok = plain.JSONValue[gate.UserID](raw); !ok || draft.For == "" {
			return draft, invalid(gate.ForField, "The person whom it is for must be a Slack user id, as a string.")
		}
	}
	if raw := body["params"]; raw != nil {
		draft.Params, err = c.decodeParams(draft.Operation, raw)
	}
	return draft, err
}

func (c *call) readResult() (result api.Result, err error) {
	body, err := readObject(c.w, c.Request, "exit_status")
	if err != nil {
		return result, err
	}
	if json.Unmarshal(body["exit_status"], &result.Exit) != nil {
		return result, invalid("exit_status", "The exit_status is required: a whole number, or null if the command was killed.")
	}
	return result, nil
}
