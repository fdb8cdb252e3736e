package system

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// Server is one server of a peer, with a connection for giving it orders.
type Server struct {
	*rig.PeerServer
	Admin *redis.Client
	// id is its name in a cluster.
	id string
}

// StartServer starts a server that keeps nothing on disk.
func (p Peer) StartServer(ctx context.Context, args ...string) (*Server, error) {
	v, err := p.start(ctx, args...)
	if err != nil {
		return nil, err
	}
	return &Server{PeerServer: v, Admin: redis.NewClient(&redis.Options{Addr: v.Addr, ReadTimeout: time.Minute})}, nil
}

// Close ends the server.
func (s *Server) Close() error { return errors.Join(s.Admin.Close(), s.PeerServer.Close()) }

// Info returns a numeric field of INFO.
func (s *Server) Info(ctx context.Context, section, field string) (int64, error) {
	info := s.Admin.InfoMap(ctx, section)
	if info.Err() != nil {
		return 0, info.Err()
	}
	return strconv.ParseInt(info.Item(section, field), 10, 64)
}

// says complains unless the answer to a command contains some text.
func (s *Server) says(ctx context.Context, text string, command ...any) error {
	answer, err := s.Admin.Do(ctx, command...).Text()
	if err == nil && !strings.Contains(answer, text) {
		err = fmt.Errorf("%s has no %q in %v:\n%s", s.Addr, text, command, answer)
	}
	return err
}

// believes complains unless the server thinks that a slot belongs to owner.
func (s *Server) believes(ctx context.Context, slot int, owner *Server) error {
	ranges, err := s.Admin.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis deprecates it, but Valkey does not
	for _, r := range ranges {
		if r.Start <= slot && slot <= r.End && r.Nodes[0].ID == owner.id {
			return nil
		}
	}
	return errors.Join(err, fmt.Errorf("%s does not place slot %d at %s", s.Addr, slot, owner.Addr))
}

// shard is a primary and its replica.
type shard struct{ primary, replica *Server }

// catchUp waits until the replica has all that the primary has now.
func (s *shard) catchUp(ctx context.Context) error {
	want, err := s.primary.Info(ctx, "Replication", "master_repl_offset")
	if err != nil {
		return err
	}
	return Await(ctx, func() error {
		have, err := s.replica.Info(ctx, "Replication", "master_repl_offset")
		if err == nil && have < want {
			err = fmt.Errorf("replica %s is %d bytes behind", s.replica.Addr, want-have)
		}
		return err
	})
}

func countKeys(ctx context.Context, servers []*Server) (sum int, err error) {
	for _, s := range servers {
		keys, err := s.Admin.DBSize(ctx).Result()
		if err != nil {
			return 0, err
		}
		sum += int(keys)
	}
	return sum, nil
}
