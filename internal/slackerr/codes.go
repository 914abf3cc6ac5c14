package slackerr

import "slices"

// The names of failures that have no code of Slack's, or one that is not listed here.
const (
	NoAnswer  = "no_answer"
	HTTPError = "http_error"
	Other     = "other"
)

// The codes that more than one part of the program acts on.
const (
	RateLimited  = "ratelimited"
	MissingScope = "missing_scope"
)

var (
	// BadToken lists the codes by which Slack rejects a token.
	BadToken = []string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"}
	// Outage lists the codes by which Slack admits to trouble of its own.
	Outage = []string{"internal_error", "fatal_error", "service_unavailable", "request_timeout"}

	// Names lists every name under which a failure is counted.
	Names = slices.Concat(BadToken, Outage, []string{
		NoAnswer, HTTPError, Other, RateLimited, MissingScope,
		"channel_not_found", "not_in_channel", "is_archived", "messages_tab_disabled", "app_access_restricted", "restricted_action",
		"invalid_blocks", "invalid_arguments", "msg_too_long", "msg_blocks_too_long", "view_too_large",
		"message_not_found", "cant_update_message", "expired_trigger_id", "exchanged_trigger_id", "not_found", "not_enabled",
		"user_not_found", "user_not_visible", "no_such_subteam", "plan_upgrade_required",
	})
)

// Name returns the one of [Names] that stands for a code.
func Name(code string) string {
	if slices.Contains(Names, code) {
		return code
	}
	return Other
}
