package slacksim_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

func TestTokensAndHeaders(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	w.refused(errOf(w.client("").AuthTest()), "not_authed")
	w.refused(errOf(w.client("xoxb-wrong").AuthTest()), "invalid_auth")
	w.refused(errOf(w.client(w.AppToken).AuthTest()), "not_allowed_token_type")
	_, _, err := slack.New("", slack.OptionAPIURL(w.APIURL()), slack.OptionAppLevelToken(w.BotToken)).StartSocketModeContext(w.ctx)
	w.refused(err, "not_allowed_token_type")

	w.SetSkew(time.Hour)
	auth := must(w.api.AuthTest())
	w.equal(auth.UserID, slacksim.BotUserID)
	w.equal(auth.Header.Get("X-OAuth-Scopes"), strings.Join(deploy.Scopes(), ","))
	w.equal(time.Until(must(http.ParseTime(auth.Header.Get("Date")))).Round(time.Hour), time.Hour)
	w.broke()
}

func TestScopesAndUnknownMethods(t *testing.T) {
	w := newWorld(t, slacksim.Options{Scopes: []string{"channels:read"}})
	w.refused(errOf(w.post(ops, say("x"))), "missing_scope")
	info := &slack.GetConversationInfoInput{ChannelID: ops}
	channel := must(w.api.GetConversationInfo(info))
	w.equal([]bool{channel.IsMember, channel.IsExtShared}, []bool{true, true})
	w.SetChannel(slacksim.Channel{ID: ops, Private: true})
	w.refused(errOf(w.api.GetConversationInfo(info)), "missing_scope")
	w.refused(errOf(w.api.GetEmoji()), "unknown_method")
	w.refused(errOf(w.ada.Command(w.ctx, ops, "")), "scope")
	w.broke(slacksim.MissingScope, slacksim.MissingScope, slacksim.BadRequest)
}

func TestDirectory(t *testing.T) {
	w := newWorld(t, slacksim.Options{Grid: true})
	as := func(kind slacksim.UserKind) *slack.User {
		w.SetUser(slacksim.User{ID: bob, Kind: kind, Deactivated: kind == slacksim.Member})
		return must(w.api.GetUserInfo(bob))
	}
	outsider, colleague := as(slacksim.Outsider), as(slacksim.Colleague)
	for what, ok := range map[string]bool{
		"zone":        must(w.api.GetUserInfo(ada)).TZOffset == 9*3600,
		"Slackbot":    !must(w.api.GetUserInfo("USLACKBOT")).IsBot,
		"bot":         as(slacksim.Bot).IsBot,
		"guest":       as(slacksim.Guest).IsRestricted,
		"one channel": as(slacksim.SingleChannelGuest).IsUltraRestricted,
		"deactivated": as(slacksim.Member).Deleted,
		"outsider":    !outsider.IsStranger && outsider.TeamID != slacksim.TeamID && outsider.Enterprise.EnterpriseID != slacksim.EnterpriseID,
		"colleague":   colleague.TeamID != slacksim.TeamID && colleague.Enterprise.EnterpriseID == slacksim.EnterpriseID,
	} {
		if !ok {
			t.Errorf("users.info is wrong about: %s", what)
		}
	}
	w.refused(errOf(w.api.GetUserInfo("U0NOBODY")), "user_not_found")
	w.refused(errOf(w.api.GetUserGroupMembers("S0OPS")), "no_such_subteam")
	w.SetGroup("S0OPS", ada)
	w.equal(must(w.api.GetUserGroupMembers("S0OPS")), []string{ada})
}

func TestLists(t *testing.T) {
	w := newWorld(t, slacksim.Options{Grid: true})
	before := len(must(w.api.GetUsers()))
	w.SetUser(slacksim.User{ID: "U0GONE", Deactivated: true})
	w.SetUser(slacksim.User{ID: "U0OUTSIDER", Kind: slacksim.Outsider})
	w.SetUser(slacksim.User{ID: "U0COLLEAGUE", Kind: slacksim.Colleague})
	w.equal(len(must(w.api.GetUsers(slack.GetUsersOptionLimit(2)))), before+1)
	w.equal(len(must(w.api.GetUsersPaginated(slack.GetUsersOptionLimit(2)).Next(w.ctx)).Users), 2)
	w.SetGroup("S0OPS", ada)
	w.equal(len(must(w.api.GetUserGroups())[0].Users), 0)
	w.equal(must(w.api.GetUserGroups(slack.GetUserGroupsOptionIncludeUsers(true)))[0].Users, []string{ada})
}

func TestPostsAreLimitedInTheWholeWorkspace(t *testing.T) {
	w := newWorld(t, slacksim.Options{PostBurst: 1, RateScale: 0.001})
	must(w.post(ada, say("x")))
	w.refused(errOf(w.post(bob, say("x"))), "rate limit")
}

func TestMembership(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	w.refused(errOf(w.post(lounge, say("x"))), "not_in_channel")
	w.refused(errOf(w.api.PostEphemeral(string(w.DM(ada, bob)), ada, say("x"))), "channel_not_found")
	w.Leave(ops, bob)
	w.refused(errOf(w.api.PostEphemeral(ops, bob, say("x"))), "user_not_in_channel")

	must(w.api.PostEphemeral(ops, ada, say("for ada")))
	must(w.post(ada, say("direct")))
	must(w.Client(eve).Post(ops, "hello @ada"))
	w.equal(w.ada.Ephemerals(ops)[0].Text, "for ada")
	w.equal(w.ada.Messages(w.ada.DM())[0].Text, "direct")
	w.equal(len(w.Client(bob).Messages(w.ada.DM())), 0)
	seen := w.Client(bob).Messages(ops)
	w.equal([]any{len(seen), seen[0].Reading.Of(blockkit.Mention)}, []any{1, []string{ada}})
}

