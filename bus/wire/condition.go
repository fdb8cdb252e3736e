package wire

import (
	"math"
	"time"

	"github.com/pushgrid/pushgrid/ring"
)

// Condition is what a member has measured of its own speed, for the others to compare theirs with.
type Condition struct {
	// RoundTrip is the time to NATS and back, or to the nearest member if that is longer.
	RoundTrip time.Duration
	// Stalled is the percentage of time for which the process was kept from running.
	Stalled uint8
	// Disconnected says that one of its connections is down.
	Disconnected bool
	// Capacity is how many bytes a second its link carries, or 0 if it has not measured that lately.
	Capacity int64
	// WantsCapacities asks the others to measure theirs.
	WantsCapacities bool
}

// A condition travels in the place of a grant to this id, which no member has. Release
// 0.1.0 passes over it.
var conditionID = ring.ID{15: 1}

// AppendCondition adds c to a heartbeat's Grants, to the millisecond and the KiB.
func AppendCondition(grants []byte, c Condition) []byte {
	packed := uint64(min(c.Capacity>>10, math.MaxUint32))<<32 | uint64(min(c.RoundTrip.Milliseconds(), math.MaxUint16))<<16 |
		uint64(c.Stalled)<<8 | uint64(bit(c.Disconnected, 1)|bit(c.WantsCapacities, 2))
	return AppendGrant(grants, conditionID, time.Duration(packed))
}

// Condition returns that of h's sender, if it gives one.
func (h *Heartbeat) Condition() (Condition, bool) {
	granted, ok := h.Grant(conditionID)
	packed := uint64(granted)
	return Condition{
		Capacity: int64(packed>>32) << 10, RoundTrip: time.Duration(uint16(packed>>16)) * time.Millisecond,
		Stalled: uint8(packed >> 8), Disconnected: packed&1 != 0, WantsCapacities: packed&2 != 0,
	}, ok
}
