package screening

import "errors"

// ErrVoid is why [State.Commit] refuses a preview that no longer holds.
var ErrVoid = errors.New("the preview is void: the policy or the inbox has changed; preview again")

// A State is an accepted inbox under a policy. It is a plain value that can be
// stored as JSON; methods return the next state and leave their receiver alone.
type State struct {
	Policy Policy `json:"policy"`
	Inbox  Inbox  `json:"inbox"`
	// Revision counts changes, so a change that is undone still voids a preview.
	Revision int64 `json:"revision"`
}

// A Preview is a valid candidate, tied to the state that it was shown under.
// Its decisions are [Decide] of its inbox and that state's policy.
type Preview struct {
	Inbox    Inbox `json:"inbox"`
	Revision int64 `json:"revision"`
}

// Preview parses a candidate inbox. What it returns with an error can never be
// committed.
func (s State) Preview(candidate []byte) (Preview, error) {
	inbox, err := Parse(candidate)
	if err != nil {
		return Preview{Revision: -1}, err
	}
	return Preview{Inbox: inbox, Revision: s.Revision}, nil
}

// Commit replaces the whole inbox with the previewed one. That is itself a
// change, so it voids this preview and every other. With an error it returns s.
func (s State) Commit(p Preview) (State, error) {
	if p.Inbox == nil || p.Revision != s.Revision {
		return s, ErrVoid
	}
	// Anyone can build a Preview. Parsing it again keeps out an inbox that could
	// be stored but not read back, and gives the state its own copy.
	data, err := p.Inbox.MarshalJSON()
	if err != nil {
		return s, err
	}
	if err := s.Inbox.UnmarshalJSON(data); err != nil {
		return s, err
	}
	s.Revision++
	return s, nil
}

// WithPolicy sets the policy and, if it differs, voids every preview. With an
// error it returns s.
func (s State) WithPolicy(p Policy) (State, error) {
	if err := p.Validate(); err != nil {
		return s, err
	}
	if p != s.Policy {
		s.Policy = p
		s.Revision++
	}
	return s, nil
}
