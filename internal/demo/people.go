package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/verify"
)

// These ids are also in countersign.yaml.
const (
	approvals slacksim.ChannelID = "C0APPROVALS"

	rhea  slacksim.UserID = "U0RHEA"
	sam   slacksim.UserID = "U0SAM"
	sofia slacksim.UserID = "U0SOFIA"
	ada   slacksim.UserID = "U0ADA"
	ben   slacksim.UserID = "U0BEN"
	nia   slacksim.UserID = "U0NIA"
)

// A profile describes a sample person.
type profile struct {
	ID     slacksim.UserID `json:"id"`
	Handle string          `json:"handle"`
	Name   string          `json:"name"`
	Role   string          `json:"role"`
}

var profiles = []profile{
	{rhea, "rhea", "Rhea", "requester"},
	{sam, "sam", "Sam", "supervisor"},
	{sofia, "sofia", "Sofia", "supervisor"},
	{ada, "ada", "Ada", "admin"},
	{ben, "ben", "Ben", "bystander"},
	{nia, "nia", "Nia", "newcomer"},
}

// A persona is a sample person with a Slack window and a device.
type persona struct {
	profile
	*slacksim.Client

	mu   sync.Mutex
	seed [32]byte
}

func randomKey() (key [32]byte) {
	rand.Read(key[:])
	return key
}

func (p *persona) privateKey() [32]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seed
}

func (p *persona) setPrivateKey(seed [32]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seed = seed
}

func (p *persona) device() verify.DeviceKey { return verify.NewDeviceKey(p.privateKey()) }

// populate brings the sample people into every channel, and enrols a new device for all but the newcomer.
func (d *Demo) populate(ctx context.Context, cfg *config.Config) error {
	open := func(id slacksim.ChannelID, name string) {
		if id != "" && !slices.ContainsFunc(d.channels, func(c slacksim.Channel) bool { return c.ID == id }) {
			d.channels = append(d.channels, slacksim.Channel{ID: id, Name: name})
		}
	}
	open(cfg.Slack.Channel, "approvals")
	open(cfg.Slack.Notices, "notices")
	for _, op := range cfg.Operations {
		open(op.Channel, string(op.Name))
	}
	for _, c := range d.channels {
		d.sim.SetChannel(c)
		d.sim.Join(c.ID, slacksim.BotUserID)
		for _, who := range d.profiles {
			d.sim.Join(c.ID, who.ID)
		}
	}
	for _, who := range d.profiles {
		d.sim.SetUser(slacksim.User{ID: who.ID, Name: who.Handle, RealName: who.Name + " (sample)"})
		p := &persona{profile: who, Client: d.sim.Client(who.ID), seed: randomKey()}
		d.people = append(d.people, p)
		if p.ID == nia {
			continue
		}
		if err := d.host().Enroll(ctx, p.ID, p.device().Public().String()); err != nil {
			return fmt.Errorf("enrolling %s: %w", p.Name, err)
		}
	}
	return nil
}

// persona returns the sample person with that id, or nil.
func (d *Demo) persona(id slacksim.UserID) *persona {
	if i := slices.IndexFunc(d.people, func(p *persona) bool { return p.ID == id }); i >= 0 {
		return d.people[i]
	}
	return nil
}
