package demo

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/demo/sample"
)

// TestMain stands in for 'countersign demo sample', and adds a command that lies.
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "demo" {
		m.Run()
		return
	}
	if os.Args[3] == "pretend" {
		fmt.Println("deleted account", os.Args[4])
		return
	}
	args := os.Args[4:]
	if args[0] == "--stdin" {
		args[0] = string(must(io.ReadAll(os.Stdin)))
	}
	said, err := sample.Run(".", os.Args[3], args...)
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(said)
}

func TestTourStopsAtAWrongOutcome(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ setting, broken, want string }{
		"the command only claims to delete": {"$SAMPLE, delete,", "$SAMPLE, pretend,", "account 4521 is still in sample-data.db"},
		"the SQL is only previewed":         {"$SAMPLE, run-sql,", "$SAMPLE, preview-sql,", `should have said "changed 2 rows"`},
		"nobody is locked out":              {"{lockout: 2m}", "{max_attempts: 20}", `should have said "locked out"`},
	} {
		t.Run(name, func(t *testing.T) {
			temp := t.TempDir()
			t.Setenv("TMPDIR", temp)
			var out strings.Builder
			opt := Options{Program: program, Log: slog.New(slog.DiscardHandler), template: strings.ReplaceAll(configTemplate, c.setting, c.broken)}
			err := Tour(t.Context(), opt, Narrator{Out: &out})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("the error is %v, want %q", err, c.want)
			}
			if !strings.Contains(out.String(), "✗") || strings.Contains(out.String(), "Every outcome") {
				t.Errorf("the narration hides the failure:\n%s", &out)
			}
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}
