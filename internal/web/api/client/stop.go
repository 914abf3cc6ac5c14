package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/internal/retry"
)

// A stopper hears signals and the job's timeout. Its lock makes sure that each
// signal either prevents the command or reaches it.
type stopper struct {
	ctx     context.Context // ends when the job is told to stop
	grace   time.Duration
	release func()

	mu      sync.Mutex
	timer   *time.Timer
	command *os.Process
}

func watch(parent context.Context, job Job, grace time.Duration) *stopper {
	ctx, cancel := context.WithCancelCause(parent)
	released := make(chan struct{})
	s := &stopper{ctx: ctx, grace: grace, release: func() { close(released); cancel(nil) }}
	var timeUp <-chan time.Time
	if job.Timeout > 0 {
		s.timer = time.NewTimer(job.Timeout)
		timeUp = s.timer.C
	}
	go func() {
		for {
			select {
			case <-released:
				return
			case <-timeUp:
				cancel(fmt.Errorf("the timeout of %s passed", job.Timeout))
			case sig := <-job.Signals:
				s.mu.Lock()
				cancel(errors.New("interrupted"))
				if s.command != nil {
					signalGroup(s.command, sig)
				}
				s.mu.Unlock()
			}
		}
	}()
	return s
}

// reason returns why the job should stop, or nil.
func (s *stopper) reason() error { return context.Cause(s.ctx) }

// afterGrace returns a context that ends some time after the job is told to stop.
func (s *stopper) afterGrace() (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	forget := context.AfterFunc(s.ctx, func() {
		retry.Sleep(ctx, s.grace)
		cancel()
	})
	return ctx, func() { forget(); cancel() }
}

// run starts cmd, unless told to stop, and passes it signals until it ends.
func (s *stopper) run(cmd *exec.Cmd) error {
	s.mu.Lock()
	err := s.reason()
	if err == nil {
		err = cmd.Start()
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.command = cmd.Process
	s.mu.Unlock()
	if err != nil {
		return err
	}
	defer keepAwake(cmd)()
	err = cmd.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.command = nil
	return err
}
