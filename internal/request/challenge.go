package request

// A Fate says what has become of a challenge.
type Fate string

// The fates. The API shows them.
const (
	ChallengeOpen     Fate = "open" // an answer to it would count now
	ChallengeAnswered Fate = "answered"
	ChallengeReplaced Fate = "replaced"
	ChallengeExpired  Fate = "expired"
	ChallengeClosed   Fate = "closed" // for any other cause, such as that the request has moved on
)
