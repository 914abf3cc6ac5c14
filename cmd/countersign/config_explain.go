package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/explain"
	"github.com/countersign-bot/countersign/internal/directory"
)

func newConfigExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain OPERATION [NAME=VALUE...]",
		Short: "Say who must approve a request, when it could start and what would run",
		Long: "Say which rule a request matches, who must approve it, when it could start and what would run.\n" +
			"It exits 0 if the given approvers suffice, and 1 if not. It contacts nothing and starts nothing.",
		Example: "  countersign config explain refund order=88 amount=750 --as U0ANN --approver U0BOB --approver U0CAT",
		Args: func(cmd *cobra.Command, args []string) error {
			return exactArgs(max(len(args), 1))(cmd, args)
		},
	}
	path, asJSON, flags := configFlag(cmd), jsonFlag(cmd), cmd.Flags()
	as := flags.String("as", "", "the requester, a Slack `USER` id")
	address := flags.String("email", "", "the requester's `ADDRESS` in Slack, for a parameter with requester: email")
	pipeline := flags.Bool("pipeline", false, "ask as a pipeline, in place of --as")
	approvers := flags.StringSlice("approver", nil, "a `USER` who approves; repeat for more")
	members := flags.StringArray("member", nil, "`USER=GROUP` stands in for Slack's user groups; repeat for more")
	reason := flags.String("reason", "", "the request's reason, as `TEXT`")
	at := flags.String("at", "now", "the `TIME` of the request and its approvals: RFC 3339, or '2026-12-26 02:00' in --zone")
	zone := flags.String("zone", "UTC", "the requester's time `ZONE`, such as America/New_York")
	cmd.MarkFlagsOneRequired("as", "pipeline")
	cmd.MarkFlagsMutuallyExclusive("as", "pipeline")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := loadAnyConfig(cmd, *path)
		if err != nil {
			return err
		}
		q := explain.Question{Operation: config.OperationName(args[0]), Params: args[1:], As: config.UserID(*as), Members: *members}
		for _, id := range *approvers {
			q.Approvers = append(q.Approvers, config.UserID(id))
		}
		if (!*pipeline && !q.As.Valid()) || slices.ContainsFunc(q.Approvers, func(id config.UserID) bool { return !id.Valid() }) {
			return badInput(errors.New("--as and --approver take Slack user ids, such as U0123456789"))
		}
		if q.Address, _ = directory.ParseAddress(*address); q.Address == "" && *address != "" {
			return badInput(errors.New("--email takes an e-mail address, such as name@example.com"))
		}
		if flags.Changed("reason") {
			q.Reason = reason
		}
		if q.At, q.Zone, err = parseMoment(*at, *zone); err != nil {
			return badInput(err)
		}
		answer, err := explain.Ask(c, q)
		if err != nil {
			return badInput(err)
		}
		return printAndExit(cmd, answer, *asJSON, answer.Runs)
	}
	return cmd
}

func parseMoment(at, zoneName string) (time.Time, *time.Location, error) {
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		return time.Time{}, nil, errors.New("--zone takes a time zone's name, such as America/New_York")
	}
	if at == "now" {
		return time.Now().Truncate(time.Second), zone, nil
	}
	// Without a clock, the check takes a time that is any distance ahead.
	checked, err := config.Param{Kind: config.TimeParam}.CheckAt(at, time.Time{}, zone)
	if err != nil {
		return time.Time{}, nil, fmt.Errorf("--at %w", err)
	}
	t, err := time.Parse(time.RFC3339, checked)
	return t, zone, err
}
