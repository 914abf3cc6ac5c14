package sample

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// An edit is one command's turn with the data.
type edit struct {
	*Data
	tx   transaction
	dir  string
	said []string
}

func (e *edit) say(format string, args ...any) { e.said = append(e.said, fmt.Sprintf(format, args...)) }

const oneOrMore = -1

var commands = map[string]struct {
	args int
	run  func(*edit, []string) error
}{
	"describe":    {oneOrMore, eachAccount((*edit).describe)},
	"find":        {1, (*edit).find},
	"manager-of":  {1, (*edit).managerOf},
	"delete":      {oneOrMore, eachAccount((*edit).delete)},
	"invoice":     {1, eachAccount((*edit).invoice)},
	"write-off":   {1, eachAccount((*edit).writeOff)},
	"set-limit":   {2, (*edit).setLimit},
	"reset-limit": {1, (*edit).resetLimit},
	"grant":       {2, (*edit).grant},
	"revoke":      {1, (*edit).revoke},
	"export":      {1, (*edit).export},
	"firewall":    {3, (*edit).firewall},
	"rotate":      {2, (*edit).rotate},
	"deploy":      {1, (*edit).deploy},
	"refund":      {2, (*edit).refund},
	"let-in":      {2, (*edit).letIn},
	"shut-out":    {2, (*edit).shutOut},
	"run-sql":     {1, (*edit).fix},
	"would-pipe":  {oneOrMore, (*edit).wouldPipe},
	"would-run":   {oneOrMore, func(e *edit, args []string) error { return e.rehearse("would run %q", args) }},
	"would-post":  {2, func(e *edit, args []string) error { return e.rehearse("would post to %s: %s", args[0], args[1]) }},
}

// Run performs a command on the data in dir, and returns what it has to say.
// One that fails changes nothing.
func Run(dir, name string, args ...string) (string, error) {
	if name == "preview-sql" && len(args) == 1 { // the one command that must not have the data
		return previewFix(args[0])
	}
	command, ok := commands[name]
	if !ok {
		return "", fmt.Errorf("there is no sample command %q", name)
	}
	if len(args) == 0 || command.args != oneOrMore && len(args) != command.args {
		return "", fmt.Errorf("%s cannot take %d arguments", name, len(args))
	}
	e := edit{dir: dir}
	err := transact(dir, existing, func(tx transaction) error {
		d, err := tx.read()
		if err != nil {
			return err
		}
		e.Data, e.tx = &d, tx
		if err := command.run(&e, args); err != nil {
			return err
		}
		return tx.write(d)
	})
	if err != nil {
		return "", err
	}
	return strings.Join(e.said, "\n"), nil
}

func eachAccount(act func(*edit, *Account)) func(*edit, []string) error {
	return func(e *edit, ids []string) error {
		for _, id := range ids {
			a, err := e.account(id)
			if err != nil {
				return err
			}
			act(e, a)
		}
		return nil
	}
}

func (e *edit) describe(a *Account) {
	e.say("account %s (%s): %s", a.ID, a.Name, phrase.Count(a.Invoices, "open invoice", "open invoices"))
}

// managers stands in for a company's staff list.
var managers = map[string]string{"U0RHEA": "U0SOFIA", "U0ADA": "U0SAM"}

func (e *edit) managerOf(args []string) error {
	e.say("%s", managers[args[0]])
	return nil
}

func (e *edit) find(args []string) error {
	for _, a := range e.Accounts {
		if line := a.ID + "\t" + a.Name; strings.Contains(strings.ToLower(line), strings.ToLower(args[0])) {
			e.say("%s", line)
		}
	}
	return nil
}

func (e *edit) delete(a *Account) {
	e.say("deleted account %s (%s)", a.ID, a.Name)
	i := slices.Index(e.Accounts, *a)
	e.Accounts = slices.Delete(e.Accounts, i, i+1)
}

func (e *edit) invoice(a *Account) {
	a.Invoices++
	e.describe(a)
}

func (e *edit) writeOff(a *Account) {
	a.Invoices = 0
	e.describe(a)
}

