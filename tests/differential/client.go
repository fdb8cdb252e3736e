package differential

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// command is a name and its arguments.
type command []string

func (cmd command) appendArray(dst []byte) []byte {
	dst = fmt.Appendf(dst, "*%d\r\n", len(cmd))
	for _, arg := range cmd {
		dst = fmt.Appendf(dst, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return dst
}

// appendInline relies on Go's quoting being Redis's for the bytes that the generator uses.
func (cmd command) appendInline(dst []byte) []byte {
	dst = append(dst, cmd[0]...)
	for _, arg := range cmd[1:] {
		dst = strconv.AppendQuote(append(dst, ' '), arg)
	}
	return append(dst, "\r\n"...)
}

// reply keeps the distinctions that client libraries hide, such as between a status
// and a bulk string, or between the kinds of null.
type reply struct {
	kind  byte
	text  string
	items []reply
}

func (r reply) String() string {
	if r.items != nil {
		return fmt.Sprintf("%c%s", r.kind, r.items)
	}
	return fmt.Sprintf("%c%q", r.kind, r.text)
}

func (r reply) sortedTexts() (texts []string) {
	for _, item := range r.items {
		texts = append(texts, item.text)
	}
	slices.Sort(texts)
	return texts
}

type client struct {
	net.Conn
	in *bufio.Reader
}

func dial(ctx context.Context, addr string) (*client, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	return &client{conn, bufio.NewReader(conn)}, err
}

func (c *client) ask(cmd ...string) (reply, error) {
	replies, err := c.exchange(command(cmd).appendArray(nil), 1)
	if err != nil {
		return reply{}, err
	}
	return replies[0], nil
}

// exchange sends a request in one write, and reads so many replies.
func (c *client) exchange(request []byte, replies int) ([]reply, error) {
	if err := c.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return nil, err
	}
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	return c.readAll(replies)
}

func (c *client) readAll(n int) (replies []reply, err error) {
	replies = make([]reply, n)
	for i := 0; i < n && err == nil; i++ {
		replies[i], err = c.read()
	}
	return replies, err
}

func (c *client) read() (reply, error) {
	line, err := c.in.ReadString('\n')
	if err != nil {
		return reply{}, err
	}
	r := reply{kind: line[0], text: strings.TrimSuffix(line[1:], "\r\n")}
	n, err := strconv.Atoi(r.text)
	switch {
	case !strings.ContainsRune("$=*~%", rune(r.kind)):
		return r, nil
	case err != nil:
		return r, fmt.Errorf("malformed reply %q", line)
	case n < 0:
		return reply{kind: '_', text: line}, nil
	case r.kind == '$' || r.kind == '=':
		body := make([]byte, n+len("\r\n"))
		_, err = io.ReadFull(c.in, body)
		r.text = string(body[:n])
	case r.kind == '%':
		r.items, err = c.readAll(2 * n)
	default:
		r.items, err = c.readAll(n)
	}
	return r, err
}
