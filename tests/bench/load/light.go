package load

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	lightClients = 4
	// margin is how long the load runs before and after the work that it surrounds.
	margin = 50 * time.Millisecond
)

// lightMix is the share of each verb.
var lightMix = []Verb{Get, Get, Get, Get, Get, Set, Set, Set, Set, Del}

// Light is four clients that read, write and delete, and check every read. It
// remembers what they wrote, so one Light must serve a system for its whole life.
type Light struct {
	data    Dataset
	pace    time.Duration
	records [lightClients]*record
	seed    uint64
}

// Outcome is what the clients saw.
type Outcome struct {
	Operations, WrongReads, Errors int
	// SlowestWrite counts deletes too.
	SlowestWrite time.Duration
	FirstError   error
}

func (o *Outcome) add(other Outcome) {
	o.Operations += other.Operations
	o.WrongReads += other.WrongReads
	o.Errors += other.Errors
	o.SlowestWrite = max(o.SlowestWrite, other.SlowestWrite)
	o.FirstError = cmp.Or(o.FirstError, other.FirstError)
}

// NewLight returns a load for a system that has just been filled with data. Each
// client starts an operation at most once per pace, so a faster system is not
// punished with more work.
func NewLight(data Dataset, pace time.Duration) *Light {
	l := &Light{data: data, pace: pace}
	for i := range l.records {
		l.records[i] = newRecord(data)
	}
	return l
}

// During runs the load around some work, whose error it returns. Then it reads
// back every key that was ever written.
func (l *Light) During(ctx context.Context, at Endpoint, work func() error) (Outcome, error) {
	var clients [lightClients]*lightClient
	for n := range clients {
		client, err := at.Dial(ctx, n)
		if err != nil {
			return Outcome{}, err
		}
		defer client.Close()
		l.seed++
		clients[n] = &lightClient{Client: client, number: n, record: l.records[n], random: rand.New(rand.NewPCG(l.seed, 0))}
	}
	working, finish := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, c := range clients {
		running.Go(func() {
			for working.Err() == nil {
				next := time.Now().Add(l.pace)
				c.step(ctx)
				time.Sleep(time.Until(next))
			}
			c.readBack(ctx)
		})
	}
	time.Sleep(margin)
	err := work()
	time.Sleep(margin)
	finish()
	running.Wait()

	var outcome Outcome
	for _, c := range clients {
		outcome.add(c.outcome)
	}
	return outcome, err
}

// Keys bounds the number of keys that the system should hold.
func (l *Light) Keys() (least, most int) {
	least, most = l.data.Keys, l.data.Keys
	for _, r := range l.records {
		fewest, largest := r.absent()
		least, most = least-largest, most-fewest
	}
	return least, most
}

type lightClient struct {
	*Client
	number  int
	record  *record
	random  *rand.Rand
	outcome Outcome
}

func (c *lightClient) step(ctx context.Context) {
	verb, i := lightMix[c.random.IntN(len(lightMix))], c.pick()
	if i >= c.record.data.Keys || c.record.keys[i].doubtful {
		return
	}
	began := time.Now()
	reply := c.Do(ctx, c.record.command(verb, i))[0]
	if verb != Get {
		c.outcome.SlowestWrite = max(c.outcome.SlowestWrite, time.Since(began))
	}
	c.outcome.Operations++
	c.judge(verb, i, reply)
}

// pick chooses among the client's own keys. It often returns to one that it wrote
// lately, which is where a stale copy would show.
func (c *lightClient) pick() int {
	const lately = 200
	if touched := c.record.touched; len(touched) > 0 && c.random.IntN(3) == 0 {
		return touched[len(touched)-1-c.random.IntN(min(len(touched), lately))]
	}
	return c.record.data.pick(c.random)/lightClients*lightClients + c.number
}

func (c *lightClient) judge(verb Verb, i int, reply Reply) {
	if reply.Err != nil {
		c.outcome.add(Outcome{Errors: 1, FirstError: reply.Err})
	}
	if c.record.observe(verb, i, reply) {
		c.outcome.WrongReads++
	}
}

func (c *lightClient) readBack(ctx context.Context) {
	const depth = 128
	keys := slices.DeleteFunc(slices.Clone(c.record.touched), func(i int) bool { return c.record.keys[i].doubtful })
	for some := range slices.Chunk(keys, depth) {
		cmds := make([]Command, len(some))
		for n, i := range some {
			cmds[n] = c.record.command(Get, i)
		}
		for n, reply := range c.Do(ctx, cmds...) {
			c.judge(Get, some[n], reply)
		}
	}
}
