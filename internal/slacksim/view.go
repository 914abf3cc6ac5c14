package slacksim

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

// A ViewID names a modal or a Home tab.
type ViewID string

// A View is a modal or a Home tab as it stood at one moment.
type View struct {
	blockkit.View
	ID       ViewID            `json:"id"`
	Hash     string            `json:"hash"`
	Root     ViewID            `json:"root_view_id"`
	Previous ViewID            `json:"previous_view_id,omitempty"`
	Values   Values            `json:"values"`
	Errors   map[string]string `json:"errors,omitempty"` // of the last submission, by block id
	Reading  blockkit.Reading  `json:"reading"`
}

// String returns what a person reads, apart from what the inputs hold.
func (v View) String() string {
	lines := []string{v.Reading.Text}
	for _, b := range v.Blocks {
		if problem, ok := v.Errors[b.BlockID]; ok {
			lines = append(lines, b.Label.Text+": "+problem)
		}
	}
	return strings.Join(lines, "\n")
}

// A window holds a view that is on screen.
type window struct {
	View
	client *Client // nil for Home
}

// A trigger lets the bot open or push one modal.
type trigger struct {
	client *Client
	from   ViewID // the modal in which the person acted, if any
	issued time.Time
	used   bool
}

const maxStack = 3

func (s *Sim) newTrigger(c *Client, from ViewID) string {
	id := s.newID("trigger.")
	s.triggers[id] = &trigger{client: c, from: from, issued: s.now()}
	return id
}

// exchange spends the call's trigger on its view.
func (s *Sim) exchange(args arguments) (*trigger, blockkit.View, *refusal) {
	view, refused := parseView(args["view"], blockkit.Modal)
	switch t := s.triggers[args["trigger_id"]]; {
	case refused != nil:
	case t == nil:
		refused = invalid("invalid_trigger_id", "no such trigger was issued")
	case t.used:
		refused = refuse("exchanged_trigger_id")
	case s.now().Sub(t.issued) > s.options.Deadline:
		refused = refuse("expired_trigger_id")
	case s.external(view.ExternalID) != nil:
		refused = refuse("duplicate_external_id")
	default:
		t.used = true
		return t, view, nil
	}
	return nil, view, refused
}

func parseView(data string, want blockkit.Type) (blockkit.View, *refusal) {
	view, err := blockkit.ParseView([]byte(data), want)
	switch {
	case errors.Is(err, blockkit.ErrTooLarge):
		return view, invalid("view_too_large", "%v", err)
	case err != nil:
		return view, invalid("invalid_arguments", "%v", err)
	}
	return view, nil
}

func (s *Sim) external(id string) *window {
	if id != "" {
		for _, w := range s.modals {
			if w.ExternalID == id {
				return w
			}
		}
	}
	return nil
}

// show puts a new definition in a window.
func (s *Sim) show(w *window, view blockkit.View) {
	w.View.View, w.Hash, w.Errors = view, s.newTS(), nil
	w.Values = carryOver(w.Values, view.Blocks)
	w.Reading = blockkit.ReadView(view, s.name)
}

func (s *Sim) newWindow(c *Client) *window {
	id := ViewID(s.newID("V"))
	return &window{View{ID: id, Root: id}, c}
}

func (s *Sim) push(c *Client, view blockkit.View) (*window, *refusal) {
	if len(c.stack) == maxStack {
		return nil, invalid("push_limit_reached", "%d modals are open already", maxStack)
	}
	w := s.newWindow(c)
	if top := c.top(); top != nil {
		w.Root, w.Previous = top.Root, top.ID
	}
	s.show(w, view)
	c.stack, s.modals[w.ID] = append(c.stack, w), w
	return w, nil
}

// closeFrom closes a client's modals from the given depth up.
func (s *Sim) closeFrom(c *Client, depth int) {
	for _, w := range c.stack[depth:] {
		delete(s.modals, w.ID)
	}
	c.stack = slices.Delete(c.stack, depth, len(c.stack))
}

func viewResult(w *window, refused *refusal) (object, *refusal) {
	if refused != nil {
		return nil, refused
	}
	return object{"view": w.wire()}, nil
}

func (s *Sim) viewsOpen(args arguments) (object, *refusal) {
	t, view, refused := s.exchange(args)
	if refused != nil {
		return nil, refused
	}
	s.closeFrom(t.client, 0)
	return viewResult(s.push(t.client, view))
}

func (s *Sim) viewsPush(args arguments) (object, *refusal) {
	t, view, refused := s.exchange(args)
	if refused != nil {
		return nil, refused
	}
	if s.modals[t.from] == nil {
		return nil, refuse("not_found")
	}
	return viewResult(s.push(t.client, view))
}

func (s *Sim) viewsUpdate(args arguments) (object, *refusal) {
	w := s.modals[ViewID(args["view_id"])]
	if w == nil {
		w = s.external(args["external_id"])
	}
	view, refused := parseView(args["view"], blockkit.Modal)
	if refused == nil && w == nil {
		refused = refuse("not_found")
	}
	if refused != nil {
		return nil, refused
	}
	return viewResult(w, s.replace(w, view, args["hash"]))
}

func (s *Sim) viewsPublish(args arguments) (object, *refusal) {
	view, refused := parseView(args["view"], blockkit.Home)
	if refused != nil {
		return nil, refused
	}
	user := UserID(args["user_id"])
	if _, ok := s.users[user]; !ok {
		return nil, invalid("invalid_arguments", "no user %q", user)
	}
	w, hash := s.homes[user], args["hash"]
	if w == nil {
		w, hash = s.newWindow(nil), ""
		s.homes[user] = w
	}
	return viewResult(w, s.replace(w, view, hash))
}

func (s *Sim) replace(w *window, view blockkit.View, hash string) *refusal {
	if hash != "" && hash != w.Hash {
		return refuse("hash_conflict")
	}
	s.show(w, view)
	return nil
}

// wire returns the view as Slack hands it back.
func (v View) wire() object {
	var previous any
	if v.Previous != "" {
		previous = v.Previous
	}
	return object{
		"id": v.ID, "type": v.Type, "hash": v.Hash, "root_view_id": v.Root, "previous_view_id": previous,
		"team_id": TeamID, "app_installed_team_id": TeamID, "app_id": AppID, "bot_id": BotID,
		"title": v.Title, "submit": v.Submit, "close": v.Close, "blocks": readBack(v.Blocks),
		"private_metadata": v.PrivateMetadata, "callback_id": v.CallbackID, "external_id": v.ExternalID,
		"clear_on_close": v.ClearOnClose, "notify_on_close": v.NotifyOnClose,
		"state": v.Values.wire(v.Blocks),
	}
}
