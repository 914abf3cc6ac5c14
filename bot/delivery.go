package bot

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/screening"
)

// A delivery is one thing that a person did, by either transport. It is decoded
// here and not by slack-go, which rejects a whole payload for a block or an
// empty list that it does not expect.
type delivery struct {
	kind        deliveryKind
	user        gate.UserID
	trigger     string
	responseURL secret.Value[string]
	typed       secret.Value[string] // a command's text

	action actionID // the button or menu, or the submitted view's purpose
	value  string

	surface surface
	viewID  string
	viewFor actionID
	memo    memo
	inputs  secret.Value[map[string]input] // by action id
}

type deliveryKind string

const (
	ignored    deliveryKind = "ignored"
	command    deliveryKind = "command"
	click      deliveryKind = "click"
	submission deliveryKind = "submission"
	homeOpened deliveryKind = "home"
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
	Request   gate.RequestID       `json:"request,omitempty"`
	Challenge string               `json:"challenge,omitempty"`
	Policy    screening.Policy     `json:"policy,omitzero"`
	Preview   string               `json:"preview,omitempty"`
	Candidate string               `json:"candidate,omitempty"` // digest of the previewed text
	FromHome  bool                 `json:"from_home,omitempty"`
}

// An input is the state of one of a modal's controls.
type input struct {
	block string

	Value    string          `json:"value"`
	User     string          `json:"selected_user"`
	Users    []string        `json:"selected_users"`
	Selected selectedValue   `json:"selected_option"`
	Several  []selectedValue `json:"selected_options"`
}

type selectedValue struct {
	Value string `json:"value"`
}

// text returns what was entered, with several choices joined by commas.
func (in input) text() string {
	several := in.Users
	for _, option := range in.Several {
		several = append(several, option.Value)
	}
	return cmp.Or(in.Value, in.User, in.Selected.Value, strings.Join(several, ","))
}

func (d *delivery) input(id string) string { return d.inputs.Reveal()[id].text() }

// caller relies on Slack giving each command, click and submission its own trigger.
func (d *delivery) caller() gate.Caller { return gate.Caller{User: d.user, Delivery: d.trigger} }

func (d *delivery) request() gate.RequestID { return gate.RequestID(d.value) }

func commandDelivery(user, text, trigger, responseURL string) *delivery {
	return &delivery{kind: command, user: gate.UserID(user), typed: secret.New(text), trigger: trigger, responseURL: secret.New(responseURL)}
}

func decodeCommand(payload []byte) (*delivery, error) {
	var p struct {
		User        string `json:"user_id"`
		Text        string `json:"text"`
		Trigger     string `json:"trigger_id"`
		ResponseURL string `json:"response_url"`
	}
	err := json.Unmarshal(payload, &p)
	return commandDelivery(p.User, p.Text, p.Trigger, p.ResponseURL), err
}

type interaction struct {
	Type        string `json:"type"`
	Trigger     string `json:"trigger_id"`
	ResponseURL string `json:"response_url"`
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

func decodeInteraction(payload []byte) (*delivery, error) {
	var p interaction
	if err := json.Unmarshal(payload, &p); err != nil {
		return nil, err
	}
	d := &delivery{
		kind: ignored, user: p.User.ID, trigger: p.Trigger, responseURL: secret.New(p.ResponseURL),
		surface: p.View.Type, viewID: p.View.ID, viewFor: p.View.Callback,
	}
	switch {
	case p.Type == "view_submission":
		d.kind, d.action = submission, p.View.Callback
	case p.Type == "block_actions" && len(p.Actions) == 1:
		d.kind, d.action, d.value = click, p.Actions[0].ID, p.Actions[0].text()
	}
	if p.View.Metadata != "" {
		if err := json.Unmarshal([]byte(p.View.Metadata), &d.memo); err != nil {
			return nil, err
		}
	}
	d.memo.FromHome = d.memo.FromHome || d.surface == inHome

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
	d.inputs = secret.New(inputs)
	return d, nil
}

// decodeEvent also returns the challenge of a url_verification.
func decodeEvent(payload []byte) (d *delivery, challenge string, err error) {
	var p struct {
		Challenge string `json:"challenge"`
		Event     struct {
			Type string          `json:"type"`
			User json.RawMessage `json:"user"` // an object in some events
			Tab  string          `json:"tab"`
		} `json:"event"`
	}
	d = &delivery{kind: ignored}
	if err = json.Unmarshal(payload, &p); err == nil && p.Event.Type == "app_home_opened" && p.Event.Tab == "home" {
		d.kind, err = homeOpened, json.Unmarshal(p.Event.User, &d.user)
	}
	return d, p.Challenge, err
}