func TestUpdate(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	update := func(channel, ts string, options ...slack.MsgOption) error {
		_, _, _, err := w.api.UpdateMessage(channel, ts, options...)
		return err
	}
	rich := slack.NewRichTextBlock("", slack.NewRichTextSection(slack.NewRichTextSectionTextElement("x", nil)))
	ts := must(w.post(ops, slack.MsgOptionBlocks(rich)))
	w.refused(update(ops, ts, slack.MsgOptionBlocks(button("Go"))), "block_mismatch")
	w.refused(update(ops, ts, say(strings.Repeat("x", 4001))), "msg_too_long")
	w.refused(update(ops, ts, slack.MsgOptionBlocks(button(""))), "invalid_blocks")
	w.refused(update(ops, ts), "no_text")
	w.ok(update(ops, ts, say(strings.Repeat("x", 4000))))
	w.equal(len(w.ada.Messages(ops)[0].Blocks), 0)

	w.refused(update(ada, must(w.post(ada, say("x"))), say("y")), "channel_not_found")
	w.refused(update(ops, must(w.api.PostEphemeral(ops, ada, say("x"))), say("y")), "message_not_found")
	w.refused(update(ops, must(w.ada.Post(ops, "x")).TS, say("y")), "cant_update_message")
	w.broke(slacksim.BadRequest, slacksim.BadRequest, slacksim.BadRequest, slacksim.BadRequest)
}

func TestDelete(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	remove := func(ts string) error {
		_, _, err := w.api.DeleteMessage(ops, ts)
		return err
	}
	ts := must(w.post(ops, say("x")))
	w.refused(remove(must(w.ada.Post(ops, "x")).TS), "cant_delete_message")
	w.ok(remove(ts))
	w.refused(remove(ts), "message_not_found")
	w.equal(len(w.ada.Messages(ops)), 1)
}

func TestUnfurlsNeedBothFlagsOff(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	link, noLinks, noMedia := say("https://example.org"), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl()
	must(w.post(ops, link, noLinks))
	must(w.post(ops, link, noLinks, noMedia))
	must(w.api.PostEphemeral(ops, ada, link, noLinks, noMedia))
	for i, want := range []int{1, 0, 1} {
		w.equal(len(w.ada.Messages(ops)[i].Reading.Of(blockkit.Unfurl)), want)
	}
}

func TestRateLimits(t *testing.T) {
	w := newWorld(t, slacksim.Options{RateScale: 0.05}) // tier 2 becomes one call a minute
	w.SetGroup("S0OPS")
	call := func() error { return errOf(w.api.GetUserGroupMembers("S0OPS")) }
	w.ok(call())
	limited, ok := errors.AsType[*slack.RateLimitedError](call())
	if !ok || limited.RetryAfter < 30*time.Second || limited.RetryAfter > time.Minute {
		t.Fatalf("the second call got %v", limited)
	}
	w.broke()
	w.Advance(time.Second)
	w.refused(call(), "rate limit")
	w.Advance(limited.RetryAfter)
	w.ok(call())
	w.broke(slacksim.EarlyRetry)
	w.equal(len(w.Violations(slacksim.EarlyRetry)), 0)

	must(w.post(ops, say("x")))
	w.refused(errOf(w.post(ops, say("x"))), "rate limit")
	must(w.post(ada, say("another channel has its own limit")))
}

func TestInjectedFaults(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	for _, c := range []struct {
		fault  slacksim.Fault
		err    string
		posted int
	}{{slacksim.Lost, "500", 0}, {"fatal_error", "fatal_error", 0}, {slacksim.Applied, "500", 1}, {slacksim.RateLimited, "rate limit", 1}} {
		w.Fail("chat.postMessage", c.fault, 1)
		w.refused(errOf(w.post(ops, say("x"))), c.err)
		w.equal(len(w.ada.Messages(ops)), c.posted)
	}
	w.SetOutage(true)
	w.refused(errOf(w.api.AuthTest()), "503")
	w.SetOutage(false)

	const delay = 50 * time.Millisecond
	w.Delay(slacksim.AnyMethod, delay)
	start := time.Now()
	must(w.api.AuthTest())
	w.equal(time.Since(start) >= delay, true)
	w.broke()
}

func TestRandomFaultsFollowTheSeed(t *testing.T) {
	run := func(seed uint64) (failed string) {
		w := newWorld(t, slacksim.Options{Seed: seed})
		w.SetFaultRate(0.5)
		for range 40 {
			w.Advance(time.Second)
			failed += map[bool]string{true: "x", false: "."}[errOf(w.api.AuthTest()) != nil]
		}
		return failed
	}
	if a, b, other := run(1), run(1), run(2); a != b || a == other {
		t.Errorf("seed 1 gave %s and %s, seed 2 gave %s", a, b, other)
	}
}

func TestTrafficIsSearchable(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	must(w.post(ops, say("a secret/phrase")))
	body := w.Calls("chat.postMessage")[0].Body
	w.equal([]bool{strings.Contains(body, "a secret/phrase"), strings.Contains(body, w.BotToken)}, []bool{true, false})

	quiet := newWorld(t, slacksim.Options{NoRecord: true})
	must(quiet.post(ops, say("x")))
	w.equal(len(quiet.Traffic()), 0)
}
