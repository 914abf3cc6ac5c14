// Package config loads and validates Countersign's configuration.
// docs/configuration.md describes every setting.
package config

import "time"

// A Config is a valid configuration, with defaults filled in.
type Config struct {
	Dir           string // the file's folder, absolute; commands run in it
	Site          string
	Database      string // an absolute path, or a postgres:// URL, which must not be printed
	Listen        string
	MetricsListen string // empty: metrics are not served
	ResponderURL  string // empty: people answer with the command alone
	PublicURL     string `json:",omitzero"` // where devices reach the server, without a last slash; empty: they do not
	Slack         Slack
	Groups        map[GroupName]Group
	Screening     GroupName // who may see and change the inbox; empty: nobody
	Verification  Verification
	Limits        Limits
	Operations    []Operation // in the file's order
	OIDC          []Trust     `json:",omitzero"` // in the file's order
	Retention     Retention   `json:",omitzero"`

	Executors map[ExecutorName]ExecutorEntry `json:",omitzero"`
	// Executor is set if the file is an executor's own, which only [LoadAny] and [ParseAny] take.
	// Dir, Site, Listen, Database, Groups, Operations and Included are then filled in too.
	Executor *Executor `json:"-"`
	// Included are the absolute paths of the included files. They are left out of the JSON,
	// so that moving a setting to another file does not count as a change.
	Included []string `json:"-"`
}

// Slack says how the bot reaches Slack.
type Slack struct {
	Mode    SlackMode
	Channel ChannelID
	APIURL  string    // ends with a slash
	Notices ChannelID `json:",omitzero"` // for housekeeping; empty: Channel
}

// A SlackMode is how Slack delivers commands and clicks.
type SlackMode string

// The modes.
const (
	SocketMode SlackMode = "socket"
	HTTPMode   SlackMode = "http"
)

type (
	// A UserID is a Slack user's id, which starts with U or W.
	UserID string
	// A UserGroupID is a Slack user group's id, which starts with S.
	UserGroupID string
	// A ChannelID is a Slack channel's id.
	ChannelID string
	// A GroupName names one of the configuration's groups.
	GroupName string
)

// Verification holds the settings of challenges and the lockout.
type Verification struct {
	ChallengeTTL  time.Duration
	MidnightGrace time.Duration
	MaxAttempts   int
	Window        time.Duration
	Lockout       time.Duration
}

// Retention says how long things are stored. The audit log is kept permanently.
type Retention struct {
	Output time.Duration // after its request has ended; 0: permanently
}

// Limits bounds how fast new requests may be made.
type Limits struct {
	UserRequestsPerMinute int
	RequestsPerMinute     int
}
