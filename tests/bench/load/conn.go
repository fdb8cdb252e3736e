package load

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"
)

// Verb says what a Command does.
type Verb string

// The verbs.
const (
	Get Verb = "GET"
	Set Verb = "SET"
	Del Verb = "DEL"
	// SetAndWait sends WAIT 1 in the same packet as its SET.
	SetAndWait Verb = "SET+WAIT"
)

// Command is an operation on one key.
type Command struct {
	Verb       Verb
	Key, Value []byte
	TTL        time.Duration
}

// Reply answers a Command. Value is nil unless a Get found its key.
type Reply struct {
	Value []byte
	Err   error
}

// FirstError returns the error of the first reply that has one.
func FirstError(replies []Reply) error {
	for _, r := range replies {
		if r.Err != nil {
			return r.Err
		}
	}
	return nil
}

// refusal is an error that the server sent, which leaves the connection usable.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	bufferSize = 64 << 10
	// patience is longer than any recovery that is measured.
	patience = 30 * time.Second
)

// conn speaks just enough RESP for a Command. A general client would cost more
// than a server does for a pipelined GET, and hide the difference between two.
type conn struct {
	addr   string
	socket net.Conn
	reader *bufio.Reader
	// out holds the commands not yet sent, and values the replies' bytes.
	out, values []byte
	// broken fails the rest of a pipeline.
	broken error
}

func (c *conn) queue(cmd Command) {
	switch {
	case cmd.Verb == SetAndWait:
		cmd.Verb = Set
		c.queue(cmd)
		c.write("WAIT", []byte("1"), []byte("0"))
	case cmd.Verb != Set:
		c.write(cmd.Verb, cmd.Key)
	case cmd.TTL == 0:
		c.write(Set, cmd.Key, cmd.Value)
	default:
		c.write(Set, cmd.Key, cmd.Value, []byte("PX"), strconv.AppendInt(nil, cmd.TTL.Milliseconds(), 10))
	}
}

func (c *conn) write(verb Verb, args ...[]byte) {
	c.out = appendBulk(appendHeader(c.out, '*', 1+len(args)), verb)
	for _, arg := range args {
		c.out = appendBulk(c.out, arg)
	}
}

func appendHeader(out []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(out, kind), int64(n), 10), "\r\n"...)
}

func appendBulk[T Verb | []byte](out []byte, data T) []byte {
	return append(append(appendHeader(out, '$', len(data)), data...), "\r\n"...)
}

// send writes what is queued, on a new connection if there is no sound one.
func (c *conn) send(ctx context.Context, deadline time.Time) {
	out := c.out
	if c.out = out[:0]; len(out) == 0 {
		return
	}
	if c.socket == nil || c.broken != nil {
		c.close()
		if c.socket, c.broken = new(net.Dialer).DialContext(ctx, "tcp", c.addr); c.broken != nil {
			return
		}
		c.reader = bufio.NewReaderSize(c.socket, bufferSize)
	}
	if c.broken = c.socket.SetDeadline(deadline); c.broken == nil {
		_, c.broken = c.socket.Write(out)
	}
}

func (c *conn) receive(verb Verb) (reply Reply) {
	if c.broken == nil {
		reply, c.broken = c.read()
	}
	if verb == SetAndWait {
		if waited := c.receive(Set); reply.Err == nil {
			return waited
		}
	}
	if c.broken != nil {
		return Reply{Err: c.broken}
	}
	return reply
}

func (c *conn) read() (Reply, error) {
	line, err := c.reader.ReadSlice('\n')
	if err != nil {
		return Reply{}, err
	}
	if len(line) >= len("+\r\n") {
		switch text := line[1 : len(line)-2]; line[0] {
		case '+', ':':
			return Reply{}, nil
		case '-':
			return Reply{Err: refusal(text)}, nil
		case '$':
			if size, err := strconv.Atoi(string(text)); err == nil && size <= len(noise()) {
				return c.readValue(size)
			}
		}
	}
	return Reply{}, fmt.Errorf("%s answered %.40q", c.addr, line)
}

func (c *conn) readValue(size int) (Reply, error) {
	if size < 0 {
		return Reply{}, nil
	}
	start, end := len(c.values), len(c.values)+size+len("\r\n")
	c.values = slices.Grow(c.values, end-start)[:end]
	_, err := io.ReadFull(c.reader, c.values[start:])
	return Reply{Value: c.values[start : start+size]}, err
}

func (c *conn) close() {
	if c.socket != nil {
		_ = c.socket.Close() // nothing is left to send
	}
}
