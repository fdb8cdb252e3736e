package redis

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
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
		return command.Refusef("ERR %s cannot be longer than %d bytes.", what, maxLabelSize)
	case slices.ContainsFunc(label, func(c byte) bool { return c < '!' || c > '~' }):
		return command.Refusef("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	return nil
}

func (c *conn) setLabel(field *string, label []byte) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	*field = string(label)
}

func (c *conn) relabel(what string, field *string, label []byte) (reply.Value, error) {
	err := checkLabel(what, label)
	if err == nil {
		c.setLabel(field, label)
	}
	return reply.OK, err
}

func (c *conn) clientSetName(args [][]byte) (reply.Value, error) {
	return c.relabel(clientNames, &c.labels.name, args[2])
}

func (c *conn) clientSetInfo(args [][]byte) (reply.Value, error) {
	switch {
	case command.IsWord(args[2], "lib-name"):
		return c.relabel(string(args[2]), &c.labels.library, args[3])
	case command.IsWord(args[2], "lib-ver"):
		return c.relabel(string(args[2]), &c.labels.version, args[3])
	}
	return reply.Null, command.Refusef("ERR Unrecognized option '%s'", command.Excerpt(args[2]))
}

func (c *conn) clientGetName([][]byte) (reply.Value, error) {
	if c.labels.name == "" {
		return reply.Null, nil
	}
	return reply.String(c.labels.name), nil
}

func (c *conn) clientID([][]byte) (reply.Value, error) {
	return reply.Int(c.id), nil
}

// clientNoEvict has nothing to set: no client is ever dropped to free memory.
func (c *conn) clientNoEvict(args [][]byte) (reply.Value, error) {
	if !command.IsWord(args[2], "on") && !command.IsWord(args[2], "off") {
		return reply.Null, command.ErrSyntax
	}
	return reply.OK, nil
}
