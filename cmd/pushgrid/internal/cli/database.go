package cli

import (
	"context"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
)

// database is the flag of a command on the keys of one.
type database struct {
	DB int `name:"db" placeholder:"N" help:"The database, from 0 to 15 (default: 0)."`
}

// keyspace connects to the database's keys.
func (d database) keyspace(ctx context.Context, s *session) (client.Keyspace, error) {
	if _, err := kv.Database(d.DB); err != nil {
		return client.Keyspace{}, badInput("--db: %w", err)
	}
	c, err := s.client(ctx)
	if err != nil {
		return client.Keyspace{}, err
	}
	return c.DB(d.DB), nil
}
