package redis

import (
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis/users"
)

func (c *conn) auth(args [][]byte) (reply.Value, error) {
	user := []byte(users.Default)
	switch {
	case len(args) > 3:
		return reply.Null, command.ErrSyntax
	case len(args) == 3:
		user = args[1]
	case c.listener.anonymous != nil:
		return reply.Null, command.Refusal("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	return reply.OK, c.login(user, args[len(args)-1])
}

func (c *conn) hello(args [][]byte) (reply.Value, error) {
	protocol, ok := int64(c.out.Protocol), true
	if len(args) > 1 {
		protocol, ok = resolve.ParseInt(args[1])
	}
	switch {
	case !ok:
		return reply.Null, command.Refusal("ERR Protocol version is not an integer or out of range")
	case protocol != 2 && protocol != 3:
		return reply.Null, command.Refusal("NOPROTO unsupported protocol version")
	}
	if err := c.helloOptions(args[min(2, len(args)):]); err != nil {
		return reply.Null, err
	}
	c.out.Protocol = int(protocol)
	return reply.Map(
		reply.String("server"), reply.String("pushgrid"),
		reply.String("version"), reply.String(command.RedisVersion),
		reply.String("proto"), reply.Int(protocol),
		reply.String("id"), reply.Int(c.id),
		reply.String("mode"), reply.String(command.Server{Cluster: c.listener.cfg.Cluster}.Mode()),
		reply.String("role"), reply.String("master"),
		reply.String("modules"), reply.Array()), nil
}

// helloOptions applies AUTH and SETNAME, or neither.
func (c *conn) helloOptions(options [][]byte) error {
	var credentials, name [][]byte
	for len(options) > 0 {
		switch {
		case command.IsWord(options[0], "auth") && len(options) > 2:
			credentials, options = options[1:3], options[3:]
		case command.IsWord(options[0], "setname") && len(options) > 1:
			name, options = options[1:2], options[2:]
			if err := checkLabel(clientNames, name[0]); err != nil {
				return err
			}
		default:
			return command.Refusef("ERR Syntax error in HELLO option '%s'", command.Excerpt(options[0]))
		}
	}
	if credentials != nil {
		if err := c.login(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if !c.authenticated {
		return command.Refusal("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and " +
			"select the RESP protocol version at the same time")
	}
	if name != nil {
		c.setLabel(&c.labels.name, name[0])
	}
	return nil
}

func (c *conn) whoAmI([][]byte) (reply.Value, error) {
	return reply.String(c.userName()), nil
}

func (c *conn) quit([][]byte) (reply.Value, error) {
	c.closing = true
	return reply.OK, nil
}

func (c *conn) reset([][]byte) (reply.Value, error) {
	c.unsubscribeAll()
	c.stopTracking()
	c.endTransaction()
	c.selectDatabase(command.Database{})
	c.setLabel(&c.labels.name, nil)
	// A stranger's RESET must not buy it more time to log in.
	if c.authenticated && c.listener.anonymous == nil {
		c.become(nil)
	}
	c.out.Protocol = 2
	return reply.Status("RESET"), nil
}

// agree answers a command that leaves nothing to do.
func (c *conn) agree([][]byte) (reply.Value, error) {
	return reply.OK, nil
}
