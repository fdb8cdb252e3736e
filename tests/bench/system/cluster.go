package system

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// clusterArgs depart from a peer's defaults only to spare it waits and wasted work.
var clusterArgs = []string{
	"--cluster-enabled", "yes",
	// A replica starts to sync at once, and is never cut off for falling behind.
	"--repl-diskless-sync-delay", "0",
	"--client-output-buffer-limit", "replica 0 0 0",
	// A primary that gives up its last slot does not copy another's data as its replica.
	"--cluster-allow-replica-migration", "no",
	// News of a replica spreads quickly, which shortens the set-up.
	"--cluster-ping-interval", "200",
}

// Cluster is a peer as three primaries with a replica each.
type Cluster struct {
	peer Peer
	args []string
	// servers has all that run, whether or not they are in a shard yet.
	servers           []*Server
	founders, joiners []*shard
}

// StartCluster returns once the cluster serves every slot and its replicas are in sync.
func (p Peer) StartCluster(ctx context.Context, args ...string) (*Cluster, error) {
	c := &Cluster{peer: p, args: slices.Concat(clusterArgs, args)}
	if err := c.found(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) found(ctx context.Context) (err error) {
	if c.founders, err = c.startShards(ctx, founders); err != nil {
		return err
	}
	for i, s := range c.founders {
		first, end := slotsOf(i)
		if err := s.primary.Admin.ClusterAddSlotsRange(ctx, first, end-1).Err(); err != nil {
			return err
		}
	}
	return c.pair(ctx, c.founders...)
}

// slotsOf returns the slots that a founder starts with.
func slotsOf(founder int) (first, end int) {
	return founder * ring.Slots / founders, (founder + 1) * ring.Slots / founders
}

func (c *Cluster) startShards(ctx context.Context, count int) (shards []*shard, err error) {
	for range count {
		s := new(shard)
		if s.primary, err = c.start(ctx); err != nil {
			return nil, err
		}
		if s.replica, err = c.start(ctx); err != nil {
			return nil, err
		}
		shards = append(shards, s)
	}
	return shards, nil
}

// start introduces a new server to every other, which is quicker than gossip.
func (c *Cluster) start(ctx context.Context) (*Server, error) {
	s, err := c.peer.StartServer(ctx, c.args...)
	if err != nil {
		return nil, err
	}
	others := c.servers
	c.servers = append(c.servers, s)
	if s.id, err = s.Admin.ClusterMyID(ctx).Result(); err != nil {
		return nil, err
	}
	for _, other := range others {
		host, port, _ := net.SplitHostPort(other.Addr) // the rig's addresses are well formed
		_, clusterPort, _ := net.SplitHostPort(other.ClusterAddr)
		if err := s.Admin.Do(ctx, "CLUSTER", "MEET", host, port, clusterPort).Err(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// pair makes the shards' replicas follow their primaries, and waits until the
// whole cluster knows.
func (c *Cluster) pair(ctx context.Context, shards ...*shard) error {
	for _, s := range shards {
		if err := Await(ctx, func() error { return s.replica.Admin.ClusterReplicate(ctx, s.primary.id).Err() }); err != nil {
			return err
		}
	}
	return c.awaitAll(ctx, func(server *Server) error {
		err := server.says(ctx, "cluster_state:ok", "CLUSTER", "INFO")
		for _, s := range slices.Concat(c.founders, c.joiners) {
			err = errors.Join(err, server.says(ctx, "slave "+s.primary.id, "CLUSTER", "NODES"), server.says(ctx, s.primary.id+" "+s.primary.Addr, "CLUSTER", "NODES"))
			if server == s.primary {
				err = errors.Join(err, server.says(ctx, "state=online", "INFO", "replication"))
			}
		}
		return err
	})
}

func (c *Cluster) awaitAll(ctx context.Context, check func(*Server) error) error {
	for _, s := range c.servers {
		if err := Await(ctx, func() error { return check(s) }); err != nil {
			return err
		}
	}
	return nil
}

// dismiss ends servers, and has the rest forget them.
func (c *Cluster) dismiss(ctx context.Context, gone ...*Server) (err error) {
	c.servers = slices.DeleteFunc(c.servers, func(s *Server) bool { return slices.Contains(gone, s) })
	for _, s := range gone {
		err = errors.Join(err, s.Close())
	}
	for _, s := range gone {
		for _, other := range c.servers {
			_ = other.Admin.ClusterForget(ctx, s.id).Err() // fails if gossip has told it already
		}
	}
	return err
}

// Primary returns the process of a founding shard's present primary.
func (c *Cluster) Primary(founder int) *rig.Process {
	return c.founders[founder%founders].primary.Process
}

// Mend gives a shard a new replica, after its primary has died and its replica has taken over.
func (c *Cluster) Mend(ctx context.Context, founder int) (err error) {
	s := c.founders[founder%founders]
	if err := c.dismiss(ctx, s.primary); err != nil {
		return err
	}
	s.primary = s.replica
	if s.replica, err = c.start(ctx); err != nil {
		return err
	}
	if err := c.pair(ctx, s); err != nil {
		return err
	}
	return s.catchUp(ctx)
}

// Endpoint leads to the founding primaries.
func (c *Cluster) Endpoint() load.Endpoint {
	at := load.Endpoint{Routed: true}
	for _, s := range c.founders {
		at.Addrs = append(at.Addrs, s.primary.Addr)
	}
	return at
}

// Processes returns every server's process.
func (c *Cluster) Processes() (processes []*rig.Process) {
	for _, s := range c.servers {
		processes = append(processes, s.Process)
	}
	return processes
}

// CatchUp waits until each replica has all that its primary has now.
func (c *Cluster) CatchUp(ctx context.Context) error {
	for _, s := range slices.Concat(c.founders, c.joiners) {
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Copies counts the keys on primaries and replicas.
func (c *Cluster) Copies(ctx context.Context) (int, error) { return countKeys(ctx, c.servers) }

// Profile only runs work: it is Pushgrid that is profiled.
func (*Cluster) Profile(_ context.Context, _ string, work func() error) error { return work() }

// Close ends the servers.
func (c *Cluster) Close() (err error) {
	for _, s := range c.servers {
		err = errors.Join(err, s.Close())
	}
	return err
}
