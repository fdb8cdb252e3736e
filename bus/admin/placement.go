package admin

import (
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Placement is what views are planned by, as far as one node knows it.
type Placement struct {
	// Capacity estimates how large this node's Status.Bytes can grow, in memory or on disk.
	Capacity int64 `json:"capacity"`
	// CallsPerSecond counts the calls that it has lately run on its own copies.
	CallsPerSecond float64 `json:"calls_per_second"`
	// Reason is that of the latest view.
	Reason events.Reason `json:"reason,omitzero"`
	// Balance is known only to the oldest member.
	Balance *ring.Balance `json:"balance,omitempty"`
}
