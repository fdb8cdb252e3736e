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

// connect checks the flag first.
func (d database) connect(ctx context.Context, s *session) (*client.Client, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	return s.client(ctx)
}

func (d database) check() error {
	if _, err := kv.Database(d.DB); err != nil {
		return badInput("--db: %w", err)
	}
	return nil
}

// keyspace connects to the database's keys.
func (d database) keyspace(ctx context.Context, s *session) (client.Keyspace, error) {
	c, err := d.connect(ctx, s)
	if err != nil {
		return client.Keyspace{}, err
	}
	return c.DB(d.DB), nil
}
