// Package resptest is the Redis client of the tests and the benchmark. Unlike a stock
// library it shows replies as they were sent, never repeats a command, and costs less
// than a server does for a pipelined GET. It shares no code with the listener that it judges.
//
// It is not internal so that the listener's own tests can use it too.
package resptest

import (
	"bufio"
	"context"
	"net"
	"strconv"
	"time"
)

const (
	bufferSize = 64 << 10
	// patience is longer than a node works on a call, so that its own answer comes first.
	patience = time.Minute
)

// Client is a connection to one server, for one goroutine. It connects when it first
// sends, and again after an error.
type Client struct {
	Addr string
	// Socket and In are the connection and its unread bytes, for those who test the framing.
	Socket net.Conn
	In     *bufio.Reader

	// texts holds the bytes of the replies since the last Recycle.
	texts []byte
}

// AppendCommand appends a command as an array of bulk strings.
func AppendCommand[T string | []byte](dst []byte, name string, args ...T) []byte {
	dst = appendBulk(appendHeader(dst, '*', 1+len(args)), name)
	for _, arg := range args {
		dst = appendBulk(dst, arg)
	}
	return dst
}

func appendBulk[T string | []byte](dst []byte, data T) []byte {
	return append(append(appendHeader(dst, Bulk, len(data)), data...), lineEnd...)
}

func appendHeader(dst []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(dst, kind), int64(n), 10), lineEnd...)
}

// Send writes a request. The deadline also holds for reading its replies.
func (c *Client) Send(ctx context.Context, request []byte, deadline time.Time) (err error) {
	if c.Socket == nil {
		if c.Socket, err = new(net.Dialer).DialContext(ctx, "tcp", c.Addr); err != nil {
			return err
		}
		c.In = bufio.NewReaderSize(c.Socket, bufferSize)
	}
	if err = c.Socket.SetDeadline(deadline); err == nil {
		_, err = c.Socket.Write(request)
	}
	if err != nil {
		c.Close()
	}
	return err
}

// Read returns the next reply. An error that the server sent is a reply, not an error.
func (c *Client) Read() (Reply, error) {
	reply, err := c.read()
	if err != nil {
		c.Close()
	}
	return reply, err
}

// Exchange sends a request in one write, and reads so many replies.
func (c *Client) Exchange(ctx context.Context, request []byte, count int) (replies []Reply, err error) {
	c.texts = nil // Earlier replies keep theirs.
	err = c.Send(ctx, request, time.Now().Add(patience))
	replies = make([]Reply, count)
	for i := 0; i < count && err == nil; i++ {
		replies[i], err = c.Read()
	}
	return replies, err
}

// Ask sends one command and reads its reply.
func (c *Client) Ask(ctx context.Context, name string, args ...string) (Reply, error) {
	replies, err := c.Exchange(ctx, AppendCommand(nil, name, args...), 1)
	return replies[0], err
}

// Recycle lets later replies overwrite those read so far, so that reading allocates nothing.
func (c *Client) Recycle() { c.texts = c.texts[:0] }

// Close ends the connection, if there is one.
func (c *Client) Close() {
	if c.Socket != nil {
		_ = c.Socket.Close() // Nothing is left to send.
		c.Socket = nil
	}
}
