package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/screening"
)

func newScreenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "screen FILE",
		Short: "Sort imported messages into dispatch, waiting and blocked",
		Long: `Sort a JSON array of messages into dispatch, waiting and blocked. FILE may be - for standard input.

What a message says or claims to be decides nothing. "Dispatch" is a label: nothing is sent or run.`,
		Example: "  countersign screen inbox.json --hold south --capacity 3",
		Args:    exactArgs(1),
	}
	policy := screening.DefaultPolicy()
	cmd.Flags().Func("disable", "disable a base `LANE`, north or south (may repeat)", setLane(&policy.Base, false))
	cmd.Flags().Func("hold", "hold a `LANE`, north or south (may repeat)", setLane(&policy.Hold, true))
	cmd.Flags().IntVar(&policy.Capacity, "capacity", policy.Capacity, "dispatch at most `K` messages, 0 to 3")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := policy.Validate(); err != nil {
			return badInput(err)
		}
		inbox, err := readInbox(cmd, args[0])
		if err != nil {
			return err
		}
		export := screening.Decide(inbox, policy)
		if *asJSON {
			return printJSON(cmd, export)
		}
		return printDecisions(cmd.OutOrStdout(), export)
	}
	return cmd
}

func setLane(lanes *screening.Lanes, to bool) func(string) error {
	return func(name string) error {
		switch screening.Lane(name) {
		case screening.North:
			lanes.North = to
		case screening.South:
			lanes.South = to
		default:
			return errors.New("a lane is north or south")
		}
		return nil
	}
}

// readInbox parses a file, or standard input for "-". Every error is bad input.
func readInbox(cmd *cobra.Command, path string) (screening.Inbox, error) {
	in, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, screening.MaxInput+1))
	if err != nil {
		return nil, badInput(err)
	}
	inbox, err := screening.Parse(data)
	if err != nil {
		if path == "-" {
			path = standardInput
		}
		return nil, badInput(fmt.Errorf("%s: %w", path, err))
	}
	return inbox, nil
}
