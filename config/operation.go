package config

import (
	"strings"
	"time"
)

// An OperationName is an operation's key in the file, in lower case.
type OperationName string

// A Risk tells approvers how careful to be. It changes no rule.
type Risk string

// The risks.
const (
	Low      Risk = "low"
	High     Risk = "high"
	Critical Risk = "critical"
)

// An Operation is something that people may ask to have run.
type Operation struct {
	Name       OperationName
	Title      string
	Risk       Risk
	Requesters GroupName
	Approvers  GroupName     // empty with Quorum or Rules, and may be when Approvals is 0
	Approvals  int           // with Quorum or Rules, the most that a request can need
	Expires    time.Duration // time to collect approvals
	Cooldown   time.Duration
	Delay      time.Duration // the veto window
	Params     []Param       // in the file's order
	Preview    *Step         // optional, and always a command
	Run        Step
	Revert     *Revert // optional

	Quorum     Quorum      `json:",omitzero"` // if approvals names groups; read it with [Operation.AllRules]
	Rules      []Rule      `json:",omitzero"` // read them with [Operation.AllRules]
	Exclude    []string    `json:",omitzero"` // user parameters whose people cannot approve
	Channel    ChannelID   `json:",omitzero"` // empty: Slack.Channel
	Reason     Reason      `json:",omitzero"`
	Window     *Schedule   `json:",omitzero"` // when it may start; nil: at any time
	StartAt    string      `json:",omitzero"` // the time parameter before which it does not start
	BreakGlass *BreakGlass `json:",omitzero"` // optional
	Signed     bool        `json:",omitzero"` // it takes only long answers

	// ConfirmByLink lets a requester's device post its answer. It is the operation's confirm setting, or else verification.confirm.
	ConfirmByLink bool `json:",omitzero"`
	// Executor performs all the steps, if it is set; see [Operation.OnServer]. It is nil in the executor's own configuration.
	Executor *ExecutorEntry `json:",omitzero"`
}

// Param finds a parameter by its name.
func (op Operation) Param(name string) (Param, bool) {
	for _, p := range op.Params {
		if p.Name == name {
			return p, true
		}
	}
	return Param{}, false
}

// Operation finds an operation by its name in any letter case.
func (c *Config) Operation(name OperationName) (*Operation, bool) {
	for i := range c.Operations {
		if strings.EqualFold(string(c.Operations[i].Name), string(name)) {
			return &c.Operations[i], true
		}
	}
	return nil, false
}

// A Step is exactly one of a command, a webhook, or the caller's own command.
type Step struct {
	Command    []string // with {name} for a parameter's value
	Env        []string // names of the server's variables that the command also gets
	Webhook    string
	Secret     string // name of the variable that holds the webhook's signing secret
	Caller     bool
	Timeout    time.Duration
	Idempotent bool // safe to try again

	SetEnv []Variable `json:",omitzero"` // further variables, in the order of their names

	Stdin        string `json:",omitzero"` // the text parameter that a command reads
	Show         Show   `json:",omitzero"` // of a preview
	SecretOutput bool   `json:",omitzero"` // of a run: its requester sees it once, and nothing keeps it
}

// A Variable is given to a command with a plain value, or that of one of the server's.
type Variable struct {
	Name  string
	Value string `json:",omitzero"`
	From  string `json:",omitzero"` // the server's variable; if that is not set, neither is this
}

// A Revert undoes an operation some time after it started.
type Revert struct {
	After time.Duration // with AfterParam, the longest that can be asked for
	Step
	AfterParam string `json:",omitzero"` // the duration parameter that says when
	Supersede  bool   `json:",omitzero"` // a later grant of the same access takes over this one's revert
}
