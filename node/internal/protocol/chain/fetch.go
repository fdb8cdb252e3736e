package chain

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// Nothing waits for the disk within a step. Work that needs a cold page begins a fetch
// and changes nothing. The page is read between steps, and the work is tried again.

const (
	// Up to maxReads run at once, each for up to fetchesPerRead fetches.
	maxReads, fetchesPerRead = 4, 16
	// The pages of a fetch that nothing has finished with are let go after fetchPatience.
	fetchPatience = time.Second
	// So many runs of pages stay at hand once they have been read ahead.
	keptRuns = 32
)

// fetch is a store.Fetch with its place among the member's.
type fetch struct {
	store.Fetch
	replica *Replica
	// then, if set, is called when the pages are at hand.
	then func()
	// ahead says that it is of the run of pages at from.
	ahead bool
	from  kv.Position

	state fetchState
	// read is its next, while it is queued.
	read   func()
	doneAt time.Duration
}

type fetchState uint8

const (
	// A fetch is under way while it is queued or being read.
	fetchUnderWay fetchState = iota
	fetchDone
	// fetchUsed is released at the end of the next flush.
	fetchUsed
	fetchReleased
)

func (f *fetch) underWay() bool { return f != nil && f.state == fetchUnderWay }

// holdsPages reports whether f is done, and has not let go of its pages.
func (f *fetch) holdsPages() bool { return f != nil && f.state == fetchDone }

// finish says that the pages of f are needed for this step only.
func (f *fetch) finish() {
	if f.holdsPages() {
		f.state = fetchUsed
	}
}

// fetches are those of a member that are not released.
type fetches struct {
	queued, done []*fetch
	// ahead has the runs that are under way.
	ahead map[runStart]bool
	reads int
	// arrived says that one has become done since the last Reads.
	arrived bool
}

type runStart struct {
	replica *Replica
	from    kv.Position
}

// Read is a read from disk that is to be made outside the member's steps.
type Read struct {
	fetches []*fetch
	reads   []func()
}

// Run may be called on any goroutine.
func (r *Read) Run() {
	for _, read := range r.reads {
		read()
	}
}

// beginFetch queues a new fetch, to which the caller is to add pages.
func (r *Replica) beginFetch(pages store.Fetch) *fetch {
	f := &fetch{Fetch: pages, replica: r}
	r.set.fetches.queued = append(r.set.fetches.queued, f)
	return f
}

// resume queues a fetch that is done once more, so that pages can be added to it.
func (f *fetch) resume() {
	all := &f.replica.set.fetches
	all.done = slices.DeleteFunc(all.done, func(other *fetch) bool { return other == f })
	f.state, all.queued = fetchUnderWay, append(all.queued, f)
}

// ReadAhead reports whether the page at a position is at hand. If not, it has that page
// and the next few fetched, without their displacing popular ones.
func (r *Replica) ReadAhead(from kv.Position) bool { return r.readAhead(from, 0) }

// readAhead is ReadAhead for so many bytes of pages.
func (r *Replica) readAhead(from kv.Position, bytes int) (atHand bool) {
	if r.AtHand(from, bytes) {
		return true
	}
	if all, start := &r.set.fetches, (runStart{r, from}); !all.ahead[start] {
		all.ahead[start] = true
		f := r.beginFetch(r.Fetch())
		f.ahead, f.from = true, from
		f.AddRun(from, r.set.runBytes())
	}
	return false
}

func (s *Set) runBytes() int { return int(min(s.MaxMemory/8/keptRuns, 256<<10)) }

func (f *fetches) pending() bool { return f.arrived || len(f.queued) > 0 && f.reads < maxReads }

// Reads ends a flush. It appends the reads that are to be made, and reported with
// Fetched, and reports whether pages have arrived that the flush has not seen.
func (s *Set) Reads(reads []*Read) (_ []*Read, arrived bool) {
	all := &s.fetches
	s.releaseFetches()
	for all.reads < maxReads && len(all.queued) > 0 {
		read := &Read{}
		for i := 0; i < fetchesPerRead && len(all.queued) > 0; i++ {
			// Half are the newest, so that a lone call does not wait for a whole flood.
			if f := all.take(i%2 == 1); f.read != nil || s.stepFetch(f) {
				read.fetches, read.reads, f.read = append(read.fetches, f), append(read.reads, f.read), nil
			}
		}
		if len(read.reads) == 0 {
			break // The others have their turn in the next flush.
		}
		reads, all.reads = append(reads, read), all.reads+1
	}
	arrived, all.arrived = all.arrived, false
	return reads, arrived
}

func (f *fetches) take(newest bool) (taken *fetch) {
	if last := len(f.queued) - 1; newest {
		taken = f.queued[last]
		f.queued = slices.Delete(f.queued, last, last+1)
	} else {
		taken = f.queued[0]
		f.queued = dropFirst(f.queued, 1)
	}
	return taken
}

// Fetched takes a read that has been made.
func (s *Set) Fetched(read *Read) {
	s.fetches.reads--
	for _, f := range read.fetches {
		if s.stepFetch(f) {
			s.fetches.queued = append(s.fetches.queued, f)
		}
	}
}

// stepFetch reports whether f has more to read.
func (s *Set) stepFetch(f *fetch) (more bool) {
	if f.read = f.Step(); f.read != nil {
		return true
	}
	f.state, f.doneAt = fetchDone, s.host.Now()
	s.fetches.done, s.fetches.arrived, s.woken = append(s.fetches.done, f), true, true
	if f.ahead {
		delete(s.fetches.ahead, runStart{f.replica, f.from})
	}
	if f.then != nil && !f.replica.dropped {
		f.then()
	}
	return false
}

func (s *Set) releaseFetches() {
	runs := 0
	for _, f := range slices.Backward(s.fetches.done) {
		if f.ahead {
			runs++
		}
		if f.state == fetchUsed || f.ahead && runs > keptRuns || s.host.Now()-f.doneAt > fetchPatience {
			f.state = fetchReleased
			f.Release()
		}
	}
	s.fetches.done = slices.DeleteFunc(s.fetches.done, func(f *fetch) bool { return f.state == fetchReleased })
}
