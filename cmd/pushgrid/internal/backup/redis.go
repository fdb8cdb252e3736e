package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/bus/kv"
)

const (
	redisPage    = 1000
	redisTimeout = 30 * time.Second
	// redisProtocol is the version of RESP in which every server gives the same replies.
	redisProtocol = 2

	skipDenied = "that the user may not read (--match leaves those out)"
)

// RedisConfig says where a Redis server is, and what to read of it.
type RedisConfig struct {
	// URL is redis:// or rediss://, and Password is for one that has none.
	URL, Password string
	// TLSCA, TLSCert and TLSKey name PEM files. All are optional.
	TLSCA, TLSCert, TLSKey string
	// Pattern, unless empty, is a glob for the server to pick keys by.
	Pattern string
}

// Redis is a Source that reads a live Redis or Valkey, which may be any node of a
// cluster. It only reads.
type Redis struct {
	options *redis.Options
	pattern string
	// chosen says that the URL names a database, so that the others are not wanted.
	chosen bool
}

// NewRedis sends nothing yet. Its errors repeat neither the URL nor the password.
func NewRedis(c RedisConfig) (*Redis, error) {
	options, err := redis.ParseURL(c.URL)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errors.New("the URL is malformed: write redis://[USER:PASSWORD@]HOST:PORT[/DB], and percent-encode any punctuation in the password")
	} else if err != nil {
		return nil, err
	}
	options.Password = cmp.Or(options.Password, c.Password)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, redisTimeout)
	options.ContextTimeoutEnabled, options.Protocol = true, redisProtocol
	options.ConnMaxIdleTime, options.PipelinePoolSize = -1, -1 // One connection is to do for all: see redisServer.run.
	u, _ := url.Parse(c.URL)                                   // ParseURL has parsed it once.
	return &Redis{options, c.Pattern, strings.Trim(u.Path, "/") != "" || u.Query().Has("db")}, c.loadTLS(options.TLSConfig)
}

// Read implements Source.
func (r *Redis) Read(ctx context.Context, to Sink) error {
	if err := r.read(ctx, to); err != nil {
		return fmt.Errorf("copy from %s: %w", r.options.Addr, err)
	}
	return nil
}

func (r *Redis) read(ctx context.Context, to Sink) error {
	if err := checkTransport(ctx, r.options.Addr, r.options.TLSConfig); err != nil {
		return err
	}
	named := r.connect(r.options.Addr, 0)
	defer named.Close()
	switch state, err := inspect(ctx, named.Client); {
	case err != nil:
		return err
	case state.mode == "sentinel":
		return sentinelError(ctx, named.Client)
	case state.mode != "cluster":
		return r.copyServer(ctx, r.options.Addr, to)
	}
	if err := checkSlots(ctx, named.Client); err != nil {
		return err
	}
	cluster := r.connectCluster(0)
	defer cluster.Close()
	var oneAtATime sync.Mutex
	return cluster.ForEachMaster(ctx, func(ctx context.Context, primary *redis.Client) error {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		return r.copyServer(ctx, primary.Options().Addr, to)
	})
}

// redisServer is a client of one database of one server.
type redisServer struct {
	*redis.Client
	connections *atomic.Int64
}

func (r *Redis) connect(address string, db int) redisServer {
	options, connections := *r.options, new(atomic.Int64)
	options.Addr, options.DB = address, db
	options.OnConnect = func(context.Context, *redis.Conn) error {
		connections.Add(1)
		return nil
	}
	return redisServer{redis.NewClient(&options), connections}
}

// run returns a name that changes if the server restarts. Without INFO, the only sign
// that it has not is a connection that has lasted.
func (s redisServer) run(state serverState) string {
	return cmp.Or(state.info["Server"]["run_id"], fmt.Sprint("connection ", s.connections.Load()))
}

// connectCluster returns a client that follows redirections.
func (r *Redis) connectCluster(db int) *redis.ClusterClient {
	o := r.options
	return redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{o.Addr}, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		Protocol: o.Protocol, ReadTimeout: o.ReadTimeout, ContextTimeoutEnabled: true,
		NewClient: func(node *redis.Options) *redis.Client {
			node.DB = db
			return redis.NewClient(node)
		},
	})
}

// copyServer copies each database under its number, or the one that the URL has chosen.
func (r *Redis) copyServer(ctx context.Context, address string, to Sink) error {
	databases, err := r.databases(ctx, address, to)
	if err != nil {
		return err
	}
	for _, db := range databases {
		sink := to
		if !r.chosen {
			sink = inDatabase{to, db}
		}
		if err := r.copyDatabase(ctx, address, db, sink); err != nil {
			return err
		}
	}
	return nil
}

// inDatabase is a Sink that numbers its entries.
type inDatabase struct {
	Sink
	db int
}

func (in inDatabase) Add(ctx context.Context, e Entry) error {
	if e.DB = in.db; e.DB < kv.Databases {
		return in.Sink.Add(ctx, e)
	}
	if !e.More && !e.Abandoned {
		in.Refuse(fmt.Sprint("in database ", e.DB), e.Key)
	}
	return nil
}

// copyDatabase needs the server to be sound from start to end.
func (r *Redis) copyDatabase(ctx context.Context, address string, db int, to Sink) error {
	server := r.connect(address, db)
	defer server.Close()
	state, err := inspect(ctx, server.Client)
	if err != nil {
		return err
	}
	run, reader := server.run(state), redis.Cmdable(server)
	if state.mode == "cluster" {
		cluster := r.connectCluster(db)
		defer cluster.Close()
		reader = cluster
	}
	if err := copyKeys(ctx, server, reader, r.pattern, to); err != nil {
		return err
	}
	if state, err = inspect(ctx, server.Client); err == nil && server.run(state) != run {
		return errors.New("it restarted during the copy, or may have, so keys may have been missed: import it again")
	}
	return err
}
