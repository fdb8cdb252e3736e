package node

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
	"github.com/pushgrid/pushgrid/node/internal/frontend/hot"
	"github.com/pushgrid/pushgrid/node/internal/frontend/natsapi"
	"github.com/pushgrid/pushgrid/node/internal/frontend/pubsub"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis"
	"github.com/pushgrid/pushgrid/node/internal/frontend/traffic"
	"github.com/pushgrid/pushgrid/node/internal/frontend/web"
	"github.com/pushgrid/pushgrid/node/internal/identity"
	"github.com/pushgrid/pushgrid/node/internal/runner/engine"
	"github.com/pushgrid/pushgrid/node/internal/store/paged"
	"github.com/pushgrid/pushgrid/node/version"
)

// module is a node. The constructors do all that can fail locally, so that a bad
// setting shows before the grid hears of the node. The stages start in the order
// given and stop in reverse.
var module = fx.Options(
	fx.Provide(openStore, newHotCache, listenRESP, listenHTTP, claimName, newMember, newLogger, newEngine, newReporter, newSecrets, newCalls, newMeter, newBudget, newHub),
	fx.Invoke(serveHTTP, joinGrid, servePubSub, serveNATS, serveRESP, watchSecrets, handOver),
)

type hostname string

// startup is the call of Start that is under way.
type startup struct {
	ctx   context.Context
	began time.Time
}

func openStore(cfg *Config, held *holdings) (*paged.Store, error) {
	s, err := paged.Open(paged.Config{MaxMemory: int64(cfg.MaxMemory), Dir: cfg.StoreDir, Logger: cfg.Logger, OnFreed: cfg.OnMemoryFreed})
	if err == nil {
		held.add(s.Close)
	}
	return s, err
}

func newHotCache(cfg *Config, held *holdings) (*hot.Cache, error) {
	c, err := hot.New(int64(cfg.MaxMemory))
	if err == nil {
		held.add(c.Close)
	}
	return c, err
}

func listenRESP(cfg *Config, held *holdings) (*redis.Listener, error) {
	l, err := listenOn(cfg.RESP, firstRESPPort, func(addr string) (*redis.Listener, error) { return redis.Listen(addr, cfg.Redis) })
	if err == nil {
		held.addServer(l.Shutdown)
	}
	return l, err
}

func listenHTTP(cfg *Config, held *holdings) (*web.Server, error) {
	s, err := listenOn(cfg.HTTP, firstHTTPPort, func(addr string) (*web.Server, error) { return web.Listen(addr, cfg.Web) })
	if err == nil {
		held.addServer(s.Shutdown)
	}
	return s, err
}

func claimName(cfg *Config, host hostname, s *paged.Store, l *redis.Listener, held *holdings) (id *identity.Identity, err error) {
	scope := identity.Scope{Dir: cfg.LockDir, Host: string(host), Grid: cfg.Bus.Grid}
	if b := cfg.Bus; cfg.LockDir == "" {
		// The user's directory serves all NATS systems, and other credentials may lead
		// to another account, which is a system of its own.
		scope.Bus = fmt.Sprintf("%q", []string{cmp.Or(b.URL, nats.DefaultURL), b.Context, b.JSDomain, b.User, b.Creds, b.NKey})
	}
	if cfg.Name == "" {
		traits := identity.Traits{RESP: stableAddr(cfg.RESP, l.Addr())}
		if s.Durable() {
			traits.Store = s.ID()
		}
		id = identity.Choose(scope, traits)
	} else if id, err = identity.Claim(scope, cfg.Name); err != nil {
		return nil, err
	}
	held.add(id.Release)
	if id.Unlocked != nil && !s.Durable() {
		cfg.Logger.Warn("no usable lock file, so a restart cannot prove this process dead; see --lock-dir", "error", id.Unlocked)
	}
	return id, nil
}

func newMember(cfg *Config, id *identity.Identity, l *redis.Listener, s *web.Server) (events.Node, error) {
	advertised, err := parseAdvertisement(cfg.Advertise)
	member := cfg.member(id.Name, id.Process)
	member.RESP, member.HTTP = advertised.ofRESP(l.Addr()), advertised.ofHTTP(s.Addr())
	return member, err
}

func newLogger(cfg *Config, id *identity.Identity) *slog.Logger {
	return cfg.Logger.With("node", id.Name)
}

func newEngine(cfg *Config, member events.Node, id *identity.Identity, s *paged.Store, values *hot.Cache, calls *traffic.Calls, hub *pubsub.Hub, log *slog.Logger) (e *engine.Engine) {
	settings := engine.Config{
		Bus: cfg.Bus, Node: member, Buries: id.Buries, Version: version.String(),
		Owners: cfg.Grid.Owners, Segments: cfg.Grid.Segments, Eviction: cfg.Grid.Eviction,
		MaxMemory: int64(cfg.MaxMemory), RehashRate: int64(cfg.RehashRate),
		LeaveTimeout: cfg.LeaveTimeout, LostAfter: cfg.LostAfter, ResumeAfter: cfg.ResumeAfter,
		OnPush: cfg.OnPush, Expander: values.Expand, Latency: calls.Latency, PubSub: hub,
	}
	if cfg.KeyEvents {
		// The engine has no connection yet, but will have by its first change.
		publisher := sync.OnceValue(func() func(kv.Change, uint64) { return natsapi.KeyPublisher(e.KeyEventsConn, e.Subjects()) })
		settings.OnChange = func(c kv.Change, version uint64) { publisher()(c, version) }
	}
	return engine.New(settings, s, log)
}

func newCalls() *traffic.Calls { return new(traffic.Calls) }

func newHub(cfg *Config) *pubsub.Hub { return pubsub.New(cfg.Redis.KeyspaceEvents) }

// newMeter returns what the front ends run their operations on.
func newMeter(e *engine.Engine, calls *traffic.Calls) *traffic.Meter {
	return traffic.NewMeter(e, calls)
}

// newBudget returns the memory that all front ends share for requests and replies.
func newBudget() *budget.Budget { return budget.New(budget.Default) }
