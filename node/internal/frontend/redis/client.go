package redis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// labels are what a client has said about itself.
type labels struct{ name, library, version string }

const (
	clientNames  = "Client names"
	maxLabelSize = 1024
)

// checkLabel refuses what would break up a line of CLIENT LIST.
func checkLabel(what string, label []byte) error {
	switch {
	case len(label) > maxLabelSize:
		return refusef("ERR %s cannot be longer than %d bytes.", what, maxLabelSize)
	case slices.ContainsFunc(label, func(c byte) bool { return c < '!' || c > '~' }):
		return refusef("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	return nil
}

func (c *conn) setLabel(field *string, label []byte) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	*field = string(label)
}

func (c *conn) relabel(what string, field *string, label []byte) error {
	err := checkLabel(what, label)
	if err == nil {
		c.setLabel(field, label)
		c.out.OK()
	}
	return err
}

func (c *conn) clientSetName(args [][]byte) error {
	return c.relabel(clientNames, &c.labels.name, args[2])
}

func (c *conn) clientSetInfo(args [][]byte) error {
	switch {
	case isWord(args[2], "lib-name"):
		return c.relabel(string(args[2]), &c.labels.library, args[3])
	case isWord(args[2], "lib-ver"):
		return c.relabel(string(args[2]), &c.labels.version, args[3])
	}
	return refusef("ERR Unrecognized option '%s'", excerpt(args[2]))
}

func (c *conn) clientGetName([][]byte) error {
	if c.labels.name == "" {
		c.out.Null()
	} else {
		c.out.String(c.labels.name)
	}
	return nil
}

func (c *conn) clientID([][]byte) error {
	c.out.Int(c.id)
	return nil
}

// clientNoEvict has nothing to set: no client is ever dropped to free memory.
func (c *conn) clientNoEvict(args [][]byte) error {
	if !isWord(args[2], "on") && !isWord(args[2], "off") {
		return errSyntax
	}
	return c.agree(args)
}

func (c *conn) describe() string {
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d flags=N db=0 user=%s lib-name=%s lib-ver=%s\n",
		c.id, c.sock.RemoteAddr(), c.sock.LocalAddr(), c.labels.name, int64(time.Since(c.since).Seconds()),
		defaultUser, c.labels.library, c.labels.version)
}

func (c *conn) clientInfo([][]byte) error {
	c.out.Text(c.describe())
	return nil
}

func (c *conn) clientList([][]byte) error {
	var list strings.Builder
	c.listener.mu.Lock()
	byID := func(a, b *conn) int { return cmp.Compare(a.id, b.id) }
	for _, other := range slices.SortedFunc(maps.Keys(c.listener.conns), byID) {
		list.WriteString(other.describe())
	}
	c.listener.mu.Unlock()
	c.out.Text(list.String())
	return nil
}
