package main

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/cli/mcpserver"
	"github.com/countersign-bot/countersign/internal/web/api/client"
)

func newMCPCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Offer a token's operations to an agent, as MCP tools", Args: cobra.NoArgs,
		Long: `Serve the Model Context Protocol on standard input and output. Each operation
that the token may ask for, and that runs on the server, is a tool. If the
server is down, each call says so, and the tools appear once it is back.

The server is at COUNTERSIGN_URL, and the token in COUNTERSIGN_TOKEN; each may
also be in a file, named by NAME_FILE.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			api, err := client.FromEnv()
			if err != nil {
				return badInput(err)
			}
			server, err := mcpserver.New(cmd.Context(), api, buildVersion(), mcpserver.DefaultTiming)
			if err != nil {
				return err
			}
			return server.Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
}
