package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/usage"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis/users"
	"github.com/pushgrid/pushgrid/node/internal/frontend/tracking"
)

// Listener accepts Redis clients and serves each on a goroutine of its own.
type Listener struct {
	cfg Config
	tcp *net.TCPListener
	// tls holds nil if the listener speaks in the clear.
	tls atomic.Pointer[tls.Config]
	// anonymous is the user of a client that has not logged in, or nil if it must.
	anonymous *users.User
	patience  patience
	commands  command.Table
	grid      Grid
	budget    *budget.Budget
	spills    spills
	log       *slog.Logger
	router    router
	started   time.Time
	tracker   *tracking.Tracker
	// firstID is random, so that no client's id is also that of one on another node.
	firstID int64
	usage   usage.Totals
	slowLog slowLog
	// warnings keeps what strangers can provoke from flooding the log.
	warnings rate.Sometimes

	// ctx ends when a shutdown runs out of time, and abandons the calls in flight.
	ctx     context.Context
	abandon context.CancelFunc
	running sync.WaitGroup

	// blocked counts the clients that wait in a command.
	blocked atomic.Int64

	mu                 sync.Mutex
	conns              map[int64]*conn
	users              users.Set
	stopping           bool
	accepted, rejected int64
	// received and sent are the bytes of the connections that have ended.
	received, sent int64
}

// Listen binds addr, so that a bad setting or a taken port shows before the node
// joins a grid. Clients that connect wait until Serve.
func Listen(addr string, cfg Config) (*Listener, error) {
	l := &Listener{cfg: cfg, patience: defaultPatience, started: time.Now(), conns: map[int64]*conn{}}
	l.warnings.Interval, l.firstID = time.Minute, rand.Int64N(1<<52) // JavaScript counts to 1<<53.
	l.cfg.MaxClients, l.cfg.SlowLog = cmp.Or(cfg.MaxClients, defaultMaxClients), cmp.Or(cfg.SlowLog, defaultSlowLog)
	if err := l.bind(addr); err != nil {
		return nil, fmt.Errorf("listen for Redis clients on %s: %w", addr, err)
	}
	l.ctx, l.abandon = context.WithCancel(context.Background())
	return l, nil
}

func (l *Listener) bind(addr string) error {
	local, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return err
	}
	if err = l.cfg.check(local.IP); err != nil {
		return err
	}
	if l.users, err = l.cfg.readUsers(); err != nil {
		return err
	}
	l.anonymous = l.users.Anonymous()
	if err = l.ReloadCertificate(); err != nil {
		return err
	}
	l.tcp, err = net.ListenTCP("tcp", local)
	return err
}

func (l *Listener) warn(message string, attrs ...any) {
	l.warnings.Do(func() { l.log.Warn(message, attrs...) })
}

// Addr returns the address that the listener is bound to.
func (l *Listener) Addr() net.Addr { return l.tcp.Addr() }

// Usage returns the counts of its clients' commands.
func (l *Listener) Usage() usage.Report { return l.usage.Report() }

// now reads one clock, where time.Now reads two.
func (l *Listener) now() time.Duration { return time.Since(l.started) }

// Serve starts serving grid in the background, with requests and replies charged to
// memory. It may be called once.
func (l *Listener) Serve(grid Grid, memory *budget.Budget, log *slog.Logger) {
	l.budget, l.log = memory, log
	l.warnOfNewlines(l.users)
	l.tracker = tracking.New(grid.Changes())
	l.serveScripts(grid)
	l.running.Go(l.accept)
}

func (l *Listener) accept() {
	const pause = 250 * time.Millisecond
	for {
		tcp, err := l.tcp.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = l.start(tcp)
		}
		if err != nil {
			// Most likely the process is out of files, until some client leaves.
			l.warn("cannot accept a Redis client", "error", err)
			time.Sleep(pause)
		}
	}
}

func (l *Listener) start(tcp *net.TCPConn) error {
	sock, err := newSocket(tcp, l)
	if err != nil {
		return errors.Join(err, tcp.Close())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) >= l.cfg.MaxClients {
		l.rejected++
		if l.tls.Load() == nil {
			sock.WriteNow([]byte("-ERR max number of clients reached\r\n"))
		}
		return tcp.Close()
	}
	l.accepted++
	c := newConn(l, sock, l.firstID+l.accepted)
	l.conns[c.id] = c
	if l.stopping {
		sock.stop()
	}
	l.running.Go(func() {
		c.serve()
		l.usage.Retire(&c.recorder.tally)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.conns, c.id)
		l.received, l.sent = l.received+sock.gauges.received.Load(), l.sent+sock.gauges.sent.Load()
	})
	return nil
}

// Shutdown stops accepting and reading, answers the commands already read, and
// closes the connections. In cluster mode it first goes on serving while clients
// are still learning where this node's segments went. When ctx ends, it cuts off
// the connections that remain and returns the context's error.
func (l *Listener) Shutdown(ctx context.Context) error {
	defer l.abandon()
	if l.cfg.Cluster && l.clients() > 0 {
		l.router.linger(ctx)
	}
	if err := l.tcp.Close(); err != nil && !errors.Is(err, net.ErrClosed) {
		return err
	}
	l.stopEach((*socket).stop)
	disarm := context.AfterFunc(ctx, func() {
		l.abandon()
		l.stopEach(func(s *socket) { _ = s.Close() })
	})
	if l.running.Wait(); l.tracker != nil {
		l.tracker.Wait()
	}
	if !disarm() {
		return ctx.Err()
	}
	return nil
}

func (l *Listener) describe() command.Server {
	s := command.Server{Node: l.grid.Info(), Port: l.Addr().(*net.TCPAddr).Port, Cluster: l.cfg.Cluster, MaxClients: l.cfg.MaxClients}
	s.KeyspaceEvents = l.grid.Hub().Classes().String()
	s.SlowLog, s.Usage = l.cfg.SlowLog, l.Usage()
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Clients, s.Blocked, s.Accepted, s.Rejected = len(l.conns), int(l.blocked.Load()), l.accepted, l.rejected
	s.Received, s.Sent = l.received, l.sent
	for _, c := range l.conns {
		s.Received, s.Sent = s.Received+c.sock.gauges.received.Load(), s.Sent+c.sock.gauges.sent.Load()
	}
	return s
}

func (l *Listener) clients() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.conns)
}

func (l *Listener) stopEach(stop func(*socket)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopping = true
	for _, c := range l.conns {
		stop(c.sock)
	}
}
