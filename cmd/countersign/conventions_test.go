package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestJSONIsSafeOnATerminal(t *testing.T) {
	var out strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&out)
	if err := printJSON(cmd, []string{"é<\u009b\u202e\U000e0041\n"}); err != nil {
		t.Fatal(err)
	}
	if want := "[\n  \"é<\\u009b\\u202e\\udb40\\udc41\\n\"\n]\n"; out.String() != want {
		t.Errorf("printed %q, want %q", out.String(), want)
	}
}
