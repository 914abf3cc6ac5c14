package gate_test

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A change is a request for a built-in operation, as the model sees it.
type change struct {
	op       config.OperationName
	provedBy map[gate.UserID]gate.UserID // the codes that still stand: whose, and from which device
	entitled []gate.UserID               // whose code suffices
	apply    func()                      // what it does to the model
	done     bool
}

var builtinOperations = []config.OperationName{policy.Enroll, policy.Revoke, policy.Unlock, policy.Restore, policy.Unfreeze, policy.Settle, policy.Revert, policy.Loosen}

func (g *game) newKey() gate.UserID {
	g.keys++
	return gate.UserID(strconv.Itoa(g.keys))
}

// change has somebody ask for a built-in operation and answer for it. Whether it
// takes effect is up to the moves that follow.
func (g *game) change(m move, w *world) {
	c := &change{op: pick(m, builtinOperations...), provedBy: map[gate.UserID]gate.UserID{}, entitled: []gate.UserID{ada, abe}, apply: func() {}}
	d := g.draftChange(m, w, c)
	// Mostly somebody who may, with their own device.
	user := pick(move{Pick: m.Pick / 8}, append(slices.Repeat(c.entitled, 3), m.User)...)
	device := cmp.Or(g.device(user), "thief")
	if m.Stolen && m.Pick%3 == 0 {
		device = "thief"
	}
	var prompt gate.Prompt
	var err error
	if c.op == policy.Enroll {
		prompt, err = g.proposeKey(m.User, user, w, c)
	} else {
		prompt, err = w.Ask(ctx, as(user), d)
	}
	if g.expected(err); err != nil {
		return
	}
	g.changes[prompt.Ticket.Request] = c
	if g.did(m, func() error { return w.enter(user, prompt, w.code(device, prompt)) }) && device != "thief" {
		c.provedBy[user] = device
	}
}

// draftChange first brings about what the operation is for, where a move can.
func (g *game) draftChange(m move, w *world, c *change) policy.Draft {
	subject := pick(move{Pick: m.Pick / 8}, rae, sam, bystander)
	params := []string{policy.PersonParam, string(subject)}
	switch c.op {
	case policy.Enroll:
		c.entitled = append(c.entitled, m.User)
	case policy.Revoke:
		device := g.device(subject)
		params, c.apply = append(params, policy.FingerprintParam, fingerprint(device)), func() { g.revoked(subject, device) }
	case policy.Unlock:
		if prompt, err := w.Ask(ctx, as(ray), draft("solo", "guessed")); err == nil {
			g.expected(cmp.Or(w.guess(ray, prompt), w.guess(ray, prompt), w.guess(ray, prompt)))
			g.expected(w.Cancel(ctx, as(ray), prompt.Ticket.Request))
			g.wishes[prompt.Ticket.Request] = &wish{value: "guessed", stopped: true}
		}
		params[1] = string(ray)
	case policy.Restore:
		g.upset(move{Kind: "suspend", User: subject, Server: m.Server}, w)
		c.apply = func() { delete(g.suspended, subject) }
	case policy.Unfreeze:
		g.upset(move{Kind: "freeze", Server: m.Server}, w)
		params, c.apply = nil, func() { g.frozen = false }
	case policy.Settle:
		const solo, twoMinutes = 2, 2
		for _, step := range []move{{Kind: "ask", User: rae, Pick: solo}, {Kind: "help"}, {Kind: "work", Fault: "unacknowledged"}, {Kind: "wait", Pick: twoMinutes}, {Kind: "work"}} {
			g.play(step)
		}
		id, _ := g.recent(move{}, func(wi *wish) bool { return wi.uncertain })
		return settlement(id, "succeeded")
	case policy.Revert:
		id, wi := g.recent(m, func(wi *wish) bool { return (wi.op == "grant" || wi.op == "lend") && !wi.started.IsZero() })
		if wi != nil {
			c.entitled, c.apply = []gate.UserID{wi.requester, sam, sue, ada}, func() { wi.early = true }
		}
		return earlyRevert(id)
	case policy.Loosen:
		g.expected(errOf(w.SetPolicy(ctx, as(rae), capacity(2), capacity(1))))
		c.entitled, params = []gate.UserID{rae, ray, ada}, []string{"north", "allowed", "south", "allowed", "capacity", "2"}
		c.apply = func() { g.require(!g.frozen, "the policy was loosened during a freeze") }
	}
	return builtin(c.op, params...)
}

// proposeKey needs only the owner's chat account. It returns the voucher's challenge.
func (g *game) proposeKey(owner, voucher gate.UserID, w *world, c *change) (gate.Prompt, error) {
	key := g.newKey()
	c.apply = func() { g.devices[owner] = append(g.devices[owner], key) }
	prompt, err := w.Ask(ctx, as(owner), enrolment(key))
	if err != nil {
		return prompt, err
	}
	g.changes[prompt.Ticket.Request] = c
	if err := w.enter(owner, prompt, w.code(key, prompt)); err != nil {
		return prompt, err
	}
	return w.Challenge(ctx, as(voucher), prompt.Ticket.Request, fingerprint(key))
}

// judgeChanges requires a code that still stands behind each change that has taken effect.
func (m *model) judgeChanges(w *world) {
	for id, c := range m.changes {
		if c.done || w.request(id).State != request.Succeeded {
			continue
		}
		m.require(!m.slackDown && slices.ContainsFunc(c.entitled, func(user gate.UserID) bool {
			return c.provedBy[user] != "" && !m.guests[user] && !m.suspended[user]
		}), "%+v took effect without a code from somebody entitled", c)
		c.done = true
		c.apply()
	}
}

// judgePeople shows that nothing but the changes that were judged has had an effect.
func (m *model) judgePeople(w *world) {
	m.require((read(w, gate.Reader.Installation).Freeze != nil) == m.frozen, "frozen should be %v", m.frozen)
	for user, devices := range m.devices {
		p := w.person(user)
		same := slices.EqualFunc(p.Devices, devices, func(d gate.Device, name gate.UserID) bool { return string(d.Fingerprint) == fingerprint(name) })
		m.require(same && p.Suspended == m.suspended[user], "%+v should have the devices %v, and suspended %v", p, devices, m.suspended[user])
	}
}
