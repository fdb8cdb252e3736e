package redis

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/node/internal/rawtcp"
)

// patience says how much a socket puts up with.
type patience struct {
	// login is the time for the TLS handshake and the password.
	login time.Duration
	// backlog is how many bytes are taken from a client that is not reading its
	// replies, and stall how long it may then go on not reading.
	backlog int
	stall   time.Duration
}

var defaultPatience = patience{login: 30 * time.Second, backlog: 256 << 20, stall: 30 * time.Second}

// longAgo is a deadline that wakes whoever waits.
var longAgo = time.Unix(1, 0)

// socket is a TCP connection that goes on reading while a write is blocked. Many
// clients write a whole pipeline before they read; were both sides to wait in a
// write, neither would ever finish. It is the input that is kept meanwhile, rather
// than the replies, because a few bytes of it can ask for many megabytes.
//
// It lies beneath TLS. Except for stop and Close, one goroutine uses it. Errors from
// setting deadlines are dropped: they mean that it is closed, as the next use will say.
type socket struct {
	*rawtcp.Conn
	patience patience
	trusted  bool
	backlog  net.Buffers
	held     int

	// stopping keeps the deadline that stop sets from cutting hangUp short.
	stopping sync.Mutex
	stopped  atomic.Bool
}

func newSocket(tcp *net.TCPConn, p patience) (*socket, error) {
	conn, err := rawtcp.New(tcp)
	return &socket{Conn: conn, patience: p}, err
}

// trust says whether the client has logged in. One that has not gets a deadline,
// and no backlog.
func (s *socket) trust(trusted bool) {
	var deadline time.Time
	if s.trusted = trusted; !trusted {
		deadline = time.Now().Add(s.patience.login)
	}
	_ = s.SetDeadline(deadline)
}

// stop makes Read end once the backlog is used up.
func (s *socket) stop() {
	s.stopping.Lock()
	defer s.stopping.Unlock()
	if !s.stopped.Swap(true) {
		_ = s.SetReadDeadline(longAgo)
	}
}

func (s *socket) Read(p []byte) (int, error) {
	if s.held > 0 {
		n, _ := s.backlog.Read(p) // its only error marks its own end
		s.held -= n
		return n, nil
	}
	if s.stopped.Load() {
		return 0, io.EOF
	}
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if !s.trusted {
		return s.Conn.Write(p)
	}
	rest := s.WriteNow(p)
	if len(rest) == 0 {
		return len(p), nil
	}

	var written, full atomic.Bool
	var reader sync.WaitGroup
	reader.Go(func() { full.Store(s.readAhead(&written)) })
	defer func() {
		written.Store(true)
		_ = s.SetReadDeadline(longAgo)
		reader.Wait()
		_ = s.SetDeadline(time.Time{})
	}()
	for {
		hopeless := full.Load()
		_ = s.SetWriteDeadline(time.Now().Add(s.patience.stall))
		n, err := s.Conn.Write(rest)
		rest = rest[n:]
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return len(p) - len(rest), err
		case hopeless && n == 0:
			return len(p) - len(rest), errors.Join(err, s.Close())
		}
	}
}

// readAhead adds to the backlog until the write is done, or it is full.
func (s *socket) readAhead(written *atomic.Bool) (full bool) {
	const chunkSize = 32 << 10
	chunk := make([]byte, chunkSize)
	for s.held < s.patience.backlog {
		// The deadline is lifted before the flag is tested, so no wake-up is lost.
		if _ = s.SetReadDeadline(time.Time{}); written.Load() {
			return false
		}
		n, err := s.Conn.Read(chunk)
		if n > 0 && !s.stopped.Load() {
			s.backlog, s.held = append(s.backlog, slices.Clone(chunk[:n])), s.held+n
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
	}
	return true
}

// hangUp closes the connection once the client has gone quiet. Closing it with
// input unread would reset it, and could destroy replies that are on their way.
func (s *socket) hangUp() {
	const quiet, atMost = 200 * time.Millisecond, 5 * time.Second
	defer s.Close()
	s.stop()
	err := s.CloseWrite()
	discard := make([]byte, 4<<10)
	for start := time.Now(); err == nil && time.Since(start) < atMost; {
		_ = s.SetReadDeadline(time.Now().Add(quiet))
		_, err = s.Conn.Read(discard)
	}
}
