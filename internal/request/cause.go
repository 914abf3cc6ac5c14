package request

// A Cause is why a request does not go on, or why a person may not act on it.
type Cause string

// The causes. A hold stores its own.
const (
	Closed          Cause = "closed"
	TimedOut        Cause = "timed_out"
	Redefined       Cause = "redefined"
	NotVerified     Cause = "not_verified"
	NotApproved     Cause = "not_approved"
	TooEarly        Cause = "too_early"
	OutsideWindow   Cause = "outside_window"
	StricterRule    Cause = "stricter_rule" // holds at the moment of the start
	SameGrantBusy   Cause = "same_grant_busy"
	Unseen          Cause = "unseen"
	Objected        Cause = "objected"
	Frozen          Cause = "frozen"
	Cooldown        Cause = "cooldown"
	Unconfirmed     Cause = "unconfirmed"
	Lapsed          Cause = "lapsed"
	Abandoned       Cause = "abandoned"
	PreviewChanged  Cause = "preview_changed"
	NoPreview       Cause = "no_preview"
	Excluded        Cause = "excluded"
	NoOpenSeat      Cause = "no_open_seat"
	OwnRequest      Cause = "own_request"
	AlreadyApproved Cause = "already_approved"
	FullyApproved   Cause = "fully_approved"
	CommitsLost     Cause = "commits_lost"
	Denying         Cause = "denying" // somebody has the Deny dialog open
	TooFewApprovers Cause = "too_few_approvers"
	NotEntitled     Cause = "not_entitled"
	OwnDenial       Cause = "own_denial"
	OwnReview       Cause = "own_review"
	OwnBenefit      Cause = "own_benefit"
	NoGlass         Cause = "no_glass"
	NotWaiting      Cause = "not_waiting"
	Reviewed        Cause = "reviewed"
	NoGrant         Cause = "no_grant"
	NoRevertStep    Cause = "no_revert_step"
	NothingToSettle Cause = "nothing_to_settle"
)
