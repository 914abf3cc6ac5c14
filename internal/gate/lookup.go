package gate

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/runner"
)

const (
	retryLookUpAfter = 10 * time.Second
	// The admins hear of a look-up that has failed so often in a row, and then once an hour.
	failuresForAlarm = 3
	alarmEvery       = time.Hour
)

// followLookUp keeps the answer of a look-up without placeholders recent, until ctx ends.
func (g *Gate) followLookUp(ctx context.Context, l config.LookUp) {
	for ctx.Err() == nil {
		began, pause := time.Now(), directory.RunEvery
		answer := g.directory.Run(ctx, runner.Job{Dir: g.policy.Dir}, nil, l)[request.LookUpKey(l)]
		if answer.Failure != "" {
			began, pause = time.Now(), retryLookUpAfter
		}
		if answer.Failures >= failuresForAlarm {
			_ = g.write(ctx, func(tx *writeTx) error { // the next failure tries again
				tx.alarmOfLookUp(l, answer, "")
				return nil
			})
		}
		retry.Sleep(ctx, pause-time.Since(began))
	}
}

// runLookUps runs look-ups for a request, whose operation must not be redefined.
func (g *Gate) runLookUps(ctx context.Context, r *request.Request, lookUps []config.LookUp) request.Answers {
	op, _ := g.policy.Find(r.Operation)
	return g.directory.Run(ctx, g.policy.Job(r, op, runner.LookUpPhase, config.Step{}), r.Answers, lookUps...)
}

// findApprovers runs the look-ups whose answers are kept with a request.
func (g *Gate) findApprovers(ctx context.Context, seen *request.Request) error {
	answers := g.runLookUps(ctx, seen, g.policy.OwnLookUps(seen))
	return g.writeRequest(ctx, seen.ID, func(tx *writeTx, r *request.Request) error {
		if r.State.Open() && r.LookUpAt.Equal(seen.LookUpAt) { // otherwise another replica was first, or its groups have changed
			tx.keepAnswers(r, answers)
		}
		return nil
	})
}

// lookUpSoon makes a request's own look-ups due, if it has any.
func (tx *writeTx) lookUpSoon(r *request.Request) {
	if r.Verified() && len(tx.policy.OwnLookUps(r)) > 0 {
		r.LookUpAt = tx.now
		tx.saveRequest(r)
	}
}

// keepAnswers stores the answers of a request's own look-ups, and acts on those that have changed.
func (tx *writeTx) keepAnswers(r *request.Request, fresh request.Answers) {
	kept := request.Answers{}
	r.LookUpAt = time.Time{}
	for _, l := range tx.policy.OwnLookUps(r) {
		key := request.LookUpKey(l)
		last, had := r.Answers[key]
		answer, ran := fresh[key]
		switch {
		case !ran: // no answer at all is better than one that a start could take for new
			r.LookUpAt = tx.now
			continue
		case answer.Failure != "":
			r.LookUpAt = tx.now.Add(retryLookUpAfter)
			tx.alarmOfLookUp(l, answer, r.ID)
		case !had || last.Failure != "" || !slices.Equal(last.People, answer.People) || !slices.Equal(last.Unknown, answer.Unknown):
			tx.advance(r, server, membersEntry(l.Entry, answer))
		}
		kept[key] = answer
	}
	if len(kept)+len(r.Answers) > 0 && !reflect.DeepEqual(kept, r.Answers) {
		r.Answers = kept
		tx.redraw(r)
		tx.callAgain([]*request.Request{r})
	}
	tx.saveRequest(r)
}

func (tx *writeTx) alarmOfLookUp(l config.LookUp, answer request.Answer, about request.ID) {
	state := tx.site().Sources[l.Entry]
	if answer.Failures < failuresForAlarm || tx.now.Sub(state.Alarmed) < alarmEvery {
		return
	}
	state.Alarmed = tx.now
	tx.saveSource(l.Entry, state)
	entry := tx.record(server, audit.Entry{
		Event: audit.LookUpFailing, Request: string(about), Detail: string(l.Entry),
		Params: map[string]string{"failures": fmt.Sprint(answer.Failures), "error": answer.Failure},
	})
	tx.tellAdmins(entry)
}
