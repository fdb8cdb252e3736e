package fitness

import (
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// symptoms is a member's condition, with what it does not tell the others.
type symptoms struct {
	wire.Condition
	connection string
	// busy says that the process has had plenty of CPU. Its delays are then the price of
	// its load, which would only move on to the next member.
	busy bool
	// toNATS is RoundTrip without regard to the peers.
	toNATS  time.Duration
	traffic int64
	// saturated says that calls fill the link, or that they did and it is no better since.
	saturated bool
}

func symptomsOf(r Reading, nearest time.Duration) symptoms {
	s := symptoms{connection: r.Disconnected, busy: 4*r.CPU >= r.Elapsed, toNATS: r.RoundTrip, traffic: r.Traffic}
	s.Disconnected, s.RoundTrip = r.Disconnected != "", max(r.RoundTrip, nearest)
	s.Stalled = uint8(min(100*r.Stalled/max(r.Elapsed, 1), 100))
	return s
}

// limits say when a member has a fault, and when a peer is clearly better.
type limits struct {
	roundTrip time.Duration
	stalled   uint8
	// A peer is to be so many times as fast, or as wide.
	faster, wider int64
}

// Between the two sets of limits a member stays where it is. Beyond a round trip of
// 300 ms, leases lapse between one heartbeat and the next.
var (
	toLeave  = limits{roundTrip: 250 * time.Millisecond, stalled: 50, faster: 3, wider: 8}
	toReturn = limits{roundTrip: 150 * time.Millisecond, stalled: 20, faster: 2, wider: 3}
)

// fault is one way in which a member can harm the grid.
type fault struct {
	name    string
	present func(own *symptoms, l *limits) bool
	spares  func(peer wire.Condition, own *symptoms, l *limits) bool
	// patience is the number of such readings after which the member takes itself out.
	patience func(*symptoms) int
	describe func(own *symptoms) string
}

const leastPatience = 3

// faults has each before those that it can be mistaken for.
var faults = []*fault{lostConnection, starvation, distance, thinLink}

var lostConnection = &fault{
	present:  func(own *symptoms, _ *limits) bool { return own.Disconnected },
	spares:   func(wire.Condition, *symptoms, *limits) bool { return true },
	patience: func(*symptoms) int { return leastPatience },
	describe: func(own *symptoms) string { return fmt.Sprintf("its %s connection to NATS is down", own.connection) },
}

var starvation = &fault{
	name:    "the process is kept from running for most of the time",
	present: func(own *symptoms, l *limits) bool { return own.Stalled >= l.stalled && !own.busy },
	spares: func(peer wire.Condition, own *symptoms, l *limits) bool {
		return l.faster*int64(peer.Stalled) <= int64(own.Stalled)
	},
	patience: func(*symptoms) int { return 4 },
	describe: func(own *symptoms) string {
		return fmt.Sprintf("its process is kept from running for %d%% of the time", own.Stalled)
	},
}

var distance = &fault{
	name: "round trips through NATS take too long for a lease",
	present: func(own *symptoms, l *limits) bool {
		return own.toNATS >= l.roundTrip || own.RoundTrip >= l.roundTrip && !own.busy
	},
	// A peer that is stalled answers late, and is no proof that this member is far away.
	spares: func(peer wire.Condition, own *symptoms, l *limits) bool {
		return time.Duration(l.faster)*peer.RoundTrip <= own.RoundTrip && peer.Stalled < toReturn.stalled
	},
	patience: func(*symptoms) int { return 4 },
	describe: func(own *symptoms) string {
		return fmt.Sprintf("a round trip through NATS takes it %v", own.RoundTrip.Round(10*time.Millisecond))
	},
}

// capacityPerReading gives a link more patience the wider it is: 3 s at 10 Mbit/s, and at
// 100 Mbit/s, of which a burst may get only half, 20 s or more. A few of the largest
// values do not use that up.
const capacityPerReading = 320_000

var thinLink = &fault{
	present:  func(own *symptoms, _ *limits) bool { return own.saturated },
	spares:   func(peer wire.Condition, own *symptoms, l *limits) bool { return peer.Capacity >= l.wider*own.Capacity },
	patience: func(own *symptoms) int { return max(leastPatience, int(own.Capacity/capacityPerReading)) },
	describe: func(own *symptoms) string {
		return fmt.Sprintf("its link to NATS is full at about %.3g Mbit/s", float64(max(own.Capacity, own.traffic))*8/1e6)
	},
}

// slow returns a fault that is one even if every member has it, or nil.
func (s *symptoms) slow() *fault {
	for _, f := range []*fault{starvation, distance} {
		if f.present(s, &toLeave) {
			return f
		}
	}
	return nil
}
