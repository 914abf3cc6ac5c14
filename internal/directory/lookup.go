package directory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

const (
	maxLines = 1000
	// lookUpTime bounds a command and the finding of its addresses together, so that
	// an answer is under a minute old when a start commits.
	lookUpTime = 45 * time.Second
	// RunEvery is how often a server runs a look-up without placeholders. One missed run does not outdate its answer.
	RunEvery  = time.Minute
	sharedAge = 2 * RunEvery
)

// ErrLookUpFailed is in the error of a group whose command has run, and failed.
var ErrLookUpFailed = errors.New("its look-up failed")

// sharedAnswers are those of the look-ups without placeholders.
type sharedAnswers struct {
	mu   sync.Mutex
	last map[config.Entry]answer[request.Answer]
}

func (s *sharedAnswers) get(entry config.Entry) answer[request.Answer] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last[entry]
}

// Run runs the look-ups side by side, and returns their answers. The job gives the folder, and
// the values for placeholders. A look-up that fails returns its last answer with the failure added.
// That answer comes from kept if the look-up has placeholders, and from the directory otherwise.
func (d *Directory) Run(ctx context.Context, job runner.Job, kept request.Answers, lookUps ...config.LookUp) request.Answers {
	answers := request.Answers{}
	var runs sync.WaitGroup
	for _, l := range lookUps {
		runs.Go(func() {
			job, key, asked := job, request.LookUpKey(l), time.Now()
			if !l.PerRequest() { // its answer serves every request, so it must learn nothing of this one
				job = runner.Job{Dir: job.Dir}
			}
			job.Step = l.Step
			a, err := d.ask(ctx, job)
			if ctx.Err() != nil { // that is no fault of the command
				return
			}
			d.shared.mu.Lock()
			defer d.shared.mu.Unlock()
			if err != nil {
				d.log.Warn("a look-up failed", "look_up", l.Entry, "request", job.Request, "error", err)
				if a = kept[key]; !l.PerRequest() {
					a = d.shared.last[l.Entry].Value
				}
				a.Failure, a.Failures = err.Error(), a.Failures+1
			}
			if answers[key] = a; !l.PerRequest() {
				keepNewer(d.shared.last, l.Entry, answer[request.Answer]{a, asked})
			}
		})
	}
	runs.Wait()
	return answers
}

// RunShared runs every look-up that has no placeholders, for a report.
func (d *Directory) RunShared(ctx context.Context, dir string) {
	for name := range d.groups {
		unasked := slices.DeleteFunc(slices.Clone(d.groups[name].LookUps), func(l config.LookUp) bool { return l.PerRequest() || !d.shared.get(l.Entry).Asked.IsZero() })
		d.Run(ctx, runner.Job{Dir: dir}, nil, unasked...)
	}
}

// ask runs one look-up, and turns the ids and addresses that it prints into people.
func (d *Directory) ask(ctx context.Context, job runner.Job) (a request.Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	lines, err := runner.LookUp(ctx, job)
	if len(lines) > maxLines {
		err = fmt.Errorf("it printed over %d lines", maxLines)
	}
	if err != nil {
		return a, err
	}
	var addresses []Address
	for _, line := range lines {
		if address, ok := ParseAddress(line); ok {
			addresses = append(addresses, address)
		} else if a.People = append(a.People, config.UserID(line)); !config.UserID(line).Valid() {
			return a, errors.New("it printed a line that is neither a Slack user id nor an e-mail address")
		}
	}
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		owner, err := Patient(d.source).Owner(ctx, address, callAge)
		switch {
		case err != nil:
			return a, fmt.Errorf("Slack did not say whose its addresses are: %w", err)
		case owner == "":
			a.Unknown = append(a.Unknown, string(address))
		default:
			a.People = append(a.People, owner)
		}
	}
	slices.Sort(a.People)
	a.People = slices.Compact(a.People)
	return a, nil
}

// sharedAnswer returns the last answer of a look-up without placeholders. It never runs one.
func (d *Directory) sharedAnswer(l config.LookUp, why Purpose) (request.Answer, error) {
	last := d.shared.get(l.Entry)
	if time.Since(last.Asked) > max(sharedAge, why.maxAge) {
		return last.Value, ErrPending
	}
	return last.Value, failureOf(last.Value)
}

func failureOf(a request.Answer) error {
	if a.Failure == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrLookUpFailed, a.Failure)
}
