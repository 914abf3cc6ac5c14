package bot

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/countersign-bot/countersign/internal/metrics"
)

// A panicError is a panic that was caught. It leaves out the panic's value,
// which could hold what somebody typed, unless the runtime made it.
type panicError struct{ what, stack string }

func (p *panicError) Error() string { return "panic: " + p.what + "\n" + p.stack }

// surviving turns a panic into a [panicError].
func surviving(fn func() error) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case runtime.Error:
			err = &panicError{p.Error(), string(debug.Stack())}
		default:
			err = &panicError{fmt.Sprintf("a %T", p), string(debug.Stack())}
		}
	}()
	return fn()
}

// recovering keeps a panic in one handler from stopping the server.
func (b *Bot) recovering(fn func() error) error {
	err := surviving(fn)
	if p, ok := errors.AsType[*panicError](err); ok {
		b.metrics.Failures.WithLabelValues(metrics.Panic).Inc()
		b.log.Error("panic", "value", p.what, "stack", p.stack)
		return errPanic
	}
	return err
}
