package gate_test

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func (g *game) ask(m move, w *world) {
	wi := &wish{value: strconv.Itoa(len(g.order)), byToken: m.Kind == "token", proofs: map[gate.UserID]time.Time{}, provedBy: map[gate.UserID]gate.UserID{}}
	if m.Pick%11 == 10 {
		wi.value = failing
	}
	var act func() error
	if wi.byToken {
		wi.op, wi.requester = pick[config.OperationName](m, "deploy", "deploy", "solo"), "token:ci"
		command := map[config.OperationName][]string{"deploy": deployCommand}[wi.op]
		act = func() error {
			p, err := w.Pipeline(ctx, g.bearer)
			if g.require((err != nil) == g.suspended[tokenHolder], "the token gave %v", err); err != nil {
				return err
			}
			return askErr(p, draft(wi.op, wi.value), command, "")
		}
	} else {
		wi.op = pick[config.OperationName](m, "delete", "delete", "solo", "pair", "previewed", "delayed", "grant", "lend")
		wi.requester = cmp.Or(map[gate.UserID]gate.UserID{sam: rae, sue: ray, abe: ada}[m.User], m.User) // mostly somebody who may
		act = func() error { return w.tryAsk(wi.requester, draft(wi.op, wi.value)) }
	}
	if !g.did(m, act) {
		return
	}
	wi.edition = editionOf(wi.op, g.editions[m.Server])
	for _, r := range read(w, func(db gate.Reader) ([]*request.Request, error) { return db.LiveRequests(wi.requester) }) {
		if g.wishes[r.ID] == nil && g.changes[r.ID] == nil {
			g.wishes[r.ID], g.order = wi, append(g.order, r.ID)
		}
	}
}

// help gives a request the next code that it lacks, so that histories get somewhere.
func (g *game) help(m move, w *world) {
	id, wi := g.recent(m, func(wi *wish) bool {
		return !wi.stopped && wi.started.IsZero() && (!wi.verified() || len(wi.proofs) < wi.needed()+1 && (!wi.byToken || len(wi.proofs) == 0))
	})
	if wi == nil {
		return
	}
	m.Stolen = m.Stolen && m.Pick%5 == 0
	if !wi.verified() {
		m.User = wi.requester
	} else if approvers := []gate.UserID{sam, sue, ada}; !slices.Contains(approvers, m.User) {
		m.User = pick(m, approvers...)
	}
	g.answer(m, w, id, wi)
}

// meddle has anybody at all do something to any request.
func (g *game) meddle(m move, w *world) {
	id, wi := g.recent(m, func(*wish) bool { return true })
	switch {
	case wi == nil:
	case m.Kind == "answer":
		g.answer(m, w, id, wi)
	case m.Kind == "deny" && g.did(m, func() error { return w.Deny(ctx, as(m.User), id, "") }) && w.request(id).State == request.Denied,
		m.Kind == "cancel" && g.did(m, func() error { return w.Cancel(ctx, as(m.User), id) }):
		g.require(wi.started.IsZero(), "%+v was stopped after it had started", wi)
		wi.stopped = true
	}
}

func (g *game) answer(m move, w *world, id request.ID, wi *wish) {
	prompt, err := w.Challenge(ctx, as(m.User), id, "")
	if g.expected(err); err != nil {
		return
	}
	shown := payload(prompt)
	g.require(shown.Params["id"] == wi.value && shown.Operation == string(wi.op), "%+v was shown as %+v", wi, shown)
	device := g.device(m.User)
	genuine := !m.Stolen && device != ""
	if !genuine {
		device = "thief"
	}
	saved := g.did(m, func() error {
		err := w.enter(m.User, prompt, w.code(device, prompt))
		g.require(err != nil || (genuine && g.entitled(m.User, wi)), "the code of %s, from the device %s, counted for %+v", m.User, device, wi)
		return err
	})
	if saved && genuine {
		wi.proofs[m.User], wi.provedBy[m.User] = w.Now(), device
	}
}

func (g *game) claim(m move, w *world) {
	id, wi := g.recent(m, func(wi *wish) bool { return wi.op == "deploy" })
	if wi == nil || g.suspended[tokenHolder] {
		return
	}
	p := must(w.Pipeline(ctx, g.bearer))
	g.did(m, func() error {
		err := p.Claim(ctx, id)
		if err == nil {
			g.judge(start{"run", id, "0 " + wi.value}, w.Now())
			w.ok(p.Report(ctx, id, new(0)))
		}
		return err
	})
}

// upset takes away something that requests rest on.
func (g *game) upset(m move, w *world) {
	user := m.User
	switch m.Kind {
	case "freeze":
		g.frozen = g.did(m, func() error { return w.Freeze(ctx, as(abe), "") }) || g.frozen
	case "revoke":
		if g.did(m, func() error { return w.RevokeOwn(ctx, as(user), fingerprint(g.device(user))) }) {
			g.revoked(user, g.device(user))
		}
	case "suspend":
		if g.did(m, func() error { return w.SuspendOwn(ctx, as(user)) }) {
			g.suspended[user] = true
			g.forget(user, g.devices[user]...)
		}
	case "leave":
		g.left[pick(m, ray, sue)] = true
		w.slack.SetMembers(pick[config.UserGroupID](m, "SOPS", "SLEADS"))
	case "demote":
		g.guests[user] = true
		w.slack.SetStatus(user, directory.Guest)
	case "outage":
		g.slackDown = true
		w.slack.SetOutage(gatetest.Down)
	}
}

// repair undoes every upset.
func (g *game) repair(w *world) {
	if g.frozen {
		w.ok(w.host.Unfreeze(ctx))
	}
	for _, user := range enrolled {
		if g.suspended[user] {
			w.ok(w.host.Restore(ctx, user))
		}
		if g.device(user) == "" {
			g.devices[user] = []gate.UserID{g.newKey()}
			w.ok(w.host.Enroll(ctx, user, publicKey(g.device(user))))
		}
		w.slack.SetStatus(user, directory.FullMember)
	}
	w.slack.SetMembers("SOPS", ray)
	w.slack.SetMembers("SLEADS", sue)
	w.slack.SetOutage(gatetest.Up)
	g.frozen, g.slackDown = false, false
	clear(g.suspended)
	clear(g.guests)
	clear(g.left)
}
