package bot

import (
	"cmp"
	"context"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
)

func (b *Bot) devices(ctx context.Context, e *event, whose string) (reply, error) {
	of := cmp.Or(gate.UserID(whose), e.user)
	if !of.Valid() {
		return reply{}, misuse("Write /countersign devices, or /countersign devices @person.")
	}
	p, err := b.gate.Devices(ctx, e.user, of)
	if err != nil {
		return reply{}, err
	}
	heading := rich(line(bold("Devices of "), mention(of)), line(accountStatus(p, b.now())...))
	return say(append([]slack.Block{heading}, deviceList(p, of == e.user)...)...), nil
}

func accountStatus(p *gate.Person, now time.Time) []span {
	switch {
	case p.Suspended:
		return []span{bold("⛔ Suspended"), text(" until an admin restores the account.")}
	case p.Attempts.NeedsAdmin():
		return []span{bold("🔒 Locked out"), text(" until an admin lifts the lock.")}
	case p.Attempts.Locked(now):
		return []span{bold("🔒 Locked out"), text(" until "), date(p.Attempts.LockedUntil), text(".")}
	}
	return []span{text("Not locked or suspended.")}
}

func deviceList(p *gate.Person, own bool) (blocks []slack.Block) {
	for _, device := range p.Devices {
		blocks = append(blocks, rich(line(code(string(device.Fingerprint)), text(" enrolled "), date(device.Enrolled))))
		if own {
			revoke := button("Revoke "+string(device.Fingerprint[:9]), revokeDevice, device.Fingerprint)
			blocks = withButtons(blocks, dangerous(revoke, "Revoke this device?",
				"It stops working at once, also for requests that it confirmed or approved and that have not run. Its key cannot be enrolled again.", "Revoke"))
		}
	}
	switch len(p.Devices) {
	case 0:
		blocks = append(blocks, footnote("No device is enrolled."))
	case 1:
		blocks = append(blocks, footnote("With one device, losing it takes an admin to put right. Add a spare."))
	}
	if own {
		blocks = withButtons(blocks, button("Enrol a device", enrollDevice, ""))
	}
	return blocks
}

func youAreEnrolled() paragraph {
	return line(bold("You are enrolled."), text(" Keep a spare device enrolled: with it you can replace a lost one yourself."))
}

func (b *Bot) enrollClicked(ctx context.Context, e *event) (reply, error) {
	return b.emptyForm(ctx, e, policy.Draft{Operation: policy.Enroll})
}

func (b *Bot) withEnrolmentHelp(blocks []slack.Block) []slack.Block {
	if b.policy.ResponderURL == "" {
		return append(blocks, rich(line(text("Make a key on your device with "), code("countersign key new"), text(", and paste its public half here."))))
	}
	blocks = append(blocks, rich(line(text("Make a key on your device, in the responder or with "), code("countersign key new"), text(", and paste its public half here."))))
	return withButtons(blocks, button("Open the responder", openResponder, "").WithURL(b.policy.ResponderURL+"#setup"))
}

func (b *Bot) revokeClicked(ctx context.Context, e *event) (reply, error) {
	return sayText("The device is revoked."), b.gate.RevokeOwn(ctx, e.actor(), e.value)
}
