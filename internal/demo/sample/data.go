// Package sample is the made-up company that the demo's operations act on: one
// database, and the commands that edit it.
package sample

import (
	"errors"
	"fmt"
	"slices"
)

// Data is what the database holds.
type Data struct {
	Accounts     []Account           `json:"accounts"`
	Roles        map[string]string   `json:"roles"` // by Slack user id
	Exports      []Export            `json:"exports"`
	Firewall     []Rule              `json:"firewall"`
	Certificates []Certificate       `json:"certificates"`
	Release      int                 `json:"release"`
	Refunds      []Refund            `json:"refunds"`
	Access       map[string][]string `json:"access"`    // databases, by Slack user id
	Rehearsed    []string            `json:"rehearsed"` // what would have run
}

// A Refund is money paid back to an account.
type Refund struct {
	Account string `json:"account"`
	Dollars string `json:"dollars"`
}

// An Account is a customer's.
type Account struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Invoices int    `json:"invoices"` // open ones
	Limit    int    `json:"limit"`    // dollars a day
}

// An Export is a file that was written beside the data.
type Export struct {
	File string `json:"file"`
	Rows int    `json:"rows"`
}

// A Rule is one line of the firewall.
type Rule struct {
	Action string `json:"action"`
	Source string `json:"source"`
	Port   int    `json:"port"`
}

// A Certificate stands for a host's TLS certificate.
type Certificate struct {
	Host   string `json:"host"`
	Serial int    `json:"serial"`
	Via    string `json:"via"` // the id of the webhook that rotated it
}

const usualLimit = 10_000

// Create makes the database in dir.
func Create(dir string) error {
	d := Data{
		Roles: map[string]string{}, Exports: []Export{}, Refunds: []Refund{}, Access: map[string][]string{}, Rehearsed: []string{}, Release: 41,
		Firewall:     []Rule{{"allow", "192.0.2.0/24", 443}},
		Certificates: []Certificate{{Host: "api.example.com", Serial: 1}, {Host: "www.example.com", Serial: 1}},
	}
	for i, name := range []string{"Bakery", "Florist", "Garage", "Library", "Nursery", "Pottery", "Studio", "Vineyard"} {
		d.Accounts = append(d.Accounts, Account{fmt.Sprint(4521 + i), "Sample " + name, (3 + i) % 4, usualLimit})
	}
	return transact(dir, fresh, func(tx transaction) error {
		return errors.Join(tx.exec(accountsTable+restTable), tx.write(d))
	})
}

// Read returns the data in dir.
func Read(dir string) (d Data, err error) {
	err = transact(dir, existing, func(tx transaction) (err error) {
		d, err = tx.read()
		return err
	})
	return d, err
}

// Has reports whether the account exists.
func (d *Data) Has(id string) bool {
	_, err := d.account(id)
	return err == nil
}

func (d *Data) account(id string) (*Account, error) {
	i := slices.IndexFunc(d.Accounts, func(a Account) bool { return a.ID == id })
	if i < 0 {
		return nil, fmt.Errorf("there is no account %s", id)
	}
	return &d.Accounts[i], nil
}
