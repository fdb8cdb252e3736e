package resptest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// The kinds of reply that callers look for. A kind is the reply's first byte.
const (
	Bulk  = '$'
	Error = '-'
	// Null also stands for RESP2's nulls, whose Text tells them apart.
	Null = '_'
)

const (
	lineEnd = "\r\n"
	// maxLength is Redis's limit on a string. It keeps a garbled length from being allocated.
	maxLength = 512 << 20
)

// Reply keeps the distinctions that client libraries hide, such as between a status
// and a bulk string, or between the kinds of null.
type Reply struct {
	Kind byte
	// Text is a string's bytes, or else the rest of the reply's first line.
	Text []byte
	// Items are those of an aggregate. A map has its keys and values in turn.
	Items []Reply
}

func (r Reply) String() string {
	if r.Items != nil {
		return fmt.Sprintf("%c%s", r.Kind, r.Items)
	}
	return fmt.Sprintf("%c%q", r.Kind, r.Text)
}

// Err returns the server's error, if the reply is one.
func (r Reply) Err() error {
	if r.Kind != Error {
		return nil
	}
	return errors.New(string(r.Text))
}

func (c *Client) read() (Reply, error) {
	line, err := c.In.ReadSlice('\n')
	if err != nil {
		return Reply{}, err
	}
	if len(line) <= len(lineEnd) || !bytes.HasSuffix(line, []byte(lineEnd)) {
		return Reply{}, fmt.Errorf("malformed reply %.40q", line)
	}
	kind, rest := line[0], line[1:len(line)-len(lineEnd)]
	switch kind {
	case Bulk, '=', '*', '~', '%', '>':
	default:
		return Reply{Kind: kind, Text: c.keep(rest)}, nil
	}
	switch n, err := strconv.Atoi(string(rest)); {
	case err != nil || n > maxLength:
		return Reply{}, fmt.Errorf("malformed reply %.40q", line)
	case n < 0:
		return Reply{Kind: Null, Text: c.keep(line)}, nil
	case kind == Bulk || kind == '=':
		text := c.room(n + len(lineEnd))
		_, err = io.ReadFull(c.In, text)
		return Reply{Kind: kind, Text: text[:n]}, err
	case kind == '%':
		return c.readItems(kind, 2*n)
	default:
		return c.readItems(kind, n)
	}
}

func (c *Client) readItems(kind byte, n int) (Reply, error) {
	r := Reply{Kind: kind, Items: []Reply{}}
	for range n {
		item, err := c.read()
		if err != nil {
			return Reply{}, err
		}
		r.Items = append(r.Items, item)
	}
	return r, nil
}

func (c *Client) keep(text []byte) []byte { return append(c.room(len(text))[:0], text...) }

func (c *Client) room(size int) []byte {
	start := len(c.texts)
	c.texts = slices.Grow(c.texts, size)[:start+size]
	return c.texts[start : start+size : start+size]
}
