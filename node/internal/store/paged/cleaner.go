package paged

import (
	"sync"
	"time"

	"github.com/dgraph-io/ristretto/v2"
)

const (
	// deletesPerWait keeps Ristretto's queue short, as inserts wait behind it.
	deletesPerWait = 128
	// Copies are dropped in the middle of a rehash, which has better uses for the
	// processors. They may wait for this long, while they take little memory.
	maxDelay = 500 * time.Millisecond
)

// cleaner deletes the pages of dropped tables from Ristretto in the background,
// so that dropping a copy takes the same short time whatever its size.
type cleaner struct {
	pages      *ristretto.Cache[uint64, *resident]
	onFreed    func(bytes int64)
	wake       *time.Timer
	stop, done chan struct{}

	mu     sync.Mutex
	tables []*table
	// bytes is the size of tables, and urgentBytes the size at which they wait no longer.
	bytes, urgentBytes int64
}

func startCleaner(pages *ristretto.Cache[uint64, *resident], urgentBytes int64, onFreed func(int64)) *cleaner {
	c := &cleaner{
		pages: pages, onFreed: onFreed, urgentBytes: urgentBytes,
		wake: time.NewTimer(0), stop: make(chan struct{}), done: make(chan struct{}),
	}
	go c.run()
	return c
}

// take is given a table that nothing will change again.
func (c *cleaner) take(t *table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables = append(c.tables, t)
	switch c.bytes += t.account.pageBytes; {
	case c.bytes >= c.urgentBytes:
		c.wake.Reset(0)
	case len(c.tables) == 1:
		c.wake.Reset(maxDelay)
	}
}

func (c *cleaner) close() {
	close(c.stop)
	<-c.done
}

func (c *cleaner) run() {
	defer close(c.done)
	for {
		select {
		case <-c.wake.C:
			if bytes := c.clean(); bytes > 0 && c.onFreed != nil {
				c.onFreed(bytes)
			}
		case <-c.stop:
			return
		}
	}
}

func (c *cleaner) clean() int64 {
	c.mu.Lock()
	tables, bytes := c.tables, c.bytes
	c.tables, c.bytes = nil, 0
	c.mu.Unlock()

	deletes := 0
	for _, t := range tables {
		for _, g := range t.groups {
			for _, x := range g.extents {
				if x.count == 0 {
					continue
				}
				c.pages.Del(x.id)
				if deletes++; deletes%deletesPerWait == 0 {
					c.pages.Wait()
				}
			}
		}
	}
	return bytes
}
