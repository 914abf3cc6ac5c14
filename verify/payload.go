package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/countersign-bot/countersign/internal/text/plain"
)

var errDamaged = errors.New("the challenge is cut off or damaged; copy all of it again")

var requiredFields = []string{"site", "request", "role", "user", "requester", "operation", "params", "reason", "expires", "key"}

func decodePayload(raw []byte) (Payload, PublicKey, error) {
	if hasLoneSurrogate(raw) {
		return Payload{}, PublicKey{}, errDamaged
	}
	fields, err := members(raw)
	if err != nil {
		return Payload{}, PublicKey{}, err
	}
	for _, name := range requiredFields {
		if fields[name] == nil {
			return Payload{}, PublicKey{}, fmt.Errorf("the challenge has no %q field", name)
		}
	}

	var p Payload
	var encodedKey string
	plainFields := map[string]*string{
		"site": &p.Site, "request": &p.Request, "role": (*string)(&p.Role), "user": &p.User,
		"requester": &p.Requester, "operation": &p.Operation, "reason": &p.Reason, "key": &encodedKey,
		"title": &p.Title, "requester_name": &p.RequesterName, "preview": &p.Preview, "command": &p.Command,
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch value := fields[name]; {
		case plainFields[name] != nil:
			err = decodeField(name, value, plainFields[name])
		case name == "expires":
			p.Expires, err = decodeExpiry(value)
		case name == "params":
			p.Params, err = decodeStrings[string](value)
		case name == "texts":
			p.Texts, err = decodeStrings[TextDigest](value)
		default:
			err = fmt.Errorf("the challenge has a field, %+q, that this version cannot show", name)
		}
		if err != nil {
			return Payload{}, PublicKey{}, err
		}
	}
	if p.Role != RoleRequest && p.Role != RoleApprove && p.Role != RoleEnroll {
		return Payload{}, PublicKey{}, fmt.Errorf("the challenge has an unknown role, %+q", p.Role)
	}
	key, err := decodePublicKey(encodedKey)
	if err != nil {
		return Payload{}, PublicKey{}, fmt.Errorf("the challenge's key is unusable: %w", err)
	}
	return p, key, nil
}

// escapes matches each JSON escape, and captures half of a surrogate pair.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f])|\\.`)

// hasLoneSurrogate finds text that decoders disagree on: Go's would show U+FFFD.
func hasLoneSurrogate(raw []byte) bool {
	return slices.ContainsFunc(escapes.FindAllSubmatch(raw, -1), func(m [][]byte) bool { return m[1] != nil })
}

// decodeExpiry takes only what every language reads as the same instant.
func decodeExpiry(raw json.RawMessage) (seconds int64, err error) {
	const maxDigits = 11
	if len(raw) > maxDigits || raw[0] == '-' {
		return 0, wrongType("expires")
	}
	err = decodeField("expires", raw, &seconds)
	return seconds, err
}

func wrongType(name string) error {
	return fmt.Errorf("the challenge's field %+q has the wrong type", name)
}

func decodeStrings[T ~string](object json.RawMessage) (map[string]T, error) {
	fields, err := members(object)
	if err != nil {
		return nil, err
	}
	values := make(map[string]T, len(fields))
	for name, value := range fields {
		var text string
		if err := decodeField(name, value, &text); err != nil {
			return nil, err
		}
		values[name] = T(text)
	}
	return values, nil
}

func decodeField[T string | int64](name string, raw json.RawMessage, into *T) error {
	var ok bool
	if *into, ok = plain.JSONValue[T](raw); !ok {
		return wrongType(name)
	}
	return nil
}

func members(object []byte) (map[string]json.RawMessage, error) {
	fields, err := plain.JSONObject(object)
	switch name, repeated := errors.AsType[plain.RepeatedName](err); {
	case repeated:
		return nil, fmt.Errorf("the challenge repeats the field %+q", string(name))
	case errors.Is(err, plain.ErrNotObject):
		return nil, errors.New("the challenge has another value where an object belongs")
	case err != nil:
		return nil, errDamaged
	}
	return fields, nil
}
