package redis

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// redisVersion is the version that clients are told, since they choose commands by
// it. Valkey reports the same one.
const redisVersion = "7.2.4"

const defaultUser = "default"

func (c *conn) login(user, password []byte) error {
	// Comparing digests hides the password's length as well as its bytes.
	required := c.listener.cfg.Password
	got, want := sha256.Sum256(password), sha256.Sum256([]byte(required))
	if string(user) != defaultUser || required != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return refusal("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.setAuthenticated(true)
	return nil
}

func (c *conn) auth(args [][]byte) error {
	user := []byte(defaultUser)
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		user = args[1]
	case c.listener.cfg.Password == "":
		return refusal("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	err := c.login(user, args[len(args)-1])
	if err == nil {
		c.out.OK()
	}
	return err
}

func (c *conn) hello(args [][]byte) error {
	protocol, ok := int64(c.out.Protocol), true
	if len(args) > 1 {
		protocol, ok = resolve.ParseInt(args[1])
	}
	switch {
	case !ok:
		return refusal("ERR Protocol version is not an integer or out of range")
	case protocol != 2 && protocol != 3:
		return refusal("NOPROTO unsupported protocol version")
	}
	if err := c.helloOptions(args[min(2, len(args)):]); err != nil {
		return err
	}
	w := c.out
	w.Protocol = int(protocol)
	w.Map(7)
	w.String("server", "pushgrid", "version", redisVersion, "proto")
	w.Int(protocol)
	w.String("id")
	w.Int(c.id)
	w.String("mode", c.mode(), "role", "master", "modules")
	w.Array(0)
	return nil
}

// helloOptions applies AUTH and SETNAME, or neither.
func (c *conn) helloOptions(options [][]byte) error {
	var credentials, name [][]byte
	for len(options) > 0 {
		switch {
		case isWord(options[0], "auth") && len(options) > 2:
			credentials, options = options[1:3], options[3:]
		case isWord(options[0], "setname") && len(options) > 1:
			name, options = options[1:2], options[2:]
			if err := checkLabel(clientNames, name[0]); err != nil {
				return err
			}
		default:
			return refusef("ERR Syntax error in HELLO option '%s'", excerpt(options[0]))
		}
	}
	if credentials != nil {
		if err := c.login(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if !c.authenticated {
		return refusal("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and " +
			"select the RESP protocol version at the same time")
	}
	if name != nil {
		c.setLabel(&c.labels.name, name[0])
	}
	return nil
}

func (c *conn) mode() string {
	if c.listener.cfg.Cluster {
		return "cluster"
	}
	return "standalone"
}

func (c *conn) quit(args [][]byte) error {
	c.closing = true
	return c.agree(args)
}

func (c *conn) reset([][]byte) error {
	c.tx.reset()
	c.setLabel(&c.labels.name, nil)
	// A stranger's RESET must not buy it more time to log in.
	if c.authenticated && c.listener.cfg.Password != "" {
		c.setAuthenticated(false)
	}
	c.out.Protocol = 2
	c.out.Status("RESET")
	return nil
}

func (c *conn) ping(args [][]byte) error {
	switch len(args) {
	case 1:
		c.out.Status("PONG")
		return nil
	case 2:
		return c.echo(args)
	}
	return errArity("ping")
}

func (c *conn) echo(args [][]byte) error {
	c.out.Bulk(args[1])
	return nil
}

func (c *conn) selectDB(args [][]byte) error {
	if err := checkDB(args[1]); err != nil {
		return err
	}
	return c.agree(args)
}

// agree answers a command that leaves nothing to do.
func (c *conn) agree([][]byte) error {
	c.out.OK()
	return nil
}
