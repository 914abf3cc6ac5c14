package bot

import (
	"context"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
)

// leaverNews tells an admin of a deactivation. It speaks only of that moment, and so stays true.
func leaverNews(e *audit.Entry) message {
	parts := []paragraph{line(text("👋 Slack showed "), mention(e.Person), text(" as deactivated "), date(e.Time), text(". At that time they held:"))}
	parts = append(parts, listChanges(e.Changes)...)
	parts = append(parts, line(text("A deactivation revokes and reverts nothing. Offboarding does, and takes your code. "+
		"It also reverts a grant that names them, so first check that none is a block.")))
	return withButtons(message{rich(parts...)}, button("Offboard", offboardLeaver, e.Person))
}

func (b *Bot) offboardClicked(ctx context.Context, e *event) (reply, error) {
	prompt, err := b.gate.OffboardLeaver(ctx, e.actor(), gate.UserID(e.value))
	if err != nil {
		return reply{}, err
	}
	return show(b.challengeModal(prompt, "")), nil
}
