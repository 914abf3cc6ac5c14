package main

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/demo"
	"github.com/countersign-bot/countersign/internal/demo/sample"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try the real bot on a simulated Slack, with no account and no set-up",
		Args:  cobra.NoArgs,
	}
	tour := cmd.Flags().Bool("tour", false, "narrate a short tour in the terminal, in place of the browser workspace")
	listen := cmd.Flags().String("listen", "localhost:0", "the loopback `ADDR` of the workspace; port 0 is any free one")
	rehearse := cmd.Flags().String("config", "", "rehearse the policy in `FILE`, and run none of its commands or webhooks")
	cmd.MarkFlagsMutuallyExclusive("tour", "listen")
	cmd.MarkFlagsMutuallyExclusive("tour", "config")
	cmd.AddCommand(newSampleCommand())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		addr, err := demo.ParseAddress(*listen)
		if err != nil {
			return badInput(fmt.Errorf("--listen: %w", err))
		}
		program, err := os.Executable()
		if err != nil {
			return err
		}
		opt := demo.Options{Program: program, Log: warningLog(cmd)}
		if cmd.Flags().Changed("config") {
			if opt.Rehearse, err = loadConfig(cmd, *rehearse); err != nil {
				return err
			}
		}
		// Neither a closed terminal nor a closed pipe may leave the folder behind.
		ctx, stop := untilSignalOrHangUp(cmd.Context())
		defer stop()
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		if *tour {
			return demo.Tour(ctx, opt, narrator(cmd))
		}
		return demo.Serve(ctx, opt, addr, func(url, dir string) {
			fmt.Fprintf(cmd.ErrOrStderr(), "Countersign is running on a simulated Slack, in %s.\nCtrl-C stops it and removes that folder. Open this in a browser:\n", dir)
			fmt.Fprintln(cmd.OutOrStdout(), url)
		})
	}
	return cmd
}

func narrator(cmd *cobra.Command) demo.Narrator {
	n := demo.Narrator{Out: cmd.OutOrStdout()}
	if isTerminal(n.Out) {
		n.Pause = 700 * time.Millisecond
		n.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && runtime.GOOS != "windows"
	}
	return n
}

// newSampleCommand is what the demo's operations run, so that it needs no other program.
func newSampleCommand() *cobra.Command {
	var piped bool
	cmd := &cobra.Command{
		Use: "sample COMMAND ARGUMENT…", Short: "Edit the demo's sample data in the present folder",
		Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if piped {
				text, err := io.ReadAll(cmd.InOrStdin())
				if err != nil {
					return err
				}
				args = slices.Insert(args, 1, string(text))
			}
			said, err := sample.Run(".", args[0], args[1:]...)
			return confirm(cmd, err, said)
		},
	}
	cmd.Flags().BoolVar(&piped, "stdin", false, "take the command's first argument from standard input")
	return cmd
}
