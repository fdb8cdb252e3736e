package budget

import (
	"context"
	"errors"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// While bytes are spare, a read has room for a value of at least ampleValue, or of
// ampleTimes the client's mean. One that needs more takes a second round trip.
const ampleValue, ampleTimes = 16 << 10, 4

// Do runs those of calls that have neither Results nor an Err, as far as there is
// room for their results. It returns how many calls at the front have finished, which
// is at least must. If that is not all, write their replies, pass them to Written,
// and call Do with the rest, of which some may have finished already.
//
// The results of the first must calls are limited to kv.MaxCallSize together.
func (a *Account) Do(ctx context.Context, ex kv.Executor, calls []kv.Call, must int) (finished int) {
	for {
		a.run(ctx, ex, calls, a.allot(ctx, calls, must))
		for finished < len(calls) && !pending(&calls[finished]) {
			finished++
		}
		if finished >= must {
			return finished
		}
		refuseExcess(calls[:must])
	}
}

// Written gives back the room of calls that Do has finished.
func (a *Account) Written(calls []kv.Call) {
	room := 0
	for i := range calls {
		room += calls[i].Room
		calls[i].Room = 0
	}
	a.Give(room)
}

// Over returns an executor that takes room from the account for all its results.
// They stay taken until they are given back with Give or GiveAll.
func (a *Account) Over(ex kv.Executor) kv.Executor { return &charged{ex, a} }

type charged struct {
	kv.Executor
	account *Account
}

func (c *charged) Do(ctx context.Context, calls []kv.Call) {
	if kv.OnlyWait(calls) {
		c.Executor.Do(ctx, calls)
		return
	}
	for i := range calls {
		calls[i].Results, calls[i].Needs, calls[i].Err = calls[i].Results[:0], 0, nil
	}
	c.account.Do(ctx, c.Executor, calls, len(calls))
}

func pending(c *kv.Call) bool {
	return c.Err == nil && len(c.Results) == 0 || c.Err != nil && errors.Is(c.Err, kv.ErrNoRoom)
}

// roomFor returns the room that c should have if values have so many bytes.
func roomFor(c *kv.Call, valueSize int) int {
	if c.Needs > 0 {
		return kv.WithSlack(c.Needs)
	}
	return kv.LikelyResultSize(c.Ops, valueSize)
}

func roomForAll(calls []kv.Call, valueSize int) (room int) {
	for i := range calls {
		if pending(&calls[i]) {
			room += roomFor(&calls[i], valueSize)
		}
	}
	return room
}

// allot takes room for the pending calls before end, and sets their Room.
func (a *Account) allot(ctx context.Context, calls []kv.Call, must int) (end int) {
	valueSize := max(ampleValue, ampleTimes*a.valueSize)
	wanted := roomForAll(calls, valueSize)
	room := a.TakeSpare(wanted)
	if room < wanted {
		fixed := roomForAll(calls, 0)
		share := int64(valueSize) * int64(room-fixed) / int64(max(wanted-fixed, 1))
		// A guess is not worth waiting for: a call with too little room learns its need.
		if valueSize = max(int(share), kv.WithSlack(a.valueSize), kv.LeastRoom); roomForAll(calls[:must], valueSize) > room {
			valueSize = kv.LeastRoom
		}
	}
	// Writes need next to no room, and are not to go one by one for want of that.
	if needed := roomForAll(calls[:must], valueSize) + kv.LeastRoom*len(calls[must:]); room < min(needed, wanted) {
		a.Give(room) // Nothing is held in vain during the wait.
		if err := a.Take(ctx, needed); err != nil {
			refuse(calls[:must], err)
			return 0
		}
		room = needed
	}
	for ; end < len(calls); end++ {
		if c := &calls[end]; pending(c) {
			own := roomFor(c, valueSize)
			if own > room {
				break
			}
			c.Room, room = own, room-own
		}
	}
	a.Give(room)
	return end
}

// run runs the pending calls before end, and leaves each with the Room that it has used.
func (a *Account) run(ctx context.Context, ex kv.Executor, calls []kv.Call, end int) {
	var places []int
	chosen := calls[:end]
	if !allPending(chosen) {
		chosen = nil
		for i := range calls[:end] {
			if pending(&calls[i]) {
				chosen, places = append(chosen, calls[i]), append(places, i)
			}
		}
	}
	if len(chosen) == 0 {
		return
	}
	ex.Do(ctx, chosen)

	unused, read, reads := 0, 0, 0
	for i := range chosen {
		c := &chosen[i]
		size := kv.ResultSize(c.Results)
		// A write that a retry has found applied can bring more than it had room for.
		// That is rare and brief, so it goes uncounted.
		used := min(size, c.Room)
		unused, c.Room = unused+c.Room-used, used
		if n := gets(c.Ops); n > 0 {
			read, reads = read+size+c.Needs, reads+n
		}
	}
	a.Give(unused)
	if reads > 0 {
		a.valueSize = max(read/reads, a.valueSize/2)
	}
	for i, place := range places {
		calls[place] = chosen[i]
	}
}

func allPending(calls []kv.Call) bool {
	for i := range calls {
		if !pending(&calls[i]) {
			return false
		}
	}
	return true
}

func gets(ops []kv.Op) (n int) {
	for i := range ops {
		if ops[i].Kind.Fetches() {
			n++
		}
	}
	return n
}

// refuseExcess ends the pending calls if the results of all would be too large together.
func refuseExcess(calls []kv.Call) {
	size := 0
	for i := range calls {
		size += calls[i].Room + calls[i].Needs
	}
	if size > kv.MaxCallSize {
		refuse(calls, kv.ErrCallTooLarge)
	}
}

func refuse(calls []kv.Call, cause error) {
	for i := range calls {
		if c := &calls[i]; pending(c) {
			c.Room, c.Needs, c.Err = 0, 0, kv.NotApplied(cause)
		}
	}
}
