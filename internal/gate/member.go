package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A member is what the directory said about a person before a transaction began.
type member struct{ directory.Person }

// identify looks up a person and their place in the given groups and among the
// admins. It always returns a member, so that a refusal can name them.
func (g *Gate) identify(ctx context.Context, id UserID, why directory.Purpose, groups ...config.GroupName) (*member, error) {
	person, err := g.directory.Person(ctx, id, why, appendNew(slices.Clone(groups), config.Admins)...)
	switch {
	case err != nil:
		err = unconfirmed("the account", err)
	case person.Status != directory.FullMember:
		err = refuse(Forbidden, "The account is "+string(person.Status)+", and only full members of this organisation can use Countersign.")
	}
	return &member{person}, err
}

func unconfirmed(what string, cause error) *Refusal {
	return &Refusal{Kind: Unconfirmed, Message: "Countersign could not confirm " + what + ", so the answer is no for now.", Cause: cause}
}

// with adds the groups that the person is in for one request, by that request's answers.
func (m *member) with(answers request.Answers) *member {
	return &member{directory.Person{Account: m.Account, Roster: m.Roster.For(answers)}}
}

// participant takes the error of [Gate.identify]. Doubt about a needed group leaves the person unchecked.
func (m *member) participant(groups, needed []config.GroupName, err error) request.Participant {
	switch err = cmp.Or(err, m.doubt(needed)); {
	case err == nil:
		return request.Participant{Membership: request.Inside, Groups: m.Among(groups)}
	case KindOf(err) == Unconfirmed:
		return request.Participant{Membership: request.Unchecked}
	}
	return request.Participant{Membership: request.Outside}
}

// author names the person in the audit log, with the group that entitled them.
func (m *member) author(group config.GroupName) author {
	return author{id: audit.Actor(m.ID), name: m.Name, group: group}
}

func (m *member) asRequester() request.Requester {
	return request.Requester{In: func(group config.GroupName) (bool, error) { return m.In(group), m.doubt([]config.GroupName{group}) }}
}

// doubt refuses if any of the groups could not be looked up.
func (m *member) doubt(groups []config.GroupName) error {
	for _, group := range groups {
		if err := m.Doubt(group); err != nil {
			return unconfirmed("the members of "+string(group), err)
		}
	}
	return nil
}

func (m *member) require(group config.GroupName, toDo string) error {
	return m.requireAny([]config.GroupName{group}, toDo)
}

// requireAny refuses unless the person is known to be in one of the groups.
func (m *member) requireAny(groups []config.GroupName, toDo string) error {
	names := phrase.Join(groups, " or ")
	switch {
	case len(m.Among(groups)) > 0:
		return nil
	case names == "":
		return refuse(Forbidden, "No group is configured to "+toDo+".")
	}
	return cmp.Or[error](m.doubt(groups), refuse(Forbidden, "Only members of "+names+" can "+toDo+"."))
}
