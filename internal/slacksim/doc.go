// Package slacksim simulates one Slack workspace with Countersign's app in it.
// The unmodified bot reaches it on loopback, over real HTTP and WebSocket. It
// refuses what Slack refuses, and notes each broken rule as a [Violation].
//
// Set up a workspace, and start the bot with [Sim.APIURL] and [Sim.Env]:
//
//	sim, err := slacksim.Start(slacksim.Options{})
//	defer sim.Close()
//	sim.SetUser(slacksim.User{ID: "U0ADA", Name: "ada"})
//	sim.SetChannel(slacksim.Channel{ID: "C0OPS", Name: "ops"})
//	sim.Join("C0OPS", "U0ADA", slacksim.BotUserID)
//	sim.WaitConnected(ctx, 1) // Socket Mode; for signed HTTP, sim.SetRequestURLs(url)
//
// Then act as a person. A [Client] is one window with its own modals, and a
// person can have any number. Each action returns the bot's [Ack]; what the
// bot does afterwards is waited for, by the text that the person would read:
//
//	ada := sim.Client("U0ADA")
//	ack, err := ada.Command(ctx, "C0OPS", "account_deletion")
//	modal, err := ada.WaitModal(ctx, "Delete an account")
//	ack, err = ada.Submit(ctx, slacksim.Form{"Reason": "ticket 88"}) // ack.Errors, ack.View
//	card, err := ada.WaitMessage(ctx, "C0OPS", "ticket 88")          // or in ada.DM()
//	ack, err = ada.Click(ctx, card, "Cancel")                        // or a modal, or Home
//
// An [Ack], a [Message] and a [View] print as what a person reads, and
// card.Reading.Of(blockkit.Ping, blockkit.Link) lists what is more than text.
// [Sim.Wait] waits for anything else, and [Sim.Changed] drives a live page.
//
// Make trouble with [Sim.Fail], [Sim.Delay], [Sim.SetOutage],
// [Sim.SetRepeats], [Sim.Deliver], [Sim.DropSockets], [Sim.RefreshSockets],
// [Sim.WarnSockets], [Sim.RejectBotToken], [Sim.SetScopes], [Sim.UseNewEchoes],
// [Sim.DeafenSockets], [Sim.MoveSockets], [Sim.SetFaultRate], [Client.ClickStale] and
// [Client.SubmitStale]. At the end, check that [Sim.Violations] is empty, and
// search [Sim.Traffic].
//
// Everything is safe for concurrent use. Messages and views are snapshots,
// whose slices and maps must not be changed.
package slacksim
