package redis

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// slowArgs is how many of a slow command's arguments are kept.
const slowArgs = 16

// slowLog has a listener's latest slow commands.
type slowLog struct {
	mu sync.Mutex
	// entries has the newest first.
	entries []slowEntry
	next    int64
}

type slowEntry struct {
	id           int64
	at           time.Time
	took         time.Duration
	args         [][]byte
	addr, client string
	// barred are the databases that its user could not reach.
	barred uint16
}

// logSlow takes the first of so many arguments of a command, which went to the grid with others.
func (c *conn) logSlow(took time.Duration, first [][]byte, args, others int) {
	e := slowEntry{at: time.Now(), took: took, addr: c.sock.RemoteAddr().String(), client: c.labels.name, barred: c.rights().Barred}
	for _, arg := range first {
		kept := bytes.Clone(command.Excerpt(arg))
		if more := len(arg) - len(kept); more > 0 {
			kept = fmt.Appendf(kept, "... (%d more bytes)", more)
		}
		e.args = append(e.args, kept)
	}
	if more := args - len(first); more > 0 {
		e.args = append(e.args, fmt.Appendf(nil, "... (%d more arguments)", more))
	}
	if others > 0 {
		e.args = append(e.args, fmt.Appendf(nil, "... (with %d more of a pipeline's commands)", others))
	}
	log := &c.listener.slowLog
	log.mu.Lock()
	defer log.mu.Unlock()
	e.id, log.next = log.next, log.next+1
	log.entries = slices.Insert(log.entries[:min(len(log.entries), command.SlowLogLength-1)], 0, e)
}

// slowEntries leaves out those that may have keys and values of a database that c cannot reach.
func (c *conn) slowEntries() []slowEntry {
	log := &c.listener.slowLog
	log.mu.Lock()
	defer log.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(log.entries), func(e slowEntry) bool { return c.rights().Barred&^e.barred != 0 })
}

func (c *conn) slowLogGet(args [][]byte) (reply.Value, error) {
	count, ok := int64(10), true
	if len(args) > 2 {
		count, ok = resolve.ParseInt(args[2])
	}
	switch {
	case len(args) > 3:
		return reply.Null, command.ErrSyntax
	case !ok || count < -1:
		return reply.Null, command.Refusal("ERR count should be greater than or equal to -1")
	}
	entries := c.slowEntries()
	if count >= 0 {
		entries = entries[:min(int64(len(entries)), count)]
	}
	return reply.Array(reply.Each(entries, func(e slowEntry) reply.Value {
		return reply.Array(reply.Int(e.id), reply.Int(e.at.Unix()), reply.Int(e.took.Microseconds()),
			reply.Array(reply.Each(e.args, reply.Bulk)...), reply.String(e.addr), reply.String(e.client))
	})...), nil
}

func (c *conn) slowLogLen([][]byte) (reply.Value, error) {
	return reply.Int(len(c.slowEntries())), nil
}

func (c *conn) slowLogReset([][]byte) (reply.Value, error) {
	log := &c.listener.slowLog
	log.mu.Lock()
	defer log.mu.Unlock()
	log.entries = nil
	return reply.OK, nil
}