func (e *edit) setLimit(args []string) error {
	a, err := e.account(args[0])
	if err != nil {
		return err
	}
	a.Limit, err = strconv.Atoi(args[1])
	e.say("account %s may pay $%d a day", a.ID, a.Limit)
	return err
}

// resetLimit is a revert, so an account that has gone meanwhile is no failure.
func (e *edit) resetLimit(args []string) error {
	if !e.Has(args[0]) {
		e.say("account %s is gone, and its limit with it", args[0])
		return nil
	}
	return e.setLimit([]string{args[0], strconv.Itoa(usualLimit)})
}

func (e *edit) grant(args []string) error {
	e.Roles[args[0]] = args[1]
	e.say("%s is now %s", args[0], args[1])
	return nil
}

func (e *edit) revoke(args []string) error {
	delete(e.Roles, args[0])
	e.say("%s is a member again", args[0])
	return nil
}

func (e *edit) export(args []string) error {
	var rows [][]string
	for _, a := range e.Accounts {
		value, ok := map[string]string{"customers": a.Name, "invoices": strconv.Itoa(a.Invoices), "limits": strconv.Itoa(a.Limit)}[args[0]]
		if !ok {
			return fmt.Errorf("there is no data set %q", args[0])
		}
		rows = append(rows, []string{a.ID, value})
	}
	if len(rows) == 0 {
		return errors.New("no account is left to export")
	}
	name := fmt.Sprintf("%s-%d.csv", args[0], len(e.Exports)+1)
	f, err := os.Create(filepath.Join(e.dir, name))
	if err != nil {
		return err
	}
	e.Exports = append(e.Exports, Export{name, len(rows)})
	e.say("wrote %d rows to %s", len(rows), name)
	return errors.Join(csv.NewWriter(f).WriteAll(rows), f.Close())
}

func (e *edit) firewall(args []string) error {
	port, err := strconv.Atoi(args[2])
	rule := Rule{args[0], args[1], port}
	replaced := func(r Rule) bool { return r.Source == rule.Source && r.Port == rule.Port }
	e.Firewall = append(slices.DeleteFunc(e.Firewall, replaced), rule)
	e.say("%s %s on port %d", rule.Action, rule.Source, rule.Port)
	return err
}

func (e *edit) rotate(args []string) error {
	i := slices.IndexFunc(e.Certificates, func(c Certificate) bool { return c.Host == args[0] })
	if i < 0 {
		return fmt.Errorf("there is no certificate for %s", args[0])
	}
	c := &e.Certificates[i]
	c.Serial, c.Via = c.Serial+1, args[1]
	e.say("%s now has certificate number %d", c.Host, c.Serial)
	return nil
}

func (e *edit) deploy(args []string) (err error) {
	e.Release, err = strconv.Atoi(args[0])
	e.say("release %d is live", e.Release)
	return err
}

func (e *edit) refund(args []string) error {
	_, err := e.account(args[0])
	e.Refunds = append(e.Refunds, Refund{args[0], args[1]})
	e.say("refunded $%s to account %s", args[1], args[0])
	return err
}

func (e *edit) letIn(args []string) error {
	if !slices.Contains(e.Access[args[0]], args[1]) {
		e.Access[args[0]] = append(e.Access[args[0]], args[1])
	}
	e.say("%s may use the %s database", args[0], args[1])
	return nil
}

func (e *edit) shutOut(args []string) error {
	e.Access[args[0]] = slices.DeleteFunc(e.Access[args[0]], func(database string) bool { return database == args[1] })
	e.say("%s may no longer use the %s database", args[0], args[1])
	return nil
}

// wouldPipe takes a text, and then the command that would read it. The text could be too long for a preview to repeat.
func (e *edit) wouldPipe(args []string) error {
	return e.rehearse("would run %q with %s on its standard input", args[1:], phrase.Count(len(args[0]), "byte", "bytes"))
}

func (e *edit) rehearse(format string, args ...any) error {
	e.say(format, args...)
	e.Rehearsed = append(e.Rehearsed, e.said...)
	return nil
}
