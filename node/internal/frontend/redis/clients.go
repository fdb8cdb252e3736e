package redis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

// activity is a connection as others see it. It changes between batches.
type activity struct {
	command  string
	readAt   time.Duration
	database kv.Space
	protocol int
	blocked  bool
	// queued counts the commands of an open transaction, and is -1 without one.
	queued, watched int
	tracking        bool
	subscriptions   [topic.Kinds]int
	// input is what has been read of a command that is not whole, and held what the account has lent.
	input, inputFree, held int
}

func (c *conn) publishActivity() {
	a := activity{
		command: c.recorder.latest, readAt: c.recorder.readAt, database: c.keyspace.Space, protocol: c.out.Protocol,
		tracking: c.tracked.Client != nil, queued: -1, watched: c.tx.watched, held: c.sock.account.Held(), blocked: c.blocker != nil && c.blocker.blocked,
	}
	if a.input, a.inputFree = c.in.Buffered(); c.tx.open {
		a.queued = len(c.tx.queue)
	}
	for kind := range topic.Kinds {
		a.subscriptions[kind] = c.subscriber.Count(kind)
	}
	c.activityMu.Lock()
	c.activity = a
	c.activityMu.Unlock()
}

// client is a line of CLIENT LIST.
type client struct {
	*conn
	labels labels
	activity
	user string
}

// listClients returns those that a filter accepts, oldest first.
func (l *Listener) listClients(accepts clientFilter) []client {
	l.mu.Lock()
	clients := make([]client, 0, len(l.conns))
	for _, c := range l.conns {
		clients = append(clients, c.asClient())
	}
	l.mu.Unlock()
	clients = slices.DeleteFunc(clients, func(c client) bool { return c.sock.stopped.Load() || !accepts(c) })
	slices.SortFunc(clients, func(a, b client) int { return cmp.Compare(a.id, b.id) })
	return clients
}

// asClient needs the listener's mutex, except on the connection's own goroutine.
func (c *conn) asClient() client {
	c.activityMu.Lock()
	defer c.activityMu.Unlock()
	return client{c, c.labels, c.activity, c.userName()}
}

func (c client) age() int64 { return int64((c.listener.now() - c.since).Seconds()) }

// kind is the client's TYPE.
func (c client) kind() string {
	if c.activity.subscriptions != [topic.Kinds]int{} {
		return "pubsub"
	}
	return "normal"
}

func (c client) flags() string {
	switch {
	case c.blocked:
		return "b"
	case c.kind() == "pubsub":
		return "P"
	case c.queued >= 0:
		return "x"
	case c.tracking:
		return "t"
	}
	return "N"
}

func (c client) String() string {
	gauges, topics := &c.sock.gauges, c.activity.subscriptions
	backlog, unsent := gauges.backlog.Load(), gauges.unsent.Load()
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d "+
		"qbuf=%d qbuf-free=%d obl=0 oll=0 omem=%d tot-mem=%d cmd=%s user=%s resp=%d lib-name=%s lib-ver=%s tot-net-in=%d tot-net-out=%d\n",
		c.id, c.sock.RemoteAddr(), c.sock.LocalAddr(), c.labels.name, c.age(), int64((c.listener.now() - c.activity.readAt).Seconds()),
		c.flags(), c.database, topics[topic.Channel], topics[topic.Pattern], topics[topic.ShardChannel], c.queued, c.watched,
		int64(c.input)+backlog, c.inputFree, unsent, int64(max(c.held, c.input+c.inputFree))+backlog+unsent,
		cmp.Or(c.command, "NULL"), c.user, c.protocol, c.labels.library, c.labels.version, gauges.received.Load(), gauges.sent.Load())
}

func (c *conn) clientInfo([][]byte) (reply.Value, error) {
	return reply.Text(c.asClient().String()), nil
}

