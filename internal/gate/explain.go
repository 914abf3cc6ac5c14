package gate

import "github.com/countersign-bot/countersign/internal/request"

// Explain puts one of the rules' causes into words.
func Explain(r *request.Request, cause request.Cause) string { return explain(r, cause).Message }

func explain(r *request.Request, cause request.Cause) *Refusal {
	switch cause {
	case request.Closed:
		return refuse(Conflict, "Request "+string(r.ID)+" is no longer open: its state is "+string(r.State)+".")
	case request.TimedOut:
		return refuse(Conflict, "Request "+string(r.ID)+" has expired.")
	case request.Cooldown:
		return inCooldown(r.Operation)
	case request.CommitsLost:
		return errLost
	case request.Denying:
		return refuse(Conflict, "Somebody who may deny it has opened the Deny dialog.")
	case request.TooFewApprovers:
		return refuse(Conflict, "Too few of its approvers can approve.")
	case request.NotEntitled:
		return refuse(Forbidden, "You are in no group that may do this.")
	case request.OwnDenial:
		return refuse(Forbidden, "This is your own request. Use Cancel to withdraw it.")
	case request.OwnReview:
		return refuse(Forbidden, "Somebody else must review this.")
	case request.OwnBenefit:
		return refuse(Forbidden, "You asked for that request, or it names you, so another admin must do this. On the host, 'countersign admin settle' can.")
	case request.NoGlass:
		return refuse(Forbidden, "The configuration lets nobody break glass for "+string(r.Operation)+".")
	case request.NotWaiting:
		return refuse(Conflict, "Glass can be broken only for a request that you have confirmed, and that is waiting.")
	case request.Reviewed:
		return refuse(Conflict, "Request "+string(r.ID)+" is not waiting for a review.")
	case request.NoGrant:
		if r.Grant.Is(request.GrantSuperseded) {
			return refuse(Conflict, "The grant of "+string(r.ID)+" was superseded by "+string(r.Grant.Successor)+", whose revert ends both.")
		}
		return refuse(Conflict, "Request "+string(r.ID)+" has no active grant.")
	case request.NoRevertStep:
		return refuse(Conflict, "The configuration has no revert step for "+string(r.Operation)+". Undo the grant by other means, and settle it.")
	case request.NothingToSettle:
		return refuse(Conflict, "Request "+string(r.ID)+" has no unknown outcome or failed revert to settle.")
	case request.PreviewChanged:
		return refuse(Conflict, "The preview has changed since approval, so nothing was run.")
	case request.Redefined:
		return refuse(Conflict, "The operation's definition changed after the request was made, so the request is void.")
	case request.NotVerified:
		return errNoSuchRequest
	case request.NotApproved:
		return refuse(Conflict, "The request does not have its approvals yet.")
	case request.TooEarly:
		return refuse(TooSoon, "The request must wait for its start time.")
	case request.OutsideWindow:
		if r.MayBreakGlass {
			return refuse(Conflict, "Its schedule does not open within 30 days, so only breaking glass can start it.")
		}
		return refuse(Conflict, sentence(request.ErrTooFar))
	case request.StricterRule:
		return refuse(Conflict, "At the time of its start the rules were stricter than the one it was asked under, so nothing was run. Ask again to see what is needed now.")
	case request.SameGrantBusy:
		return refuse(Conflict, "An earlier grant of the same is being made or reverted.")
	case request.Excluded:
		return refuse(Forbidden, "You cannot approve a request that is about you.")
	case request.NoOpenSeat:
		return refuse(Conflict, "Your approval would fill no open seat: the request is waiting for another group.")
	case request.Objected:
		return refuse(Conflict, "Somebody has denied it, and could not be checked yet.")
	case request.Unseen:
		return refuse(Conflict, "Its veto window has not begun, since its card could not be shown.")
	case request.Frozen:
		return errFrozen
	case request.Unconfirmed:
		return refuse(Unconfirmed, "Waiting to confirm that everybody is still entitled.")
	case request.Lapsed:
		return refuse(Conflict, "The person or device that gave the code is no longer entitled to.")
	case request.Abandoned:
		return refuse(Conflict, "The person behind the request, or everybody who holds its token, is suspended or deactivated.")
	case request.NoPreview:
		return refuse(Conflict, "The preview of what will be affected is not there yet. Try again in a moment.")
	case request.OwnRequest:
		return refuse(Forbidden, "You cannot approve your own request.")
	case request.AlreadyApproved:
		return refuse(Conflict, "You have approved this request already.")
	case request.FullyApproved:
		return refuse(Conflict, "This request has all the approvals that it needs.")
	}
	return refuse(Conflict, "The request cannot go on.") // a later release stored the cause
}
