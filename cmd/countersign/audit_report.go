package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/cli/auditview"
)

func newAuditReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Verify the log and print a row for each request", Args: cobra.NoArgs,
		Example: "  countersign audit report --param account_id=4521\n" +
			"  countersign audit report --since 2026-01-01 --until 2026-03-31 --format html > q1.html",
	}
	configPath, trust := configFlag(cmd), addTrustFlags(cmd, "the public")
	var query auditview.Query
	spanFlags(cmd, &query)
	cmd.Flags().StringVar(&query.Operation, "operation", "", "only this `OPERATION`")
	cmd.Flags().StringVar(&query.Person, "person", "", "only requests that `USER` had a part in; also token:NAME or host:USER")
	params := cmd.Flags().StringArray("param", nil, "only requests with this `NAME=VALUE`, also as an item of a list; repeatable")
	format := cmd.Flags().String("format", "table", "table, csv, json or html")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := auditview.NewReport(query, *params, *format, time.Now())
		if err != nil {
			return badInput(err)
		}
		opt, err := trust.orMasterKey(cmd, *configPath)
		if err != nil {
			return err
		}
		return writeFromLog(cmd, *configPath, func(log audit.Reader, bar *progressBar) (audit.Report, error) {
			opt.Progress = bar.Set
			return report.Write(cmd.OutOrStdout(), log, opt)
		})
	}
	return cmd
}
