package request

// A Job is what an OpenID Connect issuer has signed about the CI job that asks.
type Job struct {
	Repository string `json:"repository"`
	Ref        string `json:"ref,omitempty"`
	Commit     string `json:"commit,omitempty"`
	Actor      string `json:"actor,omitempty"` // their login at the issuer
	ActorID    string `json:"actor_id,omitempty"`
	Run        string `json:"run"`
	Attempt    string `json:"attempt,omitempty"`
	ID         string `json:"id,omitempty"`  // tells the jobs of one Run apart; on GitLab, Run names the job itself
	Tag        bool   `json:"tag,omitempty"` // Ref is a tag, which GitLab's bare name does not show
}

// WholeRun returns what all the jobs of a run have in common. It is all that the
// second release stored, and its digest is part of requests' ids, so it never grows.
func (j *Job) WholeRun() Job {
	return Job{Repository: j.Repository, Ref: j.Ref, Commit: j.Commit, Actor: j.Actor, ActorID: j.ActorID, Run: j.Run, Attempt: j.Attempt}
}

// Facts returns the names and values that approvers see.
func (j *Job) Facts() (facts [][2]string) {
	var refType string
	if j.Tag {
		refType = "tag"
	}
	for _, fact := range [][2]string{
		{"repository", j.Repository}, {"ref", j.Ref}, {"ref_type", refType}, {"commit", j.Commit}, {"actor", j.Actor},
		{"run", j.Run}, {"attempt", j.Attempt}, {"job", j.ID},
	} {
		if fact[1] != "" {
			facts = append(facts, fact)
		}
	}
	return facts
}
