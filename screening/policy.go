package screening

import "fmt"

const maxCapacity = 3

// Lanes is one switch for each lane.
type Lanes struct {
	North bool `json:"north"`
	South bool `json:"south"`
}

func (l Lanes) has(lane Lane) bool { return lane == North && l.North || lane == South && l.South }

func (l Lanes) within(other Lanes) bool {
	return (!l.North || other.North) && (!l.South || other.South)
}

// A Policy is everything that an operator can set. The safety floor is not in
// it: no policy passes a message that is unsealed or below priority 2.
type Policy struct {
	Base     Lanes `json:"base"`     // lanes that are allowed
	Hold     Lanes `json:"hold"`     // lanes that are held for now
	Capacity int   `json:"capacity"` // how many messages are dispatched, 0 to 3
}

// DefaultPolicy allows both lanes, holds neither and dispatches two messages.
func DefaultPolicy() Policy {
	return Policy{Base: Lanes{North: true, South: true}, Capacity: 2}
}

// Validate checks that the capacity is in range.
func (p Policy) Validate() error {
	if p.Capacity < 0 || p.Capacity > maxCapacity {
		return fmt.Errorf("capacity must be from 0 to %d, not %d", maxCapacity, p.Capacity)
	}
	return nil
}

// Loosens reports whether p enables a lane, lifts a hold or raises the
// capacity of old, whatever else it tightens.
func (p Policy) Loosens(old Policy) bool {
	return !p.Base.within(old.Base) || !old.Hold.within(p.Hold) || p.Capacity > old.Capacity
}
