package policy_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// vary gives the value another that it could have.
func vary(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(v.String() + "x")
	case reflect.Bool:
		v.SetBool(!v.Bool())
	default:
		v.SetInt(v.Int() + 1)
	}
}

// leaves fills in every list and pointer below v, and visits each plain value.
func leaves(v reflect.Value, path string, visit func(string, reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		leaves(v.Elem(), path, visit)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		leaves(v.Index(0), path, visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			leaves(value, path+"."+field.Name, visit)
		}
	default:
		visit(path, v)
	}
}

func TestEverySettingButTheWordingIsInTheDigest(t *testing.T) {
	wording := []string{".Title", ".Params.Label", ".Params.Hint", ".Reason.Hint", ".Window.Name", ".Rules.During.Name", ".ConfirmByLink", ".Executor.TrustPage"}
	var op config.Operation
	digest := func() request.Digest {
		return policy.New(&config.Config{Operations: []config.Operation{op}}).Definition(op.Name)
	}
	leaves(reflect.ValueOf(&op).Elem(), "", func(path string, v reflect.Value) {
		before := digest()
		vary(v)
		if changed := digest() != before; changed == (slices.Contains(wording, path) || strings.HasPrefix(path, ".Params.Search.")) {
			t.Errorf("changing %s changes the digest: %v", path, changed)
		}
	})
}
