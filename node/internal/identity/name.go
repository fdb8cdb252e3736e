package identity

import (
	"fmt"
	"net/netip"

	"github.com/google/uuid"
)

// Traits are what a node keeps across restarts and shares with no other on its host.
type Traits struct {
	// Store is the id of its disk store, if it has one.
	Store uuid.UUID
	// RESP is the address of its Redis listener, unless the system picked the port.
	RESP netip.AddrPort
}

// suffix is empty if there are no traits.
func (t Traits) suffix() string {
	ip := t.RESP.Addr().Unmap()
	switch {
	case t.Store != uuid.Nil:
		return "-" + short(t.Store)
	case !t.RESP.IsValid():
		return ""
	case ip.IsUnspecified() || ip == netip.AddrFrom4([4]byte{127, 0, 0, 1}):
		return fmt.Sprintf("-%d", t.RESP.Port())
	default:
		return fmt.Sprintf("-%s-%d", ip, t.RESP.Port())
	}
}

func short(id uuid.UUID) string { return id.String()[:8] }

// Choose claims a name for a node that was given none: the host's, followed by a
// trait, and by a number if that is taken.
func Choose(scope Scope, traits Traits) *Identity {
	// Two URLs may lead to one NATS system, so a chosen name is unique across all.
	scope.Bus = ""
	stem := scope.Host + traits.suffix()
	id, err := Claim(scope, stem)
	for n := 2; err != nil; n++ {
		id, err = Claim(scope, fmt.Sprintf("%s-%d", stem, n))
	}
	if id.lock == nil && traits.suffix() == "" {
		// Nothing else keeps it apart from its neighbours.
		id.Name += "-" + short(id.Process)
	}
	return id
}
