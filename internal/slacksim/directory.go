package slacksim

import (
	"cmp"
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
	zone, err := time.LoadLocation(cmp.Or(u.TZ, "America/Los_Angeles"))
	if err != nil {
		return nil, &refusal{code: "internal_error", detail: err.Error()}
	}
	label, offset := time.Now().In(zone).Zone()
	user := object{
		"id": u.ID, "team_id": u.team(), "name": u.Name, "real_name": u.RealName,
		"profile": object{"real_name": u.RealName, "display_name": u.Name, "team": u.team()},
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
	return object{"user": user}, nil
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