func (c *conn) clientList(args [][]byte) (reply.Value, error) {
	filter, err := c.clientFilter(args[2:], false)
	if err != nil {
		return reply.Null, err
	}
	var list strings.Builder
	for _, client := range c.listener.listClients(filter) {
		list.WriteString(client.String())
	}
	return reply.Text(list.String()), nil
}

func (c *conn) clientKill(args [][]byte) (reply.Value, error) {
	options, byAddress := args[2:], len(args) == 3
	if byAddress { // the old form
		options = [][]byte{[]byte("addr"), args[2]}
	}
	filter, err := c.clientFilter(options, !byAddress)
	if err != nil {
		return reply.Null, err
	}
	doomed := c.listener.listClients(func(other client) bool { // Nobody cuts off a user who may do more.
		user := other.conn.user.Load()
		return filter(other) && (user == nil || c.rights().Covers(user.Rights))
	})
	for _, other := range doomed {
		if other.conn == c {
			c.closing = true
		} else {
			other.sock.kill()
		}
	}
	switch {
	case !byAddress:
		return reply.Int(len(doomed)), nil
	case len(doomed) == 0:
		return reply.Null, command.Refusal("ERR No such client")
	}
	return reply.OK, nil
}

type clientFilter func(client) bool

// clientFilter reads the options of CLIENT LIST and CLIENT KILL.
func (c *conn) clientFilter(options [][]byte, skipMe bool) (clientFilter, error) {
	var all []clientFilter
	for len(options) > 0 {
		if len(options) < 2 {
			return nil, command.ErrSyntax
		}
		name, value, taken := options[0], options[1], 2
		var filter clientFilter
		var err error
		switch {
		case command.IsWord(name, "skipme") && (command.IsWord(value, "yes") || command.IsWord(value, "no")):
			skipMe = command.IsWord(value, "yes")
		case command.IsWord(name, "id"):
			filter, taken, err = filterByID(options)
		default:
			filter, err = filterBy(name, string(value))
		}
		if err != nil {
			return nil, err
		}
		if options = options[taken:]; filter != nil {
			all = append(all, filter)
		}
	}
	return func(other client) bool {
		return (!skipMe || other.conn != c) && !slices.ContainsFunc(all, func(accepts clientFilter) bool { return !accepts(other) })
	}, nil
}

// filterByID reads ID and the numbers that follow it, and says how many options those are.
func filterByID(options [][]byte) (_ clientFilter, taken int, _ error) {
	ids := map[int64]bool{}
	for taken = 1; taken < len(options); taken++ {
		id, ok := resolve.ParseInt(options[taken])
		if !ok && taken > 1 {
			break
		}
		if ids[id] = true; !ok || id < 1 {
			return nil, 0, command.Refusal("ERR client-id should be greater than 0")
		}
	}
	return func(c client) bool { return ids[c.id] }, taken, nil
}

func filterBy(option []byte, value string) (clientFilter, error) {
	switch {
	case command.IsWord(option, "addr"):
		return func(c client) bool { return c.sock.RemoteAddr().String() == value }, nil
	case command.IsWord(option, "laddr"):
		return func(c client) bool { return c.sock.LocalAddr().String() == value }, nil
	case command.IsWord(option, "user"):
		return func(c client) bool { return c.user == value }, nil
	case command.IsWord(option, "name"):
		return func(c client) bool { return c.labels.name == value }, nil
	case command.IsWord(option, "maxage"):
		seconds, ok := resolve.ParseInt([]byte(value))
		if !ok || seconds < 1 {
			return nil, command.Refusal("ERR maxage should be greater than 0")
		}
		return func(c client) bool { return c.age() >= seconds }, nil
	case command.IsWord(option, "type"):
		kind := strings.ToLower(value)
		if !slices.Contains([]string{"normal", "pubsub", "master", "primary", "replica", "slave"}, kind) {
			return nil, command.Refusef("ERR Unknown client type '%s'", command.Excerpt([]byte(value)))
		}
		return func(c client) bool { return c.kind() == kind }, nil
	}
	return nil, command.ErrSyntax
}
