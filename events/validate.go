package events

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/ring"
)

// Limits on what the log may say.
const (
	MaxOwners      = 7
	MaxWeight      = 1e6
	MaxLabelSize   = 320
	MaxHoldSeconds = 24 * 60 * 60
)

// Validate says what is wrong with a grid's settings, if anything.
func (e *Created) Validate() error {
	switch {
	case e.ID == uuid.Nil || e.Format < 1:
		return errors.New("a grid needs an id and a format")
	case e.Segments < 1 || e.Segments > ring.Slots:
		return fmt.Errorf("segments must be between 1 and %d, not %d", ring.Slots, e.Segments)
	case e.Eviction != EvictNone && e.Eviction != EvictLFU:
		return fmt.Errorf("eviction must be %s or %s, not %q", EvictNone, EvictLFU, e.Eviction)
	}
	return ValidateOwners(e.Owners)
}

// ValidateOwners checks a grid's number of copies.
func ValidateOwners(owners int) error {
	if owners < 1 || owners > MaxOwners {
		return fmt.Errorf("owners must be between 1 and %d, not %d", MaxOwners, owners)
	}
	return nil
}

// Validate says what is wrong with a node's description, if anything.
func (n *Node) Validate() error {
	if n.ID == uuid.Nil || n.Process == uuid.Nil || n.Name == "" {
		return errors.New("a node needs an id, a process and a name")
	}
	for _, label := range []string{n.Name, n.Site, n.Rack, n.Machine, n.RESP, n.HTTP} {
		if err := validateLabel(label); err != nil {
			return err
		}
	}
	for _, segment := range n.OldCopies {
		if segment < 0 || segment >= ring.Slots {
			return fmt.Errorf("there is no segment %d", segment)
		}
	}
	return ValidateWeight(n.Weight)
}

func validateLabel(label string) error {
	if len(label) > MaxLabelSize || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) {
		return fmt.Errorf("%.40q must be UTF-8 text of at most %d bytes, without control characters", label, MaxLabelSize)
	}
	return nil
}

// ValidateWeight checks a member's weight.
func ValidateWeight(weight float64) error {
	if weight >= 0 && weight <= MaxWeight {
		return nil
	}
	return fmt.Errorf("a weight must be between 0 and %.0f, not %v", MaxWeight, weight)
}

// ValidateHold checks the length of a restart hold.
func ValidateHold(seconds float64) error {
	if seconds > 0 && seconds <= MaxHoldSeconds {
		return nil
	}
	return errors.New("a hold must be longer than 0 and at most 24 hours")
}
