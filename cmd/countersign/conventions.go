package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/text/plain"
)

// An exitError sets the exit status. Any other error means 1: a refusal or a
// failed check.
type exitError struct {
	status int
	err    error // nil if the command has already said all there is to say
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// badInput marks err as bad usage or input, which exits 2.
func badInput(err error) error { return &exitError{status: 2, err: err} }

// exitWith ends the program with a status and no further message.
func exitWith(status int) error { return &exitError{status: status} }

// group returns a command that only holds others.
func group(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: unknownCommand, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(cmd.ErrOrStderr())
			if err := cmd.Help(); err != nil {
				return err
			}
			return exitWith(2)
		},
	}
	cmd.AddCommand(subcommands...)
	return cmd
}

// unknownCommand gets whatever word of a group's was not one of its commands.
func unknownCommand(cmd *cobra.Command, args []string) error {
	err := cobra.NoArgs(cmd, args)
	if err == nil {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, strings.Join(near, " or "))
	}
	return err
}

// exactArgs and leastArgs say which arguments are wanted, where Cobra would only count them.
func exactArgs(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("too many arguments; usage: %s", cmd.UseLine())
		}
		return leastArgs(n)(cmd, args)
	}
}

func leastArgs(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < n {
			return fmt.Errorf("too few arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func configFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("config", "countersign.yaml", "the configuration `FILE`")
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

// printJSON escapes the controls and direction marks that JSON allows, since a
// report may hold people's text and go to a terminal.
func printJSON[T any](cmd *cobra.Command, report T) error {
	text, err := plain.JSON(report, "  ", plain.Hidden)
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(append(text, '\n'))
	return err
}

// confirm prints what was done, if it was.
func confirm(cmd *cobra.Command, err error, done string) error {
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), done)
	}
	return err
}

func printReport(cmd *cobra.Command, report fmt.Stringer, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, report)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), report)
	return err
}

// printAndExit prints a report, and exits 1 unless it passed.
func printAndExit(cmd *cobra.Command, report fmt.Stringer, asJSON, passed bool) error {
	if err := printReport(cmd, report, asJSON); err != nil || passed {
		return err
	}
	return exitWith(1)
}

// warningLog is the log of a command that is no daemon: only warnings and errors, on standard error.
func warningLog(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}
