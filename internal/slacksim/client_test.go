package slacksim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestCommands(t *testing.T) {
	onBothTransports(t, slacksim.Options{}, func(w *world) {
		for _, channel := range []slacksim.ChannelID{ops, lounge, w.DM(ada, bob)} {
			w.willAnswer(slack.Msg{Text: "Noted."})
			w.equal(must(w.ada.Command(w.ctx, channel, "a&b @bob")).String(), "Noted.")
			got := received[slack.SlashCommand](w)
			w.equal([]any{got.Command, got.Text, got.UserID, got.ChannelID}, []any{"/countersign", "a&amp;b <@U0BOB|bob>", ada, channel})
			w.equal([]int{len(w.ada.Ephemerals(channel)), len(w.Client(bob).Messages(channel))}, []int{1, 0})
		}
		w.willAnswer(slack.Msg{Text: "Noted.", ResponseType: slack.ResponseTypeInChannel})
		must(w.ada.RawCommand(w.ctx, ops, "hunter2"))
		w.equal(w.Client(bob).Messages(ops)[0].Text, "/countersign hunter2")

		w.refused(errOf(w.Client(eve).Command(w.ctx, ops, "")), "does not have the app")
		w.refused(errOf(w.Client(bob).Command(w.ctx, lounge, "")), "has not joined")
		w.broke()
		w.willAnswer(slack.Msg{Blocks: slack.Blocks{BlockSet: []slack.Block{button("")}}})
		w.refused(errOf(w.ada.Command(w.ctx, ops, "")), "invalid_blocks")
		w.broke(slacksim.BadAck)
	})
}

func TestClicks(t *testing.T) {
	onBothTransports(t, slacksim.Options{}, func(w *world) {
		ts := must(w.post(ops, slack.MsgOptionBlocks(button("Q&A"))))
		card := must(w.ada.WaitMessage(w.ctx, ops, "[Q&A]"))
		must(w.Client(eve).Click(w.ctx, card, "Q&A"))
		got := received[slack.InteractionCallback](w)
		action := got.ActionCallback.BlockActions[0]
		w.equal([]string{got.User.ID, got.Container.MessageTs, action.ActionID, action.Value, action.Text.Text}, []string{eve, ts, "press", "42", "Q&amp;A"})

		w.Leave(ops, eve)
		w.refused(errOf(w.Client(eve).Click(w.ctx, card, "press")), "cannot see")
		_, _, _, err := w.api.UpdateMessage(ops, ts, say("Done."))
		w.ok(err)
		w.refused(errOf(w.ada.Click(w.ctx, card, "press")), `no "press"`)
		must(w.ada.ClickStale(w.ctx, card, "press"))
		w.equal(received[slack.InteractionCallback](w).User.ID, ada)

		must(w.api.PostEphemeral(ops, ada, slack.MsgOptionBlocks(button("Mine"))))
		own := w.ada.Ephemerals(ops)[0]
		w.refused(errOf(w.Client(bob).Click(w.ctx, own, "Mine")), "cannot see")
		must(w.ada.Click(w.ctx, own, "Mine"))
		url := received[slack.InteractionCallback](w).ResponseURL
		must(w.post(ops, say("Replaced."), slack.MsgOptionReplaceOriginal(url)))
		w.equal(w.ada.Ephemerals(ops)[0].Text, "Replaced.")
		w.ok(slack.PostWebhook(url, &slack.WebhookMessage{DeleteOriginal: true}))
		w.equal(len(w.ada.Ephemerals(ops)), 0)
		w.broke()
	})
}

func TestResponseURLLimits(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	w.connect()
	respond := func(url string) error { return slack.PostWebhook(url, &slack.WebhookMessage{Text: "x"}) }
	used, old := w.command(w.ada).ResponseURL, w.command(w.ada).ResponseURL
	for range 5 {
		w.ok(respond(used))
	}
	w.refused(respond(used), "404")
	w.ok(respond(old))
	w.Advance(30 * time.Minute)
	w.refused(respond(old), "404")
	w.equal(len(w.ada.Ephemerals(ops)), 6)
}

func TestHome(t *testing.T) {
	onBothTransports(t, slacksim.Options{}, func(w *world) {
		must(w.ada.OpenHome(w.ctx))
		w.equal(received[slackevents.EventsAPIEvent](w).InnerEvent.Data.(*slackevents.AppHomeOpenedEvent).User, ada)
		publish := slack.PublishViewContextRequest{UserID: ada, View: slack.HomeTabViewRequest{
			Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: []slack.Block{button("New")}},
		}}
		must(w.api.PublishViewContext(w.ctx, publish))
		publish.Hash = new("stale")
		w.refused(errOf(w.api.PublishViewContext(w.ctx, publish)), "hash_conflict")

		home := must(w.ada.WaitHome(w.ctx, "[New]"))
		w.refused(errOf(w.Client(bob).Click(w.ctx, home, "New")), "not in front")
		must(w.ada.Click(w.ctx, home, "New"))
		w.equal(received[slack.InteractionCallback](w).View.Type, slack.VTHomeTab)
		must(w.ada.OpenHome(w.ctx))
		w.equal(received[slackevents.EventsAPIEvent](w).InnerEvent.Data.(*slackevents.AppHomeOpenedEvent).View.ID, home.ID)
		w.broke()
	})
}

func TestWaitSaysWhatItSaw(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	changed := w.Changed()
	go func() { _, _ = w.post(ops, say("Denied.")) }()
	must(w.ada.WaitMessage(w.ctx, ops, "Denied"))
	<-changed
	w.Close()
	if _, err := w.ada.WaitMessage(w.ctx, ops, "Approved"); err == nil || !strings.Contains(err.Error(), "Denied.") {
		t.Errorf("got %v", err)
	}
}
