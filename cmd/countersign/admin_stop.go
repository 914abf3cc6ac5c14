package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

func newFreezeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "freeze [WHY...]", Short: "Stop every new run, at once"}
	return hostCommand(cmd, func(host gate.Host, args []string) error {
		return confirm(cmd, host.Freeze(cmd.Context(), strings.Join(args, " ")), "Frozen. Nothing new runs until 'countersign admin unfreeze'.")
	})
}

func newCancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel ID", Short: "Withdraw a request that has not started", Args: exactArgs(1)}
	return hostCommand(cmd, func(host gate.Host, args []string) error {
		return confirm(cmd, host.Cancel(cmd.Context(), request.ID(args[0])), "Cancelled "+args[0]+".")
	})
}

func newSettleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "settle ID OUTCOME WHY...", Short: "Record an unknown run as succeeded or failed, or a failed revert as reverted", Args: leastArgs(3)}
	return hostCommand(cmd, func(host gate.Host, args []string) error {
		return confirm(cmd, host.Settle(cmd.Context(), request.ID(args[0]), args[1], strings.Join(args[2:], " ")), "Settled "+args[0]+".")
	})
}
