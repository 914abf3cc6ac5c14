package web

import (
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"regexp"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

var (
	wholeNumber = regexp.MustCompile(`^-?[0-9]+$`)
	// floatNumber is bounded, since an exponent costs memory when it is written out.
	floatNumber = regexp.MustCompile(`^-?[0-9.]{1,40}(?:[eE][+-]?[0-9]{1,2})?$`)
)

// decodeParams turns JSON values into the text that the gate reads. It leaves
// an operation or a name that does not exist for the gate to refuse.
func (c *call) decodeParams(operation config.OperationName, raw json.RawMessage) (map[string]string, error) {
	members, err := plain.JSONObject(raw)
	if err != nil {
		return nil, invalid("params", "The params must be an object that repeats no name.")
	}
	op, ok := c.gate.Policy().Find(operation)
	if !ok {
		return nil, nil
	}
	params := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		p, known := op.Param(name)
		if params[name], err = decodeParam(p, members[name]); known && err != nil {
			return nil, invalid(name, name+" "+err.Error()+".")
		}
	}
	return params, nil
}

func decodeParam(p config.Param, raw json.RawMessage) (string, error) {
	decode := func(raw json.RawMessage) (string, bool) { return decodeValue(p.Kind, raw) }
	if value, ok := decode(raw); ok {
		return value, nil
	}
	switch items, ok := decodeArray(raw, decode); {
	case p.List == 0 && ok:
		return "", errors.New("takes one value, not an array")
	case p.List == 0:
		return "", errors.New(`must be a string or a whole number, as in "4.2" or 42`)
	case !ok:
		return "", errors.New(`must be a short array of strings or whole numbers, as in ["a", "b"]`)
	case len(items) == 0: // released clients send this for a value that is left out
		return "", nil
	default:
		array, err := json.Marshal(items)
		return string(array), err
	}
}

// decodeValue takes a number with a point only where a number is wanted: as
// text, 1.10 and 1.1 differ, and the caller's encoder may have changed one to the other.
func decodeValue(kind config.ParamKind, raw json.RawMessage) (string, bool) {
	switch text := string(raw); {
	case wholeNumber.MatchString(text), kind == config.ChoiceParam && (text == "true" || text == "false"):
		return text, true
	case (kind == config.IntegerParam || kind == config.DecimalParam) && floatNumber.MatchString(text):
		// From 2^53 on, a float has lost its last digits, and would name another number.
		n, ok := new(big.Rat).SetString(text)
		if !ok || n.Cmp(big.NewRat(1<<53, 1)) >= 0 {
			return "", false
		}
		places, _ := n.FloatPrec()
		return n.FloatString(places), true
	}
	return decodeString(raw)
}
