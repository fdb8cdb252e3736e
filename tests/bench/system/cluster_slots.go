package system

import (
	"context"
	"fmt"
	"time"
)

// transfer is a run of slots, first to last, that changes shards.
type transfer struct {
	from, to    *shard
	first, last int
}

// Prepare replaces the former joiners with fresh pairs, which are in the cluster
// but have no slots.
func (c *Cluster) Prepare(ctx context.Context, joiners int) (err error) {
	if err := c.dismiss(ctx, c.joining()...); err != nil {
		return err
	}
	if c.joiners, err = c.startShards(ctx, joiners); err != nil {
		return err
	}
	return c.pair(ctx, c.joiners...)
}

func (c *Cluster) joining() (servers []*Server) {
	for _, s := range c.joiners {
		servers = append(servers, s.primary, s.replica)
	}
	return servers
}

// Join gives each joiner an even share, taken from all founders.
func (c *Cluster) Join(ctx context.Context) (Move, error) {
	move, err := c.migrate(ctx, c.shares())
	if err == nil {
		move.Copies, err = countKeys(ctx, c.joining())
	}
	return move, err
}

// Leave gives the joiners' slots back.
func (c *Cluster) Leave(ctx context.Context) (Move, error) {
	transfers := c.shares()
	for i, t := range transfers {
		transfers[i].from, transfers[i].to = t.to, t.from
	}
	return c.migrate(ctx, transfers)
}

func (c *Cluster) shares() (transfers []transfer) {
	for i, from := range c.founders {
		first, end := slotsOf(i)
		share := (end - first) / (founders + len(c.joiners))
		for _, to := range c.joiners {
			transfers = append(transfers, transfer{from, to, end - share, end - 1})
			end -= share
		}
	}
	return transfers
}

// migrate uses atomic slot migration. The clock stops when the receivers own the
// slots and their replicas have caught up, though the senders may still be deleting.
func (c *Cluster) migrate(ctx context.Context, transfers []transfer) (Move, error) {
	began := time.Now()
	if err := c.peer.migrate(ctx, transfers); err != nil {
		return Move{}, err
	}
	for _, t := range transfers {
		if err := Await(ctx, func() error { return t.to.primary.believes(ctx, t.first, t.to.primary) }); err != nil {
			return Move{}, fmt.Errorf("%w\n%s", err, t.from.primary.Logs())
		}
	}
	for _, t := range transfers {
		if err := t.to.catchUp(ctx); err != nil {
			return Move{}, err
		}
	}
	took := time.Since(began)

	for _, t := range transfers {
		if err := c.awaitAll(ctx, func(s *Server) error { return s.believes(ctx, t.first, t.to.primary) }); err != nil {
			return Move{}, err
		}
	}
	return Move{Took: took, Running: took}, nil
}
