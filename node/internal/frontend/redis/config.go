package redis

import (
	"errors"
	"net"
	"time"

	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

const (
	defaultMaxClients = 10000
	defaultSlowLog    = 10 * time.Millisecond
)

// Config holds a listener's settings. The zero value serves loopback only.
type Config struct {
	Password       string        `name:"resp-password" placeholder:"SECRET" help:"Password that Redis clients must give. Set it through the environment to keep it out of the process list."`
	Users          string        `name:"resp-users" placeholder:"FILE" help:"JSON file of Redis users, with their passwords and rights. It is read again when it changes."`
	NoPassword     bool          `name:"resp-no-password" help:"Listen beyond loopback without a password: whoever can connect can read and change every key."`
	TLSCert        string        `name:"resp-tls-cert" placeholder:"FILE" help:"PEM certificate chain. With it, the Redis listener speaks only TLS."`
	TLSKey         string        `name:"resp-tls-key" placeholder:"FILE" help:"PEM private key of --resp-tls-cert."`
	MaxClients     int           `name:"resp-max-clients" default:"10000" help:"Redis connections to serve at once; more are refused."`
	SlowLog        time.Duration `name:"resp-slowlog" placeholder:"DURATION" help:"Commands that take this long go to SLOWLOG (default: 10ms)."`
	KeyspaceEvents topic.Classes `name:"resp-notify-keyspace-events" placeholder:"CLASSES" help:"Keyspace notifications to publish until CONFIG SET says otherwise, such as Ex. Give every node the same."`
	Cluster        bool          `name:"resp-cluster" help:"Speak Redis Cluster, sending each client to the head of its key. Clients must then be cluster clients. Set it on every node or on none."`
}

// check refuses settings that contradict each other or would expose the grid at ip.
func (c Config) check(ip net.IP) error {
	switch {
	case c.MaxClients < 0:
		return errors.New("--resp-max-clients must not be negative")
	case c.SlowLog < 0:
		return errors.New("--resp-slowlog must not be negative")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--resp-tls-cert and --resp-tls-key go together")
	case c.Password != "" && c.Users != "":
		return errors.New(`--resp-password and --resp-users contradict each other: put the password in the file, as that of the user "default"`)
	case c.Password != "" && c.NoPassword:
		return errors.New("--resp-password and --resp-no-password contradict each other")
	case c.Users != "" && c.NoPassword:
		return errors.New("--resp-users and --resp-no-password contradict each other")
	case c.Password == "" && c.Users == "" && !c.NoPassword && !ip.IsLoopback():
		return errors.New("beyond loopback, anyone could read and change every key: " +
			"set --resp-password or --resp-users, or accept that with --resp-no-password")
	}
	return nil
}
