package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/cli/auditview"
)

func newAuditReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Verify the log and print who asked, who approved and who could", Args: cobra.NoArgs,
		Example: "  countersign audit report --value 4521\n" +
			"  countersign audit report --file audit.jsonl --public-key audit.pub\n" +
			"  countersign audit report --since 2026-01-01 --until 2026-03-31 --format html > q1.html",
	}
	configPath, trust := configFlag(cmd), addTrustFlags(cmd, "the public")
	var query auditview.Query
	spanFlags(cmd, &query)
	cmd.Flags().StringVar(&query.Operation, "operation", "", "only this `OPERATION`")
	cmd.Flags().StringVar(&query.Person, "person", "", "only requests that `USER` had a part in; also token:NAME or host:USER")
	params := cmd.Flags().StringArray("param", nil, "only requests with this `NAME=VALUE`, also as an item of a list; repeatable")
	values := cmd.Flags().StringArray("value", nil, "only requests with this `VALUE` in any parameter or list; repeatable")
	file := cmd.Flags().String("file", "", "read this export `FILE`, and not the database")
	format := cmd.Flags().String("format", "table", "table, csv, json or html")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := auditview.NewReport(query, *params, *values, *format, time.Now())
		if err != nil {
			return badInput(err)
		}
		opt, err := trust.orMasterKey(cmd, *configPath, *file)
		if err != nil {
			return err
		}
		var result auditview.Result
		if cmd.Flags().Changed("file") {
			result, err = readInput(cmd, *file, func(r io.Reader) (auditview.Result, error) { return report.WriteFromFile(cmd.OutOrStdout(), r, opt) })
			if _, failed := errors.AsType[*audit.Failure](err); failed {
				return fmt.Errorf("%s: %w", *file, err)
			} else if err != nil {
				return badInput(fmt.Errorf("%s: %w", *file, err))
			}
		} else {
			err = writeFromLog(cmd, *configPath, func(log audit.Reader, bar *progressBar) (_ audit.Report, err error) {
				opt.Progress = bar.Set
				result, err = report.Write(cmd.OutOrStdout(), log, opt)
				return result.Log, err
			})
		}
		if _, unknown := errors.AsType[auditview.UnknownName](err); unknown {
			return badInput(err)
		}
		if *format != "table" { // a table ends with the warnings
			for _, warning := range result.Warnings {
				cmd.PrintErrln("warning:", warning)
			}
		}
		return err
	}
	return cmd
}
