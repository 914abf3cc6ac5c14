package policy

import (
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

// Job returns what the runner needs for one of a request's steps. If the operation
// has an executor, the job is the webhook to that executor.
func (p *Policy) Job(r *request.Request, op *config.Operation, phase runner.Phase, step config.Step) runner.Job {
	job := runner.Job{
		Phase: phase, Step: op.OnServer(step), Dir: p.Dir, Site: p.Site, Request: string(r.ID),
		Operation: op, Params: r.Params, Texts: r.Texts, Reason: r.Reason, Requester: string(r.Requester),
	}
	if phase == runner.PreviewPhase { // a preview must print the same before and after the approvals
		r = new(*r)
		r.Approvals = nil
	}
	for _, approval := range r.Approvals {
		job.Approvers = append(job.Approvers, approval.User)
	}
	for _, proof := range r.Proofs() {
		if proof.Signed.Signature != "" {
			job.Signatures = append(job.Signatures, proof.Signed)
		}
	}
	return job
}
