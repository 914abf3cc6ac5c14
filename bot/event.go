package bot

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/screening"
)

// An event is one thing that a person did, by either transport. It is decoded
// here and not by slack-go, which rejects a whole payload for a block or an
// empty list that it does not expect.
type event struct {
	kind        eventKind
	user        gate.UserID
	trigger     string
	responseURL secret.Value[string]
	typed       secret.Value[string] // a command's text, or a search's

	action actionID // the button or menu, or the submitted view's purpose
	value  string

	surface surface
	viewID  string
	viewFor actionID
	memo    memo
	inputs  secret.Value[map[string]input] // by action id
}

type eventKind string

const (
	ignored    eventKind = "ignored"
	command    eventKind = "command"
	click      eventKind = "click"
	submission eventKind = "submission"
	closing    eventKind = "closing" // of a modal that asked to be told
	suggestion eventKind = "search"  // somebody types in a menu that searches
	homeOpened eventKind = "home"
)

// A surface is where a click or a submission happened.
type surface string

const (
	inModal surface = "modal"
	inHome  surface = "home"
)

// A memo is what a modal carries from one step to the next. The gate trusts
// none of it: it only says what the person is looking at.
type memo struct {
	Operation config.OperationName `json:"operation,omitempty"`
	Source    screening.ID         `json:"source,omitempty"`
	Request   request.ID           `json:"request,omitempty"`
	Challenge string               `json:"challenge,omitempty"`
	Policy    screening.Policy     `json:"policy,omitzero"`
	Preview   string               `json:"preview,omitempty"`
	Candidate string               `json:"candidate,omitempty"` // digest of the previewed text
	FromHome  bool                 `json:"from_home,omitempty"`
	Doubted   bool                 `json:"doubted,omitempty"` // the form has said what was ambiguous
	// Overridden names the parameters for which something other than the default was typed.
	Overridden []string `json:"overridden,omitempty"`
	ByLink     bool     `json:"by_link,omitempty"` // the requester's device can post its answer
}

// An input is the state of one of a modal's controls.
type input struct {
	block string

	Value    string          `json:"value"`
	User     string          `json:"selected_user"`
	Users    []string        `json:"selected_users"`
	Selected selectedValue   `json:"selected_option"`
	Several  []selectedValue `json:"selected_options"`
	Time     int64           `json:"selected_date_time"`
}

type selectedValue struct {
	Value string `json:"value"`
}

// text returns what was entered, with several choices joined by commas.
func (in input) text() string {
	if in.Time != 0 {
		return time.Unix(in.Time, 0).UTC().Format(time.RFC3339)
	}
	several := in.Users
	for _, option := range in.Several {
		several = append(several, option.Value)
	}
	return cmp.Or(in.Value, in.User, in.Selected.Value, strings.Join(several, ","))
}

func (e *event) input(id string) string { return e.inputs.Reveal()[id].text() }

// actor relies on Slack giving each command, click and submission its own trigger.
func (e *event) actor() gate.Actor { return gate.Actor{User: e.user, Event: e.trigger} }

func (e *event) request() request.ID { return request.ID(e.value) }

// draftAbout asks for a built-in operation on the request whose button was clicked.
func (e *event) draftAbout(op config.OperationName) policy.Draft {
	return policy.Draft{Operation: op, Params: map[string]string{policy.RequestParam: e.value}}
}

func commandEvent(user, text, trigger, responseURL string) *event {
	return &event{kind: command, user: gate.UserID(user), typed: secret.New(text), trigger: trigger, responseURL: secret.New(responseURL)}
}

func decodeCommand(payload []byte) (*event, error) {
	var p struct {
		User        string `json:"user_id"`
		Text        string `json:"text"`
		Trigger     string `json:"trigger_id"`
		ResponseURL string `json:"response_url"`
	}
	err := json.Unmarshal(payload, &p)
	return commandEvent(p.User, p.Text, p.Trigger, p.ResponseURL), err
}

type interaction struct {
	Type        string `json:"type"`
	Trigger     string `json:"trigger_id"`
	ResponseURL string `json:"response_url"`
	Menu        string `json:"action_id"` // in which somebody searches
	Query       string `json:"value"`
	User        struct {
		ID gate.UserID `json:"id"`
	} `json:"user"`
	Actions []struct {
		ID actionID `json:"action_id"`
		input
	} `json:"actions"`
	View struct {
		ID       string   `json:"id"`
		Type     surface  `json:"type"`
		Callback actionID `json:"callback_id"`
		Metadata string   `json:"private_metadata"`
		State    struct {
			Values json.RawMessage `json:"values"`
		} `json:"state"`
	} `json:"view"`
}

func decodeInteraction(payload []byte) (*event, error) {
	var p interaction
	if err := request.Unmarshal(payload, &p); err != nil {
		return nil, err
	}
	e := &event{
		kind: ignored, user: p.User.ID, trigger: p.Trigger, responseURL: secret.New(p.ResponseURL),
		surface: p.View.Type, viewID: p.View.ID, viewFor: p.View.Callback,
	}
	switch {
	case p.Type == "view_submission":
		e.kind, e.action = submission, p.View.Callback
	case p.Type == "view_closed":
		e.kind, e.action = closing, p.View.Callback
	case p.Type == "block_suggestion":
		e.kind, e.action, e.value, e.typed = suggestion, p.View.Callback, p.Menu, secret.New(p.Query)
	case p.Type == "block_actions" && len(p.Actions) == 1:
		e.kind, e.action, e.value = click, p.Actions[0].ID, p.Actions[0].text()
	}
	if p.View.Metadata != "" {
		if err := json.Unmarshal([]byte(p.View.Metadata), &e.memo); err != nil {
			return nil, err
		}
	}
	e.memo.FromHome = e.memo.FromHome || e.surface == inHome

	var blocks map[string]map[string]input
	if values := p.View.State.Values; len(values) > len("[]") { // Slack has sent [] for no values
		if err := json.Unmarshal(values, &blocks); err != nil {
			return nil, err
		}
	}
	inputs := map[string]input{}
	for block, controls := range blocks {
		for id, in := range controls {
			in.block = block
			inputs[id] = in
		}
	}
	e.inputs = secret.New(inputs)
	return e, nil
}

// decodeEvent also returns the challenge of a url_verification.
func decodeEvent(payload []byte) (e *event, challenge string, err error) {
	var p struct {
		Challenge string `json:"challenge"`
		Event     struct {
			Type string          `json:"type"`
			User json.RawMessage `json:"user"` // an object in some events
			Tab  string          `json:"tab"`
		} `json:"event"`
	}
	e = &event{kind: ignored}
	if err = json.Unmarshal(payload, &p); err == nil && p.Event.Type == "app_home_opened" && p.Event.Tab == "home" {
		e.kind, err = homeOpened, json.Unmarshal(p.Event.User, &e.user)
	}
	return e, p.Challenge, err
}
