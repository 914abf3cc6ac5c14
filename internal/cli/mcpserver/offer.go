package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/web/api/client"
)

// listTimeout is short, since clients give up on a server that is slow to start.
const listTimeout = 5 * time.Second

var errNoTools = errors.New("none of the token's operations runs on the server, so there is no tool to offer")

// An offer makes tools of the token's operations, once Countersign has listed them.
type offer struct {
	tools
	server *mcp.Server
	made   atomic.Bool
}

// New returns a server with the token's operations. If Countersign is down, it
// starts without them, and adds them when it can, until ctx ends.
func New(ctx context.Context, c *client.Client, version string, timing Timing) (*mcp.Server, error) {
	o := &offer{tools: tools{c, timing}}
	o.server = mcp.NewServer(&mcp.Implementation{Name: "countersign", Version: version}, &mcp.ServerOptions{Instructions: instructions})
	o.server.AddTool(waitTool, o.handler(o.wait))
	o.server.AddTool(cancelTool, o.handler(o.cancel))
	o.server.AddReceivingMiddleware(o.beforeCalls)
	switch err := o.load(ctx); {
	case client.Final(err) || errors.Is(err, errNoTools):
		return nil, err
	case err != nil:
		go retry.Backoff{First: timing.Poll, Max: 10 * timing.Poll}.Do(ctx, func() (bool, error) { //nolint:errcheck // each call reports the cause
			err := o.load(ctx)
			return err != nil, err
		})
	}
	return o.server, nil
}

// load adds a tool for each operation, unless that has been done. It may run twice at
// once, since adding a tool again only replaces it.
func (o *offer) load(ctx context.Context) error {
	if o.made.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	operations, err := o.api.Operations(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the token's operations: %w", err)
	}
	err = errNoTools
	for _, op := range operations {
		if !op.Caller {
			err = nil
			o.server.AddTool(operationTool(op), o.handler(func(ctx context.Context, call *mcp.CallToolRequest, args arguments) (result, error) {
				return o.ask(ctx, call, op.Name, args)
			}))
		}
	}
	o.made.CompareAndSwap(false, err == nil)
	return err
}

// beforeCalls tells the agent why there are no operations, where it would otherwise hear that a tool is unknown.
func (o *offer) beforeCalls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if _, isCall := req.(*mcp.CallToolRequest); isCall {
			if err := o.load(ctx); err != nil {
				return failure(fmt.Errorf("this call did nothing, because Countersign is not available: %w", err)), nil
			}
		}
		return next(ctx, method, req)
	}
}
