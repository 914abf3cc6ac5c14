package verify

import (
	"encoding/json"
	"strings"
)

// Long answers and invitations travel as a prefix and the base64 of a JSON
// object of strings, of at most this many bytes.
const maxEnvelope = 1024

// pack takes a struct of strings.
func pack(prefix string, fields any) string {
	raw, err := json.Marshal(fields)
	if err != nil {
		panic(err) // strings always encode
	}
	return prefix + b64.EncodeToString(raw)
}

// unpack reports whether encoded has exactly these fields. It gives no reason,
// because any part of the input may be a secret.
func unpack(encoded string, into map[string]*string) bool {
	if len(encoded) > b64.EncodedLen(maxEnvelope) {
		return false
	}
	raw, ok := decodeBytes(encoded)
	if !ok || hasLoneSurrogate(raw) {
		return false
	}
	fields, err := decodeStrings[string](raw)
	if err != nil || len(fields) != len(into) {
		return false
	}
	for name, value := range fields {
		if into[name] == nil {
			return false
		}
		*into[name] = value
	}
	return true
}

// decodeBytes refuses the line breaks that package base64 would skip.
func decodeBytes(encoded string) (raw []byte, ok bool) {
	raw, err := b64.DecodeString(encoded)
	return raw, err == nil && len(encoded) == b64.EncodedLen(len(raw))
}

// unwrapped removes the white space that terminals and mail add to long text.
func unwrapped(text string) string { return strings.Join(strings.Fields(text), "") }
