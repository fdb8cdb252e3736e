package redis

import (
	"errors"
	"net"
)

const defaultMaxClients = 10000

// Config holds a listener's settings. The zero value serves loopback only.
type Config struct {
	Password   string `name:"resp-password" placeholder:"SECRET" help:"Password that Redis clients must give. Set it through the environment to keep it out of the process list."`
	NoPassword bool   `name:"resp-no-password" help:"Listen beyond loopback without a password: whoever can connect can read and change every key."`
	TLSCert    string `name:"resp-tls-cert" placeholder:"FILE" help:"PEM certificate chain. With it, the Redis listener speaks only TLS."`
	TLSKey     string `name:"resp-tls-key" placeholder:"FILE" help:"PEM private key of --resp-tls-cert."`
	MaxClients int    `name:"resp-max-clients" default:"10000" help:"Redis connections to serve at once; more are refused."`
	Cluster    bool   `name:"resp-cluster" help:"Speak Redis Cluster, sending each client to the head of its key. Clients must then be cluster clients. Set it on every node or on none."`
}

// check refuses settings that contradict each other or would expose the grid at ip.
func (c Config) check(ip net.IP) error {
	switch {
	case c.MaxClients < 0:
		return errors.New("--resp-max-clients must not be negative")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--resp-tls-cert and --resp-tls-key go together")
	case c.Password != "" && c.NoPassword:
		return errors.New("--resp-password and --resp-no-password contradict each other")
	case c.Password == "" && !c.NoPassword && !ip.IsLoopback():
		return errors.New("beyond loopback, anyone could read and change every key: " +
			"set --resp-password, or accept that with --resp-no-password")
	}
	return nil
}
