package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// people implements [directory.Slack]. It reads only the fields that it needs: with
// slack-go's types, one profile or group of an unexpected shape would fail a whole list.
type people struct{ *Workspace }

// A profile is what is read of a user object.
type profile struct {
	ID         config.UserID `json:"id"`
	Name       string        `json:"name"`
	RealName   string        `json:"real_name"`
	Zone       string        `json:"tz"`
	Team       string        `json:"team_id"`
	Enterprise struct {
		ID string `json:"enterprise_id"`
	} `json:"enterprise_user"`
	Contact struct {
		Email string `json:"email"`
	} `json:"profile"`
	Deleted         bool `json:"deleted"`
	Bot             bool `json:"is_bot"`
	AppUser         bool `json:"is_app_user"`
	Stranger        bool `json:"is_stranger"`
	Restricted      bool `json:"is_restricted"`
	UltraRestricted bool `json:"is_ultra_restricted"`
}

func (p profile) account(self *slack.AuthTestResponse) directory.Account {
	address, _ := directory.ParseAddress(p.Contact.Email)
	return directory.Account{ID: p.ID, Name: cmp.Or(p.RealName, p.Name), Zone: p.Zone, Status: p.status(self), Address: address}
}

func (p profile) status(self *slack.AuthTestResponse) directory.Status {
	// is_stranger is false for an outsider who shares a channel with the app,
	// and a colleague on Enterprise Grid may be in another workspace.
	same := func(theirs, ours string) bool { return ours != "" && theirs == ours }
	colleague := same(p.Team, self.TeamID) || same(p.Enterprise.ID, self.EnterpriseID)
	switch {
	case p.Deleted:
		return directory.Deactivated
	case p.Bot || p.AppUser || p.ID == "USLACKBOT":
		return directory.Bot
	case !colleague || p.Stranger:
		return directory.Outsider
	case p.Restricted || p.UltraRestricted:
		return directory.Guest
	}
	return directory.FullMember
}

func (p people) Account(ctx context.Context, id config.UserID) (directory.Account, error) {
	account, err := p.readAccount(ctx, "users.info", url.Values{"user": {string(id)}})
	if slackerr.Is(err, "user_not_found", "user_not_visible") {
		return directory.Account{ID: id, Status: directory.Outsider}, nil
	}
	return account, err
}

func (p people) Owner(ctx context.Context, address directory.Address) (directory.Account, error) {
	account, err := p.readAccount(ctx, "users.lookupByEmail", url.Values{"email": {string(address)}})
	switch {
	case slackerr.Is(err, "users_not_found"):
		return directory.Account{}, nil
	case slackerr.Is(err, "missing_scope"):
		return directory.Account{}, directory.ErrNoAddressScope
	}
	return account, err
}

// readAccount calls a method that answers with one user object.
func (p people) readAccount(ctx context.Context, method string, form url.Values) (directory.Account, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return directory.Account{}, err
	}
	var answer struct {
		envelope
		User profile `json:"user"`
	}
	err = p.read(ctx, method, form, &answer)
	return answer.User.account(self), err
}

func (p people) Accounts(ctx context.Context, cursor string) (page []directory.Account, next string, err error) {
	self, err := p.identity(ctx)
	if err != nil {
		return nil, "", err
	}
	var answer struct {
		envelope
		Members []profile `json:"members"`
	}
	// These are the largest pages that Slack gives, since it allows only 20 a minute.
	err = p.read(ctx, "users.list", url.Values{"limit": {"1000"}, "cursor": {cursor}}, &answer)
	for _, member := range answer.Members {
		page = append(page, member.account(self))
	}
	return page, answer.ResponseMetadata.Cursor, err
}

func (p people) UserGroups(ctx context.Context) (map[config.UserGroupID][]config.UserID, error) {
	var answer struct {
		envelope
		Groups []struct {
			ID    config.UserGroupID `json:"id"`
			Users []config.UserID    `json:"users"`
		} `json:"usergroups"`
	}
	err := p.read(ctx, "usergroups.list", url.Values{"include_users": {"true"}}, &answer)
	groups := map[config.UserGroupID][]config.UserID{}
	for _, group := range answer.Groups {
		groups[group.ID] = group.Users
	}
	return groups, err
}

// An envelope is the part that all answers share.
type envelope struct{ slack.SlackResponse }

// failure is stricter than slack-go, for which "{}" is a success and would empty every group.
func (e envelope) failure() error {
	if !e.Ok {
		return cmp.Or(e.Err(), errors.New("the answer is not one of Slack's"))
	}
	return nil
}

// read calls a method, and decodes its answer into a struct that embeds an [envelope].
func (p people) read(ctx context.Context, method string, form url.Values, answer interface{ failure() error }) error {
	return surviving(func() error { // the directory calls from a goroutine of its own
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.cfg.Slack.APIURL+method, strings.NewReader(form.Encode()))
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+p.botToken.Reveal())
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		resp, err := p.http.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return slack.StatusCodeError{Code: resp.StatusCode, Status: resp.Status}
		}
		if err := json.NewDecoder(resp.Body).Decode(answer); err != nil {
			return err
		}
		return answer.failure()
	})
}
