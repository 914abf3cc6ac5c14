package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/cli/auditview"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
)

func newAuditCommand() *cobra.Command {
	return group("audit", "Read and check the audit log",
		newAuditListCommand(), newAuditReportCommand(), newAuditExportCommand(), newAuditVerifyCommand(), newAuditReceiptCommand(), newAuditKeyCommand())
}

// withLog gives fn the stored log. It opens no gate, since that would void a backup's unfinished requests.
func withLog(cmd *cobra.Command, configPath string, fn func(audit.Reader) error) error {
	cfg, err := loadConfig(cmd, configPath)
	if err != nil {
		return err
	}
	db, err := store.OpenReadOnly(cmd.Context(), cfg.Database)
	if err != nil {
		return badInput(err)
	}
	defer db.Close()
	return db.View(cmd.Context(), func(r gate.Reader) error { return fn(r) })
}

func signerFromEnv() (*audit.Signer, error) {
	master, err := secret.MasterKeyFromEnv()
	if err != nil {
		return nil, badInput(err)
	}
	return audit.NewSigner(master)
}

func spanFlags(cmd *cobra.Command, query *auditview.Query) {
	cmd.Flags().StringVar(&query.Since, "since", "", "from `TIME`: a UTC date, an RFC 3339 time, or an age such as 24h or 7d")
	cmd.Flags().StringVar(&query.Until, "until", "", "up to and including `TIME`")
}

func newAuditListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "Print the entries, oldest first, without verifying them", Args: cobra.NoArgs,
		Example: "  countersign audit list --person U012AB3CD --since 7d\n  countersign audit list --follow --json --after 1041",
	}
	configPath, asJSON := configFlag(cmd), jsonFlag(cmd)
	var query auditview.Query
	cmd.Flags().StringVar(&query.Person, "person", "", "only what `USER` did or had done to them; also token:NAME, host:USER or server")
	cmd.Flags().StringVar(&query.Operation, "operation", "", "only this `OPERATION`")
	cmd.Flags().StringVar(&query.Request, "request", "", "only the request with this `ID`, and requests to settle or revert it")
	spanFlags(cmd, &query)
	after := cmd.Flags().Int64("after", -1, "only entries with an index above `INDEX`")
	follow := cmd.Flags().Bool("follow", false, "go on printing new entries; with --json, one object to a line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := query.Filter(time.Now())
		if err != nil {
			return badInput(err)
		}
		if *after < -1 {
			return badInput(errors.New("--after takes the index of an entry"))
		}
		feed := auditview.Feed{After: *after, Match: filter, FromStart: query.Request != ""}
		if *follow {
			return withLog(cmd, *configPath, func(log audit.Reader) error {
				return feed.Follow(cmd.Context(), cmd.OutOrStdout(), log, *asJSON)
			})
		}
		list := auditview.List
		if *asJSON {
			list = auditview.ListJSON
		}
		return withLog(cmd, *configPath, func(log audit.Reader) error {
			shown, err := list(cmd.OutOrStdout(), log, feed.Filter())
			if err == nil && shown == 0 {
				cmd.PrintErrln("No entry matches.")
			}
			return err
		})
	}
	return cmd
}

func newAuditExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export", Short: "Verify the log and print it, or a slice of it, as JSON Lines or CSV", Args: cobra.NoArgs,
		Example: "  countersign audit export > audit.jsonl\n  countersign audit export --format csv > audit.csv\n" +
			"  countersign audit export --since 2026-01-01 --until 2026-03-31 > q1.jsonl",
	}
	configPath := configFlag(cmd)
	format := cmd.Flags().String("format", "jsonl", "jsonl, which 'audit verify --file' can check, or csv, for a spreadsheet")
	var query auditview.Query
	spanFlags(cmd, &query)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *format != "jsonl" && *format != "csv" {
			return badInput(errors.New("--format takes jsonl or csv"))
		}
		span, err := query.Span(time.Now())
		if err != nil {
			return badInput(err)
		}
		// An unset variable must not turn a slice into the whole log.
		if (cmd.Flags().Changed("since") && span.Since.IsZero()) || (cmd.Flags().Changed("until") && span.Before.IsZero()) {
			return badInput(errors.New("--since and --until cannot be empty"))
		}
		return writeVerified(cmd, *configPath, func(signer *audit.Signer, log audit.Reader, bar *progressBar) (audit.Report, error) {
			if *format == "csv" {
				return auditview.CSV(cmd.OutOrStdout(), log, span, audit.Options{Key: signer.PublicKey(), Progress: bar.Set})
			}
			if span != (audit.Span{}) {
				return signer.Slice(cmd.OutOrStdout(), log, span, time.Now(), bar.Set)
			}
			return signer.Export(cmd.OutOrStdout(), log, bar.Set)
		})
	}
	return cmd
}

func newAuditReceiptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "receipt ID", Short: "Verify the log and print one request's entries with their proofs", Args: exactArgs(1),
		Example: "  countersign audit receipt r-k3vq7m2a > receipt.jsonl",
	}
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return writeVerified(cmd, *configPath, func(signer *audit.Signer, log audit.Reader, bar *progressBar) (audit.Report, error) {
			return signer.Receipt(cmd.OutOrStdout(), log, auditview.RequestID(args[0]), bar.Set)
		})
	}
	return cmd
}

// writeVerified runs a command that verifies the log in order to write from it.
func writeVerified(cmd *cobra.Command, configPath string, write func(*audit.Signer, audit.Reader, *progressBar) (audit.Report, error)) error {
	signer, err := signerFromEnv()
	if err != nil {
		return err
	}
	return writeFromLog(cmd, configPath, func(log audit.Reader, bar *progressBar) (audit.Report, error) { return write(signer, log, bar) })
}

// writeFromLog is writeVerified for a command that signs nothing.
func writeFromLog(cmd *cobra.Command, configPath string, write func(audit.Reader, *progressBar) (audit.Report, error)) error {
	screen := cmd.ErrOrStderr()
	if isTerminal(cmd.OutOrStdout()) {
		screen = io.Discard // the bar would land amid the output
	}
	return withLog(cmd, configPath, func(log audit.Reader) error {
		bar := newProgressBar(screen, "Verifying")
		report, err := write(log, bar)
		bar.Clear()
		if _, failed := errors.AsType[*audit.Failure](err); failed {
			return fmt.Errorf("%w\nnothing was signed; discard any output", err)
		}
		if err == nil && report.Unsigned != nil {
			cmd.PrintErrf("note: no stored checkpoint covers %s yet; that part was taken on the database's word\n", report.Unsigned)
		}
		return err
	})
}

func newAuditKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Print the public key that verifies the log, derived from the master key", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		signer, err := signerFromEnv()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, map[string]string{"key": signer.PublicKey()})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), signer.PublicKey())
		return err
	}
	return cmd
}
