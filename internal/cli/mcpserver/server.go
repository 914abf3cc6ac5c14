// Package mcpserver offers a token's operations to an agent, as the tools of a
// Model Context Protocol server. It is a client of the API, and holds no rule.
package mcpserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/internal/web/api/client"
)

// Timing paces a tool call.
type Timing struct {
	Call time.Duration // the longest that one takes
	Poll time.Duration // between two calls to the API
}

// DefaultTiming answers before the minute after which many clients give up.
var DefaultTiming = Timing{Call: 45 * time.Second, Poll: time.Second}

// staleAfter is how long after a request's end the same call still counts as a
// retry. Later, an old success would pass for a new one.
const staleAfter = 10 * time.Minute

type tools struct {
	api    *client.Client
	timing Timing
}

// arguments stay as the agent wrote them, for the API to judge.
type arguments map[string]json.RawMessage

// readArguments also takes none at all, and an object that a client has sent as a string. A null stands for no value.
func readArguments(raw json.RawMessage) (arguments, error) {
	if text, ok := plain.JSONValue[string](raw); ok {
		raw = json.RawMessage(text)
	}
	if len(raw) == 0 || string(raw) == "null" {
		return arguments{}, nil
	}
	args, err := plain.JSONObject(raw)
	if err != nil {
		return nil, errors.New("the arguments must be an object that repeats no name")
	}
	maps.DeleteFunc(args, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return args, nil
}

// handler bounds a call, and gives its errors to the model, which can act on them.
func (t tools) handler(do func(context.Context, *mcp.CallToolRequest, arguments) (result, error)) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := context.WithTimeout(ctx, t.timing.Call)
		defer cancel()
		args, err := readArguments(call.Params.Arguments)
		if err != nil {
			return failure(err), nil
		}
		r, err := do(ctx, call, args)
		if err != nil {
			return failure(err), nil
		}
		return r.toolResult()
	}
}

// ask makes a request and follows it. The idempotency key is a digest of the request's
// content, which is all that an agent's retry is sure to share.
func (t tools) ask(ctx context.Context, call *mcp.CallToolRequest, operation config.OperationName, args arguments) (result, error) {
	reason := args[policy.ReasonField]
	delete(args, policy.ReasonField)
	draft, err := json.Marshal(struct {
		Operation config.OperationName `json:"operation"`
		Params    arguments            `json:"params"`
		Reason    json.RawMessage      `json:"reason"`
	}{operation, args, reason})
	if err != nil {
		return result{}, err
	}
	var created bool
	r, err := t.persist(ctx, func() (r api.Request, err error) {
		r, created, err = t.api.Ask(ctx, draft, fmt.Sprintf("mcp-%x", sha256.Sum256(draft)))
		return r, err
	})
	if err != nil {
		return result{}, err
	}
	if !created && r.Outcome != nil && time.Since(r.Outcome.At) > staleAfter {
		return refusal(r, fmt.Errorf("nothing was asked or run now: the same call made request %s, which ended at %s (%s); to ask anew, give another reason",
			r.ID, r.Outcome.At.UTC().Format(time.RFC3339), r.State))
	}
	answer, err := t.follow(ctx, call, r)
	answer.Repeated = !created
	return answer, err
}

func (t tools) wait(ctx context.Context, call *mcp.CallToolRequest, args arguments) (result, error) {
	r, err := t.byID(ctx, args, t.api.Request)
	if err != nil {
		return result{}, err
	}
	return t.follow(ctx, call, r)
}

func (t tools) cancel(ctx context.Context, _ *mcp.CallToolRequest, args arguments) (result, error) {
	r, err := t.byID(ctx, args, t.api.Cancel)
	if gate.KindOf(err) == gate.Conflict { // it may be this very call's first try that ended it
		now, _ := t.byID(ctx, args, t.api.Request) // if this fails, the conflict stands
		if now.State != request.Cancelled {
			return refusal(now, err)
		}
		r, err = now, nil
	}
	answer := describe(r)
	answer.failed = false
	return answer, err
}

func (t tools) byID(ctx context.Context, args arguments, call func(context.Context, request.ID) (api.Request, error)) (api.Request, error) {
	id, _ := plain.JSONValue[request.ID](args["id"])
	if id == "" {
		return api.Request{}, errors.New("the request's id is required, as a string")
	}
	return t.persist(ctx, func() (api.Request, error) { return call(ctx, id) })
}

// follow waits until the request or the call ends. It rides out a server's restart.
func (t tools) follow(ctx context.Context, call *mcp.CallToolRequest, r api.Request) (result, error) {
	outage := false
	for polls := 1; r.Outcome == nil && ctx.Err() == nil; polls++ {
		if token := call.Params.GetProgressToken(); token != nil {
			// If the client has gone, ctx ends.
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(polls), Message: standing(r)})
		}
		retry.Sleep(ctx, t.timing.Poll)
		if now, err := t.api.Request(ctx, r.ID); err == nil {
			r, outage = now, false
		} else if client.Final(err) {
			return result{}, fmt.Errorf("cannot follow request %s any further: %w", r.ID, err)
		} else if ctx.Err() == nil {
			outage = true
		}
	}
	answer := describe(r)
	if outage {
		answer.Message = "Countersign is not available, so this is how the request last stood. " + answer.Message
	}
	return answer, nil
}

// persist tries until it works, an error is final, or the call's time is up.
func (t tools) persist(ctx context.Context, try func() (api.Request, error)) (r api.Request, err error) {
	err = retry.Backoff{First: t.timing.Poll, Max: t.timing.Poll}.Do(ctx, func() (bool, error) {
		r, err = try()
		return err != nil && !client.Final(err), err
	})
	if err != nil && !client.Final(err) {
		err = fmt.Errorf("%w; the call may have taken effect, and is safe to repeat with the same arguments", err)
	}
	return r, err
}
