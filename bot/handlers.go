package bot

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/internal/policy"
)

// An actionID names a button or a menu, or the purpose of a modal. Cards in
// Slack outlive any release, so an id is never reused for something else.
type actionID string

const (
	chooseOperation actionID = "choose"
	submitForm      actionID = "form"
	openChallenge   actionID = "challenge"
	openResponder   actionID = "responder"
	submitCode      actionID = "code"
	submitVouch     actionID = "vouch"
	denyRequest     actionID = "deny"
	cancelRequest   actionID = "cancel"
	revertGrant     actionID = "revert"
	settleRequest   actionID = "settle"
	breakGlass      actionID = "glass"
	acceptReview    actionID = "accept"
	flagReview      actionID = "flag"
	askAgain        actionID = "again"
	listRequests    actionID = "list"
	showRequest     actionID = "show"
	showOutput      actionID = "output"
	showOnce        actionID = "once"
	newRequest      actionID = "new"
	enrollDevice    actionID = "enroll"
	revokeDevice    actionID = "revoke"
	suspendSelf     actionID = "suspend"
	offboardLeaver  actionID = "offboard"
	refreshHome     actionID = "refresh"
	openInbox       actionID = "inbox"
	citeMessage     actionID = "cite"
	pasteInbox      actionID = "paste"
	commitInbox     actionID = "commit"
	discardInbox    actionID = "discard"
	editPolicy      actionID = "policy"
	justANotice     actionID = "notice"
	justASample     actionID = "sample" // must never get a handler
)

// A handler makes one call on the gate, and says what to show for it.
type handler func(*Bot, context.Context, *event) (reply, error)

// A click without a handler is only acknowledged. That is all that a link needs, and all
// that Refresh needs, since Home is drawn again after every click on it.
var handlers = map[eventKind]map[actionID]handler{
	command: {"": (*Bot).runCommand},
	click: {
		newRequest: (*Bot).pickOperation, citeMessage: (*Bot).pickOperation, chooseOperation: (*Bot).operationChosen,
		openChallenge: (*Bot).challengeClicked, denyRequest: (*Bot).denyClicked, cancelRequest: (*Bot).cancelClicked,
		revertGrant: (*Bot).revertClicked, settleRequest: (*Bot).settleClicked,
		breakGlass: (*Bot).breakGlassClicked, acceptReview: (*Bot).acceptClicked, flagReview: (*Bot).flagClicked,
		askAgain: (*Bot).againClicked, listRequests: (*Bot).listClicked, showRequest: (*Bot).showClicked, showOutput: (*Bot).outputClicked,
		enrollDevice: (*Bot).enrollClicked, revokeDevice: (*Bot).revokeClicked, suspendSelf: (*Bot).suspendClicked,
		offboardLeaver: (*Bot).offboardClicked, showOnce: (*Bot).showOnceClicked,
		openInbox: (*Bot).showInbox, pasteInbox: (*Bot).pasteClicked, editPolicy: (*Bot).policyClicked,
		commitInbox: (*Bot).commitClicked, discardInbox: (*Bot).discardClicked,
	},
	suggestion: {submitForm: (*Bot).searched},
	closing:    {denyRequest: (*Bot).denyClosed},
	submission: {
		submitForm: (*Bot).formSubmitted, submitCode: (*Bot).codeSubmitted, submitVouch: (*Bot).vouchSubmitted,
		denyRequest: (*Bot).denySubmitted, flagReview: (*Bot).flagSubmitted, pasteInbox: (*Bot).pasteSubmitted, editPolicy: (*Bot).policySubmitted,
	},
}

// stops reports whether the event denies, cancels, freezes, suspends or revokes. Such events
// have room of their own, so that they get through while the others wait for Slack's API.
func (e *event) stops() bool {
	if e.kind == command {
		return slices.Contains([]string{"freeze", "suspend", string(policy.Revoke)}, splitWord(e.typed.Reveal()).word)
	}
	return slices.Contains([]actionID{denyRequest, cancelRequest, suspendSelf, revokeDevice}, e.action)
}
