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
)

// reaper deletes the pages of dropped tables from Ristretto in the background,
// so that dropping a copy takes the same short time whatever its size.
type reaper struct {
	pages            *ristretto.Cache[uint64, *resident]
	wake, stop, done chan struct{}

	mu     sync.Mutex
	tables []*table
}

func startReaper(pages *ristretto.Cache[uint64, *resident]) *reaper {
	r := &reaper{pages: pages, wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
	go r.run()
	return r
}

// take is given a table that nothing will change again.
func (r *reaper) take(t *table) {
	r.mu.Lock()
	r.tables = append(r.tables, t)
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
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
		case <-r.wake:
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

func (r *reaper) reap() (bytes int64) {
	r.mu.Lock()
	tables := r.tables
	r.tables = nil
	r.mu.Unlock()

	deletes := 0
	for _, t := range tables {
		bytes += t.account.pageBytes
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
