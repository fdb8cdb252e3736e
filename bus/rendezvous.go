package bus

import (
	"cmp"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/zeebo/xxh3"
)

// Rendezvous has a connection try the servers in an order that follows from their addresses
// and the grid's name, instead of a random one. Connections that do so meet at one server, and
// their messages cross no route between servers. Different grids meet at different ones.
func Rendezvous(grid string) nats.Option {
	return func(o *nats.Options) error {
		hosts, err := hostsOf(o.Servers)
		if err != nil {
			return err
		}
		rank := func(server string) uint64 {
			return xxh3.HashString(grid + " " + hosts[slices.Index(o.Servers, server)])
		}
		o.Servers = slices.SortedFunc(slices.Values(o.Servers), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
		o.NoRandomize = true
		return nil
	}
}
