package gate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/policy"
)

// The compiler keeps a Gate from a transaction's methods, but a closure could
// capture one. Every slow call takes a context, so this looks for those.
func TestNoTransactionMakesASlowCall(t *testing.T) {
	names, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	files, seen := token.NewFileSet(), 0
	takesTx := func(f *ast.Field) bool {
		return slices.Contains([]string{"*readTx", "*writeTx"}, types.ExprString(f.Type))
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(files, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			closure, ok := node.(*ast.FuncLit)
			if !ok || !slices.ContainsFunc(closure.Type.Params.List, takesTx) {
				continue
			}
			seen++
			for node := range ast.Preorder(closure.Body) {
				// A move holds the lock on purpose while it copies the database.
				if call, ok := node.(*ast.CallExpr); ok && len(call.Args) > 0 && types.ExprString(call.Args[0]) == "ctx" && types.ExprString(call.Fun) != "transfer" {
					t.Errorf("%s: %s is called inside a transaction", files.Position(call.Pos()), types.ExprString(call.Fun))
				}
			}
		}
	}
	if seen == 0 {
		t.Error("no transaction was found")
	}
}

func TestEveryBuiltinOperationDoesSomething(t *testing.T) {
	for _, b := range policy.Builtins {
		if builtins[b.Name].plan == nil || builtins[b.Name].prepare == nil {
			t.Errorf("%s is missing from builtins", b.Name)
		}
	}
}
