package request

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func edges[S State | GrantState](table map[S][]S) (lines []string) {
	for from, all := range table {
		for _, to := range all {
			lines = append(lines, fmt.Sprint(from, " --> ", to))
		}
	}
	return lines
}

func TestTheManualDrawsTheTables(t *testing.T) {
	doc, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	drawn, allowed := regexp.MustCompile(`\w+ --> \w+`).FindAllString(string(doc), -1), append(edges(transitions), edges(grantTransitions)...)
	slices.Sort(drawn)
	if slices.Sort(allowed); !slices.Equal(drawn, allowed) {
		t.Errorf("the diagrams have\n%q\nbut the tables have\n%q", drawn, allowed)
	}
}

func TestAChangeOutsideTheTablesFails(t *testing.T) {
	for name, change := range map[string]func(*Request) error{
		"reopening":        func(r *Request) error { return r.Collect(noon, time.Hour) },
		"scheduling again": func(r *Request) error { return r.Schedule(noon, 0, time.Hour) },
		"ending again":     func(r *Request) error { return r.End(Succeeded, Result{}) },
		"settling early":   func(r *Request) error { return r.Grant.Move(GrantSettled, noon) },
	} {
		r := &Request{State: Denied, Grant: &Grant{State: GrantActive}}
		if err := change(r); err == nil || r.State != Denied || r.Grant.State != GrantActive {
			t.Errorf("%s gave %v, and left %s with a grant that is %s", name, err, r.State, r.Grant.State)
		}
	}
	if r := (&Request{State: Scheduled}); r.End(Running, Result{}) == nil {
		t.Error("End started a request")
	}
}

// The field is exported for its JSON, so the compiler cannot see to this.
func TestOnlyMoveAssignsAState(t *testing.T) {
	here, _ := filepath.Glob("*.go")
	gate, _ := filepath.Glob("../gate/*.go")
	if len(gate) == 0 {
		t.Fatal("the gate has moved")
	}
	for _, path := range append(here, gate...) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if assign, ok := node.(*ast.AssignStmt); ok && !strings.HasSuffix(path, "_test.go") {
				for _, target := range assign.Lhs {
					if field, ok := target.(*ast.SelectorExpr); ok && field.Sel.Name == "State" {
						t.Errorf("%s assigns a state", path)
					}
				}
			}
		}
	}
}

func TestDecodeSpellsOutWhatTheFirstReleaseImplied(t *testing.T) {
	type spelled struct {
		Origin
		RunBy
		Cause
	}
	for stored, want := range map[string]spelled{
		`{"requester":"URAE","hold":{"until":"2200-01-01T00:00:00Z"}}`:                      {Person, Server, Frozen},
		`{"requester":"token:ci","command":"make","hold":{"until":"2025-01-01T00:00:00Z"}}`: {Pipeline, Caller, Unconfirmed},
		`{"requester":"URAE","candidate":"csk1.x","hold":{"cause":"cooldown"}}`:             {NewDevice, Server, Cooldown},
	} {
		if r, err := Decode([]byte(stored)); err != nil || (spelled{r.Origin, r.RunBy, r.Hold.Cause}) != want {
			t.Errorf("%s: got %+v, %v", stored, r, err)
		}
	}
}
