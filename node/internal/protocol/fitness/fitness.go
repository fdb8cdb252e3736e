// Package fitness judges whether a member is so slow that the grid is better off
// without it, and when it is well again.
//
// Each member judges only itself, so a slow one can take out no other. It compares
// its own measurements with those in the others' heartbeats, and finds itself impaired
// only if at least half of the grid is clearly better, so slowness that most share
// takes out nobody. Nothing about safety rests on the judgement.
package fitness

import (
	"maps"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// Period is the time between readings. One takes longer if the process is stopped, so a
// single pause, however long, spoils only one.
const Period = time.Second

const (
	// An impaired member returns after firstWait of good readings. Each relapse within
	// lastWait of a return makes that waitGrowth times as long, since some faults show
	// only under load.
	firstWait, lastWait = 5 * time.Second, 10 * time.Minute
	waitGrowth          = 4
	// A member that is declared down twice within unsteadyWithin is impaired too.
	unsteadyWithin = time.Minute
	// conditionLife is how long a peer's condition counts.
	conditionLife = 2 * time.Second
)

// Reading is what a member's runner has measured over about one Period.
type Reading struct {
	// Of Elapsed, the process wanted to run and could not for Stalled, and it used CPU.
	Elapsed, Stalled, CPU time.Duration
	// RoundTrip is the time to NATS and back on the connection for heartbeats, and
	// DataRoundTrip that on the connection for calls, behind whatever is queued there.
	RoundTrip, DataRoundTrip time.Duration
	// Traffic is the bytes a second on the connection for calls, in its busier direction.
	Traffic int64
	// Disconnected names a connection that is down.
	Disconnected string
}

// Grid is what a judge needs to know of the membership.
type Grid struct {
	// Peers lists the other members that may be given segments. Size counts those, this
	// member, and the impaired.
	Peers []ring.ID
	Size  int
	// Impaired says that this member is.
	Impaired bool
	// Nearest is the least time that a round trip to any peer can have taken, or 0.
	Nearest time.Duration
}

// Verdict is what a judge wants done.
type Verdict struct {
	// Impaired, if set, is why the member is to take itself out.
	Impaired string
	Recover  bool
	// Measure asks for the link's capacity to be measured, and reported with Measured.
	Measure bool
}

// Judge is one member's opinion of itself. The zero value has yet to see a reading.
type Judge struct {
	now   time.Duration
	own   symptoms
	peers map[ring.ID]report
	link  link

	// harm rises with each reading that is worse than the peers', and falls with any
	// other. At 1 the member takes itself out.
	harm float64
	// slowReadings counts those in a row that are slow, whatever the peers' are.
	slowReadings int

	impaired bool
	// wellSince is the start of an impaired member's present run of good readings,
	// which has to last for wait.
	wellSince, wait time.Duration
	// These are 0 until the member has recovered, or been declared down.
	recovered, downed time.Duration
}

type report struct {
	wire.Condition
	heard time.Duration
}

// Condition returns what to tell the other members.
func (j *Judge) Condition() wire.Condition { return j.own.Condition }

// Hear takes a peer's condition.
func (j *Judge) Hear(now time.Duration, from ring.ID, c wire.Condition) {
	if j.peers == nil {
		j.peers = map[ring.ID]report{}
	}
	j.peers[from] = report{c, now}
}

// Observe takes the next reading.
func (j *Judge) Observe(now time.Duration, r Reading, grid Grid) (v Verdict) {
	j.now = now
	maps.DeleteFunc(j.peers, func(_ ring.ID, p report) bool { return now-p.heard > conditionLife })
	j.follow(grid.Impaired)
	j.own = j.link.complete(symptomsOf(r, grid.Nearest), now, r, j.impaired)
	if j.slowReadings++; j.own.slow() == nil {
		j.slowReadings = 0
	}
	if j.impaired {
		v.Recover = j.wellForLongEnough(grid)
	} else {
		v.Impaired = j.harmsForLongEnough(grid)
	}
	v.Measure = j.link.measureNow(now, j.own.WantsCapacities, j.asked(), j.harm > 0)
	return v
}

// follow notes whether the log has the member as impaired.
func (j *Judge) follow(impaired bool) {
	switch {
	case impaired == j.impaired:
		return
	case !impaired:
		j.recovered, j.link.tooThin = j.now, 0
	case j.recovered > 0 && j.now-j.recovered < lastWait:
		j.wait = min(waitGrowth*j.wait, lastWait)
	default:
		j.wait = firstWait
	}
	j.impaired, j.wellSince, j.harm = impaired, j.now, 0
}

func (j *Judge) harmsForLongEnough(grid Grid) (reason string) {
	f := j.worseThanPeers(grid, &toLeave)
	if j.link.noteThin(f == thinLink); f == nil {
		j.harm = max(j.harm-1.0/leastPatience, 0)
		return ""
	}
	if j.harm += 1 / float64(f.patience(&j.own)); j.harm < 0.999 { // Three thirds may not quite add up to 1.
		return ""
	}
	return f.describe(&j.own)
}

func (j *Judge) wellForLongEnough(grid Grid) bool {
	heard := j.halfOf(grid, func(wire.Condition) bool { return true })
	if !heard || j.link.tooThin > 0 && j.own.Capacity == 0 || j.worseThanPeers(grid, &toReturn) != nil {
		j.wellSince = j.now
	}
	return j.now-j.wellSince >= j.wait
}

// worseThanPeers returns a fault that this member has and half of the grid has not, or nil.
func (j *Judge) worseThanPeers(grid Grid, l *limits) *fault {
	for _, f := range faults {
		if f.present(&j.own, l) && j.halfOf(grid, func(peer wire.Condition) bool { return !peer.Disconnected && f.spares(peer, &j.own, l) }) {
			return f
		}
	}
	return nil
}

// halfOf reports whether the peers that pass a test are at least half of the grid.
func (j *Judge) halfOf(grid Grid, test func(wire.Condition) bool) bool {
	passed := 0
	for _, id := range grid.Peers {
		if p, ok := j.peers[id]; ok && test(p.Condition) {
			passed++
		}
	}
	return passed > 0 && 2*passed >= grid.Size
}

func (j *Judge) asked() bool {
	for _, p := range j.peers {
		if p.WantsCapacities {
			return true
		}
	}
	return false
}

// Measured takes the link's capacity in bytes a second, or 0 if it could not be measured.
func (j *Judge) Measured(now time.Duration, capacity int64) {
	j.link.measured(now, capacity)
	j.own.Capacity = j.link.capacity
}

// DeclaredDown notes that others have declared the member down. If that has just
// happened before, it returns why the member is to join as impaired.
func (j *Judge) DeclaredDown(now time.Duration) (reason string) {
	if j.downed > 0 && now-j.downed < unsteadyWithin {
		reason = "it was declared down twice within a minute"
	}
	j.downed, j.wellSince = now, now
	return reason
}

// Slowness says how the member has been slow for some time, alone or not, if it has.
func (j *Judge) Slowness() string {
	if f := j.own.slow(); f != nil && j.slowReadings > f.patience(&j.own) {
		return f.name
	}
	return ""
}
