package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func newConfigDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "List the changes between two configurations, and mark those that weaken it",
		Long: "List the changes between two configurations, and mark those that make anything easier to run.\n" +
			"It exits 1 if any does. What it cannot compare, such as two patterns, counts as weakening.\n" +
			"One of the two may be - for standard input. With include, each version needs a folder of its own.",
		Example: "  git show origin/main:countersign.yaml | countersign config diff - countersign.yaml",
		Args:    exactArgs(2),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "-" && args[1] == "-" {
			return badInput(errors.New("only one of the two files can be standard input"))
		}
		// Both are read as if they lay in the working folder, so that where a copy is kept is no change.
		before, errBefore := readConfig(cmd, args[0], ".")
		after, errAfter := readConfig(cmd, args[1], ".")
		if err := errors.Join(errBefore, errAfter); err != nil {
			return badInput(err)
		}
		if (before.Executor == nil) != (after.Executor == nil) {
			return badInput(errors.New("one file is a server's and the other an executor's; compare two versions of the same"))
		}
		if err := refuseSharedFiles(before, after); err != nil {
			return badInput(err)
		}
		changes := configdiff.Compare(before, after)
		report := diffReport{configdiff.Weakens(changes), changes}
		return printAndExit(cmd, report, *asJSON, !report.Weakens)
	}
	return cmd
}

// refuseSharedFiles keeps a file from being compared with itself, which would hide every change to it.
func refuseSharedFiles(before, after *config.Config) error {
	for _, path := range before.Included {
		if slices.Contains(after.Included, path) {
			return fmt.Errorf("both versions include the very same file, %s, so a change to it would not show; "+
				"put the old version in a folder of its own, as 'git worktree add old origin/main' does", path)
		}
	}
	return nil
}

type diffReport struct {
	Weakens bool                `json:"weakens"`
	Changes []configdiff.Change `json:"changes"`
}

func (r diffReport) String() string {
	var b strings.Builder
	for _, change := range r.Changes {
		mark := "changes"
		if change.Weakens {
			mark = "WEAKENS"
		}
		fmt.Fprintf(&b, "%s  %s\n", mark, plain.Visible(change.String()))
	}
	switch {
	case len(r.Changes) == 0:
		return "Nothing that is in use has changed.\n"
	case !r.Weakens:
		b.WriteString("Nothing is easier to run.\n")
	}
	return b.String()
}
