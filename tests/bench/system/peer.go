package system

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// Peer is a product that Pushgrid is held against.
type Peer struct {
	Name  string
	start func(ctx context.Context, args ...string) (*rig.PeerServer, error)
	// migrate moves slots atomically. It may return before they have arrived.
	migrate func(ctx context.Context, transfers []transfer) error
}

// The peers.
var (
	Valkey = Peer{Name: "Valkey", start: rig.StartValkey, migrate: migrateAtOnce}
	Redis  = Peer{Name: "Redis", start: rig.StartRedis, migrate: importInTurn}
)

func migrateAtOnce(ctx context.Context, transfers []transfer) error {
	for _, t := range transfers {
		if err := t.from.primary.Admin.Do(ctx, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", t.first, t.last, "NODE", t.to.primary.id).Err(); err != nil {
			return fmt.Errorf("migrate slots, which takes Valkey 9 or later: %w", err)
		}
	}
	return nil
}

// importInTurn waits for each transfer, since a Redis server takes part in one at a time.
func importInTurn(ctx context.Context, transfers []transfer) error {
	for _, t := range transfers {
		importer := t.to.primary.Admin
		task, err := importer.Do(ctx, "CLUSTER", "MIGRATION", "IMPORT", t.first, t.last).Text()
		if err != nil {
			return fmt.Errorf("import slots, which takes Redis 8.4 or later: %w", err)
		}
		err = Await(ctx, func() error {
			tasks, err := importer.Do(ctx, "CLUSTER", "MIGRATION", "STATUS", "ID", task).Slice()
			if err != nil {
				return err
			}
			for _, task := range tasks {
				if fields, _ := task.(map[any]any); fields["state"] == "completed" {
					return nil
				}
			}
			return fmt.Errorf("the import has not completed: %v", tasks)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
