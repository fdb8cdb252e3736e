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
func (v *Valkey) Prepare(ctx context.Context, joiners int) (err error) {
	if err := v.dismiss(ctx, v.joining()...); err != nil {
		return err
	}
	if v.joiners, err = v.startShards(ctx, joiners); err != nil {
		return err
	}
	return v.pair(ctx, v.joiners...)
}

func (v *Valkey) joining() (servers []*Server) {
	for _, s := range v.joiners {
		servers = append(servers, s.primary, s.replica)
	}
	return servers
}

// Join gives each joiner an even share, taken from all founders at once.
func (v *Valkey) Join(ctx context.Context) (Move, error) {
	move, err := v.migrate(ctx, v.shares())
	if err == nil {
		move.Copies, err = countKeys(ctx, v.joining())
	}
	return move, err
}

// Leave gives the joiners' slots back.
func (v *Valkey) Leave(ctx context.Context) (Move, error) {
	transfers := v.shares()
	for i, t := range transfers {
		transfers[i].from, transfers[i].to = t.to, t.from
	}
	return v.migrate(ctx, transfers)
}

func (v *Valkey) shares() (transfers []transfer) {
	for i, from := range v.founders {
		first, end := slotsOf(i)
		share := (end - first) / (founders + len(v.joiners))
		for _, to := range v.joiners {
			transfers = append(transfers, transfer{from, to, end - share, end - 1})
			end -= share
		}
	}
	return transfers
}

// migrate uses atomic slot migration. The clock stops when the receivers own the
// slots and their replicas have caught up, though the senders may still be deleting.
func (v *Valkey) migrate(ctx context.Context, transfers []transfer) (Move, error) {
	began := time.Now()
	for _, t := range transfers {
		if err := t.from.primary.Admin.Do(ctx, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", t.first, t.last, "NODE", t.to.primary.id).Err(); err != nil {
			return Move{}, fmt.Errorf("migrate slots, which takes Valkey 9 or later: %w", err)
		}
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
		if err := v.awaitAll(ctx, func(s *Server) error { return s.believes(ctx, t.first, t.to.primary) }); err != nil {
			return Move{}, err
		}
	}
	return Move{Took: took, Running: took}, nil
}
