package paged

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/dgraph-io/ristretto/v2"
)

const (
	// deletesPerWait keeps Ristretto's queue short, as inserts wait behind it.
	deletesPerWait = 128
	// An idle process may not collect garbage for minutes. So once worthReturning
	// bytes have been reaped, and no more for quietPeriod, the reaper sees to it.
	worthReturning = 16 << 20
	quietPeriod    = time.Second
	// Copies are dropped in the middle of a rehash, which has better uses for the
	// processors. They may wait for this long, while they take little memory.
	reprieve = 500 * time.Millisecond
)

// reaper deletes the pages of dropped tables from Ristretto in the background,
// so that dropping a copy takes the same short time whatever its size.
type reaper struct {
	pages      *ristretto.Cache[uint64, *resident]
	wake       *time.Timer
	stop, done chan struct{}

	mu     sync.Mutex
	tables []*table
	// bytes is the size of tables, and patience the size at which they wait no longer.
	bytes, patience int64
}

func startReaper(pages *ristretto.Cache[uint64, *resident], patience int64) *reaper {
	r := &reaper{pages: pages, patience: patience, wake: time.NewTimer(0), stop: make(chan struct{}), done: make(chan struct{})}
	go r.run()
	return r
}

// take is given a table that nothing will change again.
func (r *reaper) take(t *table) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tables = append(r.tables, t)
	switch r.bytes += t.account.pageBytes; {
	case r.bytes >= r.patience:
		r.wake.Reset(0)
	case len(r.tables) == 1:
		r.wake.Reset(reprieve)
	}
}

func (r *reaper) close() {
	close(r.stop)
	<-r.done
}

func (r *reaper) run() {
	defer close(r.done)
	var reaped int64
	var quiet <-chan time.Time
	for {
		select {
		case <-r.wake.C:
			if reaped += r.reap(); reaped >= worthReturning {
				quiet = time.After(quietPeriod)
			}
		case <-quiet:
			debug.FreeOSMemory()
			reaped = 0
		case <-r.stop:
			return
		}
	}
}

func (r *reaper) reap() int64 {
	r.mu.Lock()
	tables, bytes := r.tables, r.bytes
	r.tables, r.bytes = nil, 0
	r.mu.Unlock()

	deletes := 0
	for _, t := range tables {
		for _, sh := range t.shelves {
			for _, f := range sh.frames {
				if f.count == 0 {
					continue
				}
				r.pages.Del(f.id)
				if deletes++; deletes%deletesPerWait == 0 {
					r.pages.Wait()
				}
			}
		}
	}
	return bytes
}
