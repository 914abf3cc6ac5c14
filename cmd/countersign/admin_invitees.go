package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// An invitee is a person as an admin named them: by id, or by an address whose owner is looked up.
type invitee struct {
	id      gate.UserID
	address directory.Address // never taken from Slack, where a thief could have changed it
}

func parseInvitee(text string) (invitee, bool) {
	if address, ok := directory.ParseAddress(text); ok {
		return invitee{address: address}, true
	}
	return invitee{id: gate.UserID(text)}, gate.UserID(text).Valid()
}

const notAnInvitee = "is neither a Slack user id, such as U0123456789, nor an e-mail address"

// namedInvitees reads the arguments, and then the file if there is one.
func namedInvitees(cmd *cobra.Command, args []string, file string) (people []invitee, err error) {
	for i, arg := range args {
		who, ok := parseInvitee(arg)
		if !ok {
			return nil, fmt.Errorf("argument %d %s", i+1, notAnInvitee)
		}
		people = append(people, who)
	}
	if file != "" {
		listed, err := readInput(cmd, file, readInvitees)
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		people = append(people, listed...)
	}
	if len(people) == 0 {
		return nil, errors.New("name at least one person, by Slack user id or e-mail address, as an argument or in --file")
	}
	return people, nil
}

func readInvitees(r io.Reader) (people []invitee, err error) {
	text, err := textfile.Read(r, 1<<20)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		// A spreadsheet may add quotes, and separators for its empty cells.
		if line = strings.Trim(strings.TrimSpace(line), "\",; \t"); line == "" {
			continue
		}
		who, ok := parseInvitee(line)
		if !ok {
			return nil, fmt.Errorf("line %d %s; put one on each line, without a heading, names or other columns", i+1, notAnInvitee)
		}
		people = append(people, who)
	}
	return people, nil
}

// findOwners fills in the id of everybody who was named by address. Its error lists
// every address that does not belong to a full member.
func findOwners(cmd *cobra.Command, cfg *config.Config, people []invitee) error {
	var dir *directory.Directory
	var faults []string
	for i, who := range people {
		if who.address == "" {
			continue
		}
		if dir == nil {
			source, err := optionalDirectory(cmd, cfg)
			if err != nil {
				return err
			}
			dir = directory.New(cfg.Groups, directory.Patient(source), nil)
		}
		var account directory.Account
		id, err := dir.Owner(cmd.Context(), who.address, directory.ToReport)
		if id != "" {
			account, err = dir.Account(cmd.Context(), id, directory.ToReport)
		}
		people[i].id = id
		switch {
		case err != nil:
			return fmt.Errorf("cannot look up %s, so nothing was changed: %w", who.address, err)
		case id == "":
			faults = append(faults, fmt.Sprintf("%s: no active Slack account has this address", who.address))
		case account.Status != directory.FullMember:
			faults = append(faults, fmt.Sprintf("%s: %s is %s, and only full members can enrol", who.address, id, account.Status))
		}
	}
	if len(faults) > 0 {
		return badInput(fmt.Errorf("nothing was changed; correct or remove these:\n  %s", strings.Join(faults, "\n  ")))
	}
	return nil
}
