package slacksim

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // people's offsets must not depend on the machine
)

func (s *Sim) authTest(arguments) (object, *refusal) {
	result := object{
		"url": s.base + "/", "team": "Simulated", "team_id": TeamID, "is_enterprise_install": false,
		"user": s.users[BotUserID].Name, "user_id": BotUserID, "bot_id": BotID,
	}
	if s.options.Grid {
		result["enterprise_id"] = EnterpriseID
	}
	return result, nil
}

func (s *Sim) usersInfo(args arguments) (object, *refusal) {
	u, ok := s.users[UserID(args["user"])]
	if !ok {
		return nil, refuse("user_not_found")
	}
	user, refused := s.userObject(u)
	return object{"user": user}, refused
}

// emailScope is not in the shipped manifest. Without it, profiles silently lack their address.
const emailScope = "users:read.email"

func (u User) email() string {
	if u.Email == NoEmail || u.Kind == Bot {
		return ""
	}
	return cmp.Or(u.Email, strings.ToLower(string(u.ID))+"@example.com")
}

// usersLookupByEmail finds neither the deactivated nor people of another workspace.
func (s *Sim) usersLookupByEmail(args arguments) (object, *refusal) {
	for _, u := range s.users {
		if u.email() != "" && strings.EqualFold(u.email(), args["email"]) && !u.Deactivated && u.team() == TeamID {
			return s.usersInfo(arguments{"user": string(u.ID)})
		}
	}
	return nil, refuse("users_not_found")
}

// usersList leaves out whoever belongs to another workspace, but not the deactivated.
func (s *Sim) usersList(args arguments) (object, *refusal) {
	const largestPage = 1000
	cursor, err := base64.StdEncoding.DecodeString(args["cursor"])
	first, isCursor := strings.CutPrefix(string(cursor), "user:")
	if err != nil || (!isCursor && first != "") {
		return nil, invalid("invalid_cursor", "no answer gave this cursor")
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.users)), func(id UserID) bool { return id < UserID(first) || s.users[id].team() != TeamID })
	limit, _ := strconv.Atoi(args["limit"])
	if limit <= 0 && len(ids) > largestPage {
		return nil, invalid("limit_required", "a large workspace must be listed in pages")
	} else if limit <= 0 || limit > largestPage {
		limit = largestPage
	}
	next := ""
	if len(ids) > limit {
		ids, next = ids[:limit], base64.StdEncoding.EncodeToString([]byte("user:"+ids[limit]))
	}
	members := []object{}
	for _, id := range ids {
		user, refused := s.userObject(s.users[id])
		if refused != nil {
			return nil, refused
		}
		members = append(members, user)
	}
	return object{"members": members, "response_metadata": object{"next_cursor": next}}, nil
}

func (s *Sim) userObject(u User) (object, *refusal) {
	zone, err := time.LoadLocation(cmp.Or(u.TZ, "America/Los_Angeles"))
	if err != nil {
		return nil, &refusal{code: "internal_error", detail: err.Error()}
	}
	label, offset := time.Now().In(zone).Zone()
	profile := object{"real_name": u.RealName, "display_name": u.Name, "team": u.team()}
	for _, size := range []string{"24", "32", "48", "72", "192", "512", "1024", "original"} { // these are most of a real answer's bytes
		profile["image_"+size] = s.base + "/avatars/2026-01-01/" + string(u.ID) + "_0123456789abcdef0123456789abcdef_" + size + ".png"
	}
	if u.email() != "" && s.needScope(emailScope) == nil {
		profile["email"] = u.email()
	}
	user := object{
		"id": u.ID, "team_id": u.team(), "name": u.Name, "real_name": u.RealName,
		"profile": profile,
		"tz":      zone.String(), "tz_label": label, "tz_offset": offset,
		"is_bot":              u.Kind == Bot,
		"is_restricted":       u.Kind == Guest || u.Kind == SingleChannelGuest,
		"is_ultra_restricted": u.Kind == SingleChannelGuest,
		"is_stranger":         false, // even for an outsider, who shares a channel with the app
	}
	if u.Deactivated {
		user["deleted"] = true
	}
	if s.options.Grid {
		organisation := EnterpriseID
		if u.Kind == Outsider {
			organisation = "E0OUTSIDE"
		}
		user["enterprise_user"] = object{"id": u.ID, "enterprise_id": organisation, "teams": []string{u.team()}}
	}
	return user, nil
}

func (s *Sim) groupsList(args arguments) (object, *refusal) {
	groups := []object{}
	for id, members := range s.groups {
		if slices.Contains(s.unlisted, id) {
			continue
		}
		group := object{"id": id, "team_id": TeamID, "is_usergroup": true, "handle": strings.ToLower(string(id)), "date_delete": 0}
		if args.is("include_users", true) {
			group["users"] = members
		}
		groups = append(groups, group)
	}
	return object{"usergroups": groups}, nil
}

// groupMembers lists deactivated members too, since Slack may.
func (s *Sim) groupMembers(args arguments) (object, *refusal) {
	members, ok := s.groups[GroupID(args["usergroup"])]
	if !ok {
		return nil, refuse("no_such_subteam")
	}
	return object{"users": members}, nil
}

func (s *Sim) conversationsInfo(args arguments) (object, *refusal) {
	c := s.channels[ChannelID(args["channel"])]
	if !s.canRead(BotUserID, c) {
		return nil, refuse("channel_not_found")
	}
	scope := "channels:read"
	if c.direct {
		scope = "im:read"
	} else if c.Private {
		scope = "groups:read"
	}
	if refused := s.needScope(scope); refused != nil {
		return nil, refused
	}
	return object{"channel": object{
		"id": c.ID, "name": c.Name, "is_channel": !c.direct, "is_im": c.direct, "is_private": c.Private,
		"is_archived": c.Archived, "is_shared": c.Shared, "is_ext_shared": c.Shared, "is_member": c.members[BotUserID],
	}}, nil
}
