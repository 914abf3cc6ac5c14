package gatetest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
)

// A Directory is a [directory.Source] in memory. In its zero value everybody is a
// full member, and every user group is empty.
type Directory struct {
	Names map[gate.UserID]string // set before use; anybody else is "Sample" and their id
	// Addresses is set before use. Anybody else has their id in lower case at example.com.
	Addresses map[gate.UserID]directory.Address

	mu       sync.Mutex
	statuses map[gate.UserID]directory.Status
	members  map[config.UserGroupID][]gate.UserID
	outage   Outage
	known    map[config.UserGroupID][]gate.UserID // as last answered
	maxAges  []time.Duration
}

// An Outage says how a [Directory] fails.
type Outage int

// The outages.
const (
	Up         Outage = iota
	Down              // every lookup fails
	GroupsDown        // only user groups cannot be listed
	Hanging           // no lookup returns before its context ends
)

var errDown = errors.New("the directory is down")

// SetOutage starts or ends an outage.
func (d *Directory) SetOutage(outage Outage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outage = outage
}

// Forget drops the last known members of every user group, so that an outage leaves no answer at all.
func (d *Directory) Forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.known = nil
}

// SetStatus changes what kind of account a person has.
func (d *Directory) SetStatus(id gate.UserID, status directory.Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.statuses == nil {
		d.statuses = map[gate.UserID]directory.Status{}
	}
	d.statuses[id] = status
}

// SetMembers replaces a user group's members.
func (d *Directory) SetMembers(id config.UserGroupID, members ...gate.UserID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.members == nil {
		d.members = map[config.UserGroupID][]gate.UserID{}
	}
	d.members[id] = slices.Sorted(slices.Values(members))
}

// TakeMaxAges returns how old an answer each lookup since the last call allowed.
func (d *Directory) TakeMaxAges() []time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	ages := d.maxAges
	d.maxAges = nil
	return ages
}

// Account implements [directory.Source].
func (d *Directory) Account(ctx context.Context, id gate.UserID, maxAge time.Duration) (directory.Account, error) {
	if outage := d.lookUp(ctx, maxAge); outage != Up && outage != GroupsDown {
		return directory.Account{}, errDown
	}
	account, _ := d.Known(id)
	return account, nil
}

// Known implements [directory.Source]. It knows everybody, also during an outage.
func (d *Directory) Known(id gate.UserID) (directory.Account, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	address, set := d.Addresses[id]
	if !set {
		address = directory.Address(strings.ToLower(string(id)) + sampleDomain)
	}
	return directory.Account{ID: id, Name: cmp.Or(d.Names[id], "Sample "+string(id)), Status: cmp.Or(d.statuses[id], directory.FullMember), Address: address}, true
}

const sampleDomain = "@example.com"

// Owner implements [directory.Source].
func (d *Directory) Owner(ctx context.Context, address directory.Address, maxAge time.Duration) (gate.UserID, error) {
	if outage := d.lookUp(ctx, maxAge); outage != Up && outage != GroupsDown {
		return "", errDown
	}
	byDefault := gate.UserID(strings.ToUpper(strings.TrimSuffix(string(address), sampleDomain)))
	for _, id := range append(slices.Sorted(maps.Keys(d.Addresses)), byDefault) {
		if account, _ := d.Known(id); id.Valid() && account.Address == address && account.Status != directory.Deactivated {
			return id, nil
		}
	}
	return "", nil
}

// Members implements [directory.Source].
func (d *Directory) Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]gate.UserID, error) {
	outage := d.lookUp(ctx, maxAge)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.known == nil {
		d.known = map[config.UserGroupID][]gate.UserID{}
	}
	if _, known := d.known[id]; outage == Up {
		d.known[id] = d.members[id]
	} else if !known || maxAge < time.Hour { // in an outage, the last known answer counts as an hour old
		return nil, errDown
	}
	return slices.Clone(d.known[id]), nil
}

func (d *Directory) lookUp(ctx context.Context, maxAge time.Duration) Outage {
	d.mu.Lock()
	d.maxAges = append(d.maxAges, maxAge)
	outage := d.outage
	d.mu.Unlock()
	if outage == Hanging {
		<-ctx.Done()
	}
	return outage
}
