package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/cli/auditview"
	"github.com/countersign-bot/countersign/internal/signers"
)

func newAuditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify", Short: "Check the log in the database, an export or a receipt", Args: cobra.NoArgs,
		Long: "Check the log in the database, an export or a receipt, trusting only --public-key or else the master key.\n\n" +
			"Exits 1 if the check fails, and 2 if it could not be made.",
		Example: "  countersign audit verify --checkpoint from-slack.txt\n  countersign audit verify --file audit.jsonl --public-key audit.pub",
	}
	configPath, asJSON, trust := configFlag(cmd), jsonFlag(cmd), addTrustFlags(cmd, "the public")
	file := cmd.Flags().String("file", "", "check this export or receipt `FILE`, and not the database")
	signersFile := cmd.Flags().String("signers", "", "also check people's own signatures against this signers `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		opt, err := trust.orMasterKey(cmd, *configPath, *file, *signersFile)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("signers") {
			if opt.Signers, err = readInput(cmd, *signersFile, signers.Read); err != nil {
				return badInput(fmt.Errorf("--signers: %w", err))
			}
			for _, warning := range opt.Signers.Warnings() {
				cmd.PrintErrln("warning:", warning)
			}
		}
		var report audit.Report
		bar := newProgressBar(cmd.ErrOrStderr(), "Verifying")
		opt.Progress = bar.Set
		if cmd.Flags().Changed("file") {
			report, err = readInput(cmd, *file, func(r io.Reader) (audit.Report, error) { return audit.VerifyFile(bar.Follow(r), opt) })
			if err != nil {
				err = fmt.Errorf("%s: %w", *file, err)
			}
		} else {
			err = withLog(cmd, *configPath, func(log audit.Reader) (err error) {
				report, err = audit.Verify(log, opt)
				return err
			})
		}
		bar.Clear()
		return printVerdict(cmd, report, err, *asJSON)
	}
	return cmd
}

func printVerdict(cmd *cobra.Command, report audit.Report, err error, asJSON bool) error {
	failure, failed := errors.AsType[*audit.Failure](err)
	if err != nil && !failed {
		return badInput(err)
	}
	if !asJSON {
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), auditview.Describe(report))
		}
		return err
	}
	verdict := struct {
		OK bool `json:"ok"`
		*audit.Report
		Failure *audit.Failure `json:"failure,omitempty"`
	}{OK: !failed, Failure: failure}
	if !failed {
		verdict.Report = &report
	}
	return errors.Join(err, printJSON(cmd, verdict))
}
