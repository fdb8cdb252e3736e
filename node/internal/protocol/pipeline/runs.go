// Package pipeline keeps track of runs. A run is the overwrites of a pipeline that a
// member, its origin, sends to their heads all at once. Their records name it, and no owner
// shows them until it has ended, so whoever sees one of them finds all the others applied.
//
// A run ends when all its calls have finished, or when its origin is declared down. The
// origin tells the others how far it has come, as a state rather than as events, so the
// news and the records may arrive in either order.
package pipeline

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// pauseFor is long enough for the open runs to end, and for the calls that wait for them to run.
const pauseFor = 100 * time.Millisecond

// Host is the member that holds a Runs.
type Host interface {
	ID() ring.ID
	Now() time.Duration
	State() *events.State
	// Send delivers a message to a live member, in order, once.
	Send(to ring.ID, m wire.Message)
}

// member is a live member, as the origin of runs and as a listener to this one's.
type member struct {
	id     ring.ID
	joined uint64
	// Its runs before next have ended, but for those in open, which is in order.
	next uint64
	open []uint64
	// behind says that a run has ended since it was last told, and due that it is to be told now.
	behind, due bool
	// Until pausedUntil it begins no run, as far as this member has asked for that or is the one.
	pausedUntil time.Duration
}

// Runs knows which runs of the live members have ended.
type Runs struct {
	host Host
	// members is as of a position in the log. self is among them, or nil.
	members  []*member
	position uint64
	byOrigin map[uint64]*member
	byID     map[ring.ID]*member
	self     *member

	due     bool
	changes uint64
}

// New returns a Runs to which no run has ended, until it is told to Follow.
func New(host Host) *Runs { return &Runs{host: host} }

// Follow takes the live members from the state.
func (rs *Runs) Follow() {
	state, known, self := rs.host.State(), rs.byID, rs.self
	rs.members, rs.byOrigin, rs.byID = nil, map[uint64]*member{}, map[ring.ID]*member{}
	for i := range state.Members {
		if m := &state.Members[i]; !m.Down {
			live := known[m.ID]
			if live == nil {
				// It may get records of runs that ended before it joined.
				live = &member{id: m.ID, joined: m.Joined, behind: self != nil && self.next > 0}
			}
			rs.members, rs.byOrigin[m.Joined], rs.byID[m.ID] = append(rs.members, live), live, live
		}
	}
	rs.self, rs.position = rs.byID[rs.host.ID()], state.Position
	rs.changes++
}

// Ended reports whether a run is known to have ended.
func (rs *Runs) Ended(run wire.Run) bool {
	origin := rs.byOrigin[run.Origin]
	if origin == nil {
		return run.Origin <= rs.position // Otherwise its JOIN is yet to be folded.
	}
	_, open := slices.BinarySearch(origin.open, run.Number)
	return run.Number < origin.next && !open
}

// Changes rises whenever a run may have ended.
func (rs *Runs) Changes() uint64 { return rs.changes }

// Begin implements route.Runs.
func (rs *Runs) Begin() (_ wire.Run, ok bool) {
	self := rs.self
	if self == nil || self.id != rs.host.ID() || rs.host.Now() < self.pausedUntil {
		return wire.Run{}, false
	}
	run := wire.Run{Origin: self.joined, Number: self.next}
	self.next, self.open = self.next+1, append(self.open, run.Number)
	return run, true
}

// End implements route.Runs. The owners of the segments are told at the next Flush. Other
// members meet the run only through a transaction or a push, and wait for a Tick.
func (rs *Runs) End(run wire.Run, segments []int) {
	if rs.self == nil || rs.self.joined != run.Origin {
		return
	}
	rs.self.open = slices.DeleteFunc(rs.self.open, func(number uint64) bool { return number == run.Number })
	rs.changes++
	notDue := 0
	for _, m := range rs.members {
		if m.behind = true; !m.due {
			notDue++
		}
	}
	rs.due = true
	state := rs.host.State()
	for i := 0; i < len(segments) && notDue > 0; i++ {
		for _, id := range state.Segments[segments[i]].Chain {
			if owner := rs.byID[id]; owner != nil && !owner.due {
				owner.due, notDue = true, notDue-1
			}
		}
	}
}

// Pause has the origins of runs begin no others for a while. Their pipelines then go as
// transactions, which take their turns.
func (rs *Runs) Pause(runs wire.Runs) {
	now := rs.host.Now()
	for run := range runs.All() {
		if origin := rs.byOrigin[run.Origin]; origin != nil && origin.pausedUntil < now+pauseFor/2 {
			if origin.pausedUntil = now + pauseFor; origin != rs.self {
				rs.host.Send(origin.id, wire.Message{Verb: wire.Pause})
			}
		}
	}
}

// Tick has all members told that are behind.
func (rs *Runs) Tick() {
	rs.changes++ // Those who wait for a run also give up on it in time.
	for _, m := range rs.members {
		m.due, rs.due = m.behind, rs.due || m.behind
	}
}

// Pending reports whether Flush has something to send.
func (rs *Runs) Pending() bool { return rs.due }

// Flush tells the members that are due which of this one's runs have ended.
func (rs *Runs) Flush() {
	if !rs.due {
		return
	}
	if rs.due = false; rs.self == nil {
		return
	}
	news := wire.Message{Verb: wire.Ended, Number: rs.self.next}
	for _, number := range rs.self.open {
		news.Body = wire.AppendUint(news.Body, news.Number-number)
	}
	for _, m := range rs.members {
		if m.due && m != rs.self {
			rs.host.Send(m.id, news)
		}
		m.behind, m.due = m.behind && !m.due, false
	}
}

// Receive takes a wire.Ended or a wire.Pause.
func (rs *Runs) Receive(from ring.ID, news wire.Message) error {
	origin := rs.byID[from]
	if origin == nil || rs.self == nil {
		return nil
	}
	if news.Verb == wire.Pause {
		rs.self.pausedUntil = rs.host.Now() + pauseFor
		return nil
	}
	origin.next, origin.open = news.Number, origin.open[:0]
	r := wire.NewReader(news.Body)
	for r.More() {
		origin.open = append(origin.open, news.Number-r.Uint())
	}
	rs.changes++
	return r.Err()
}
