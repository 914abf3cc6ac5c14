package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/internal/web/api/client"
)

type runFlags struct {
	reason, key, person string
	files               []string
	timeout             time.Duration
	asJSON              *bool
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run OPERATION [NAME=VALUE…] --reason TEXT [-- COMMAND…]",
		Short: "Ask from a pipeline, and wait",
		Long: `Ask from a pipeline, and wait. The server is at COUNTERSIGN_URL, and the token
in COUNTERSIGN_TOKEN; each may also be in a file, named by NAME_FILE. Without
one, a GitHub Actions job uses its own OpenID Connect token.

The exit status is 0 only on success. An approved COMMAND runs here, once, and
its exit status is passed on. Ctrl-C cancels the request, or goes to COMMAND.`,
		Example: `  countersign run account_deletion account_id=4521 --reason "erasure ticket 88"
  countersign run sql_fix --file sql=fix.sql --reason "INC-204"
  countersign run deploy target=production --reason "release 2.4" -- ./deploy.sh production`,
		DisableFlagsInUseLine: true,
	}
	flags := runFlags{asJSON: jsonFlag(cmd)}
	cmd.Flags().StringVar(&flags.reason, "reason", "", "the `TEXT` that tells approvers why")
	cmd.Flags().StringArrayVar(&flags.files, "file", nil, "take a parameter's value from a file, as `NAME=PATH`")
	cmd.Flags().StringVar(&flags.key, "idempotency-key", "", "running again with this `KEY` joins the first request")
	cmd.Flags().StringVar(&flags.person, "for", "", "the Slack id of the `USER` behind the request, who then cannot approve it")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 0, "cancel after waiting for this `DURATION` (default: until the request ends)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := flags.job(cmd, args)
		if err != nil {
			return badInput(err)
		}
		server, err := client.FromEnv()
		if err != nil {
			return badInput(err)
		}
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
			signal.Notify(signals, syscall.SIGHUP)
		}
		// A log reader that has gone must not keep the request from being cancelled or reported.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		job.Signals = signals
		result, err := server.Run(cmd.Context(), job)
		return flags.finish(cmd, result, err)
	}
	return cmd
}

func (f *runFlags) job(cmd *cobra.Command, args []string) (job client.Job, err error) {
	var command []string
	dash := cmd.ArgsLenAtDash()
	if dash >= 0 {
		args, command = args[:dash], args[dash:]
	}
	switch {
	case len(args) == 0:
		return job, errors.New("name an operation; see 'countersign run --help'")
	case dash >= 0 && len(command) == 0:
		return job, errors.New("no command follows --")
	case f.reason == "":
		return job, errors.New("--reason is required, before any --")
	case cmd.Flags().Changed("for") && !gate.UserID(f.person).Valid(): // an unset variable must not pass for nobody
		return job, errors.New("--for takes a Slack user id, such as U012AB3CD")
	case f.timeout < 0:
		return job, errors.New("--timeout cannot be negative")
	case cmd.Flags().Changed("idempotency-key"): // if empty, an unset variable would otherwise pass for no key
		if err := client.CheckKey(f.key); err != nil {
			return job, err
		}
	}
	if job, err = client.NewJob(args[0], args[1:], f.reason, command); err != nil {
		return job, err
	}
	job.For, job.Key, job.Timeout = gate.UserID(f.person), f.key, f.timeout
	job.Stdin, job.Stdout, job.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if *f.asJSON {
		job.Stdout = job.Stderr
	}
	return job, job.ReadFiles(f.files)
}

func (f *runFlags) finish(cmd *cobra.Command, result client.Result, err error) error {
	if kind := gate.KindOf(err); result.Request.ID == "" && (kind == gate.Invalid || kind == api.TooLarge) {
		return badInput(err)
	}
	var printErr error
	if *f.asJSON && result.Request.ID != "" {
		printErr = printJSON(cmd, result.Request)
	} else if text := result.Output(); text != "" {
		_, printErr = fmt.Fprint(cmd.OutOrStdout(), text)
	}
	// The status tells what became of the operation, whatever else went wrong.
	return &exitError{status: result.Status, err: errors.Join(err, printErr)}
}
