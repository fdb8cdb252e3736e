package redis

import (
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

const notifySetting = "notify-keyspace-events"

// configSet knows the one setting that programs change for themselves.
func (c *conn) configSet(args [][]byte) (reply.Value, error) {
	const failed = "ERR CONFIG SET failed (possibly related to argument '%s') - %v"
	if len(args)%2 != 0 {
		return reply.Null, command.ErrSyntax
	}
	for i := 2; i < len(args); i += 2 {
		if !command.IsWord(args[i], notifySetting) {
			return reply.Null, command.Refusef("ERR Unknown option or number of arguments for CONFIG SET - '%s': Pushgrid sets only %s, and takes the rest as flags",
				command.Excerpt(args[i]), notifySetting)
		}
	}
	if len(args) > 4 {
		return reply.Null, command.Refusef(failed, args[4], "duplicate parameter")
	}
	var classes topic.Classes
	if err := classes.UnmarshalText(args[3]); err != nil {
		return reply.Null, command.Refusef(failed, args[2], err)
	}
	return reply.OK, c.listener.grid.Hub().SetClasses(c.listener.ctx, classes)
}
