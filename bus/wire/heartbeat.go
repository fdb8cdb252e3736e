package wire

import (
	"time"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Heartbeat asks every member for a lease, and grants one to each.
type Heartbeat struct {
	From ring.ID
	// Sent is by the sender's monotonic clock, which only the sender can read.
	Sent time.Duration
	// Room is how many more bytes the sender's store can take.
	Room int64

	// The sender's place in the log, and whether it has found the log broken.
	Grid          uuid.UUID
	Era, Position uint64
	Digest        events.Digest
	LogBroken     bool

	// Syncs counts the times that the sender's store has made changes durable. Unless it is
	// 0 it travels as a first grant, to the sender itself, which release 0.1.0 passes over.
	Syncs uint64

	// Grants is a run of what AppendGrant wrote.
	Grants []byte
}

// grantSize is that of a member's id and the Sent of its heartbeat.
const grantSize = len(ring.ID{}) + 8

// AppendGrant adds a lease for a member, counted from the Sent of its own heartbeat.
func AppendGrant(grants []byte, to ring.ID, sent time.Duration) []byte {
	return AppendFixed(append(grants, to[:]...), uint64(sent))
}

// Grant returns the start of the lease that h grants to a member, if it grants one.
func (h *Heartbeat) Grant(to ring.ID) (time.Duration, bool) {
	for r := NewReader(h.Grants); r.More(); {
		if id, sent := r.id(), r.Fixed(); id == to {
			return time.Duration(sent), true
		}
	}
	return 0, false
}

// Frame returns h as a frame.
func (h *Heartbeat) Frame() []byte {
	frame := append(make([]byte, 0, 128+len(h.Grants)), byte(KindHeartbeat), bit(h.LogBroken, 1))
	frame = AppendInt(AppendInt(append(frame, h.From[:]...), int64(h.Sent)), h.Room)
	frame = AppendUint(AppendUint(append(frame, h.Grid[:]...), h.Era), h.Position)
	if frame = AppendFixed(frame, uint64(h.Digest)); h.Syncs > 0 {
		frame = AppendFixed(append(frame, h.From[:]...), h.Syncs)
	}
	return append(frame, h.Grants...)
}

// ReadHeartbeat decodes a KindHeartbeat frame.
func ReadHeartbeat(frame []byte) (Heartbeat, error) {
	r := openFrame(frame, KindHeartbeat)
	h := Heartbeat{
		LogBroken: r.Byte() != 0, From: r.id(), Sent: time.Duration(r.Int()), Room: r.Int(),
		Grid: r.id(), Era: r.Uint(), Position: r.Uint(), Digest: events.Digest(r.Fixed()), Grants: r.Rest(),
	}
	if len(h.Grants)%grantSize != 0 {
		r.fail()
	}
	first := NewReader(h.Grants)
	if to, count := first.id(), first.Fixed(); to == h.From && count > 0 {
		h.Syncs, h.Grants = count, first.Rest()
	}
	return h, r.Err()
}
