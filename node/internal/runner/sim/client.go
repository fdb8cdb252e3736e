package sim

import (
	"fmt"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// Caller makes calls: a Client, or a Node on behalf of its front ends. Each call
// goes into the history, and done, which may be nil, gets it when it has finished.
type Caller interface {
	Call(op kv.Op, done func(*kv.Call))
	name() string
	submit(call *kv.Call, w route.Waiter)
}

func (e *Endpoint) name() string { return e.Name }

// Call implements Caller.
func (n *Node) Call(op kv.Op, done func(*kv.Call)) {
	c := n.world.history.begin(n.world, n.Name, op, done)
	n.submit(&c.Call, c)
}

// submit refuses unless the node is running.
func (n *Node) submit(call *kv.Call, w route.Waiter) {
	if p := n.process; p != nil && !p.frozen {
		p.step(func(m *core.Machine) { m.Router().Submit(call, w) })
		return
	}
	call.Err = kv.NotApplied(kv.ErrClosed)
	w.Finished(call)
}

// Client does what the Go client does.
type Client struct {
	Endpoint
	world   *World
	router  *route.Router
	watcher *watch.Watcher
	inbox   *inbox
	frames  []route.Outgoing
}

// AddClient returns a client whose wall clock is far off.
func (w *World) AddClient() *Client {
	c := &Client{Endpoint: Endpoint{Name: fmt.Sprintf("c%d", len(w.clients))}, world: w}
	skew := w.rand.Int64N(20_000) - 10_000
	c.router = route.New(route.Config{Session: w.rand.Uint64() | 1, Started: epoch + skew, Timeout: w.tuning().CallTimeout, Limits: w.tuning().Flow})
	c.watcher = watch.New(c.router, w.tuning().Watch)
	c.receive = func(frame []byte, _ chain.Caller) { c.step(func() { c.take(frame) }) }
	w.clients, c.inbox = append(w.clients, c), w.net.subscribe(c.Name, &c.Endpoint)
	w.every(core.TickInterval, func() {
		c.step(func() {
			c.router.Tick()
			c.watcher.Tick()
		})
	})
	return c
}

// Call implements Caller.
func (c *Client) Call(op kv.Op, done func(*kv.Call)) {
	call := c.world.history.begin(c.world, c.Name, op, done)
	c.submit(&call.Call, call)
}

func (c *Client) submit(call *kv.Call, w route.Waiter) { c.step(func() { c.router.Submit(call, w) }) }

func (c *Client) take(frame []byte) {
	var err error
	switch {
	case wire.IsTable(frame):
		var table *wire.Table
		if table, err = wire.ReadTable(frame); err == nil {
			c.router.SetTable(table)
		}
	case wire.KindOf(frame) == wire.KindParts:
		err = c.watcher.Receive(frame)
	default:
		err = c.router.Receive(frame)
	}
	if err != nil {
		c.world.fail("%s cannot read a frame: %v", c.Name, err)
	}
}

func (c *Client) step(input func()) {
	w := c.world
	c.router.Advance(w.now)
	c.watcher.Advance(w.now)
	input()
	c.frames = c.watcher.Flush(c.router.Flush(c.frames[:0]))
	for i, f := range c.frames {
		w.send(&c.Endpoint, w.net.of(f.To), chain.Caller(c.Name), f.Data)
		c.frames[i].Data = wire.Emptied(f.Data)
	}
	if (c.router.Stale() || c.watcher.Stale() || len(c.router.Table().Routes) == 0) && len(w.Nodes) > 0 && !c.Mute {
		if n := pick(w, w.Nodes...); n.process != nil && !n.process.frozen && !n.Deaf && n.Machine().Joined() && n.Machine().Impaired() == "" {
			w.send(&n.Endpoint, c.inbox, "", n.process.table())
		}
	}
}

// table returns the frame with which the process answers a client's request for the table.
func (p *process) table() []byte {
	if s := p.machine.State(); p.tableFrame == nil || p.tableAt != s.Digest {
		p.tableFrame, p.tableAt = wire.TableOf(s).Frame(), s.Digest
	}
	return p.tableFrame
}
