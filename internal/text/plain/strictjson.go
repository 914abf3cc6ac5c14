package plain

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// The errors of [JSONObject], beside [RepeatedName] and [*json.SyntaxError].
var (
	ErrNotUTF8   = errors.New("not UTF-8")
	ErrNotObject = errors.New("not an object")
)

// A RepeatedName is the error for a name that an object has twice. Its message leaves
// the name out, since that could be a secret.
type RepeatedName string

func (RepeatedName) Error() string { return "a name is repeated" }

// JSONObject splits a JSON object into its members, and refuses one that two
// readers could understand differently. json.Unmarshal alone replaces bad UTF-8,
// folds the letter case of names and takes the last of repeated ones.
func JSONObject(data []byte) (map[string]json.RawMessage, error) {
	if !utf8.Valid(data) {
		return nil, ErrNotUTF8
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, ErrNotObject
	}
	members := map[string]json.RawMessage{}
	for dec.More() { // the syntax is known to be good
		token, _ := dec.Token()
		name, _ := token.(string)
		if members[name] != nil {
			return nil, RepeatedName(name)
		}
		var value json.RawMessage
		_ = dec.Decode(&value)
		members[name] = value
	}
	return members, nil
}

// JSONValue decodes a member, and reports whether it is there, is a T and is not null.
func JSONValue[T any](raw json.RawMessage) (value T, ok bool) {
	ok = string(raw) != "null" && json.Unmarshal(raw, &value) == nil
	return value, ok
}
