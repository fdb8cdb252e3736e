package redis

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/bus/buffer"
	"github.com/pushgrid/pushgrid/node/internal/command/script/service"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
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
	// quiet is how long a client may send nothing before it gives up its spare buffers.
	quiet time.Duration
	// inTheWay is how long it may neither send nor read while others wait for its memory.
	inTheWay time.Duration
	// script is how long a script may run.
	script time.Duration
}

var defaultPatience = patience{
	login: 30 * time.Second, backlog: 256 << 20, stall: 30 * time.Second, quiet: time.Second, inTheWay: 10 * time.Second, script: service.DefaultTimeLimit,
}

var (
	// errQuiet interrupts a read, which may be tried again.
	errQuiet      = os.ErrDeadlineExceeded
	errNotReading = errors.New("it has sent all that can be kept, and reads no replies")
	errInTheWay   = errors.New("it neither sends nor reads, and others wait for the memory that it holds")
)

// longAgo is a deadline that wakes whoever waits.
var longAgo = time.Unix(1, 0)

// socket is a TCP connection that goes on reading while a write is blocked. Many
// clients write a whole pipeline before they read; were both sides to wait in a
// write, neither would ever finish. It is the input that is kept meanwhile, rather
// than the replies, because a few bytes of it can ask for many megabytes.
//
// It lies beneath TLS. Except for stop, kill, Wake, Drop and Close, one goroutine uses it. Errors from
// setting deadlines are dropped: they mean that it is closed, as the next use will say.
type socket struct {
	*rawtcp.Conn
	patience patience
	trusted  bool
	// loginBy is the deadline of a client that is not trusted.
	loginBy time.Time
	// account is the connection's. The backlog has another, since it is filled on
	// another goroutine.
	account *budget.Account
	backlog backlog
	warn    func(message string, cause error)
	// timed says that reads have a deadline, and quietFor how long they have been in vain.
	timed    bool
	quietFor time.Duration
	// stalled is how long writes have waited for the client, in all.
	stalled time.Duration
	gauges  gauges

	// interrupting is held to set one of these flags together with the deadline that
	// announces it. No such deadline then comes late, to cut another read short.
	interrupting   sync.Mutex
	stopped, woken atomic.Bool
	// polling, unless nil, ends the latest poll of a command that blocks. Those two flags do so too.
	polling context.CancelFunc
}

// gauges are the figures of a socket that other goroutines read, in bytes.
type gauges struct {
	received, sent atomic.Int64
	// unsent is what a blocked write has left.
	backlog, unsent atomic.Int64
}

func newSocket(tcp *net.TCPConn, l *Listener) (*socket, error) {
	conn, err := rawtcp.New(tcp)
	return &socket{
		Conn: conn, patience: l.patience, account: l.budget.Open(),
		backlog: backlog{account: l.budget.Open(), spills: &l.spills},
		warn:    func(message string, cause error) { l.warn(message, "client", tcp.RemoteAddr(), "cause", cause) },
	}, err
}

// trust says whether the client has logged in. One that has not gets a deadline,
// and no backlog.
func (s *socket) trust(trusted bool) {
	if s.trusted, s.loginBy = trusted, (time.Time{}); !trusted {
		s.loginBy = time.Now().Add(s.patience.login)
	}
	_ = s.SetDeadline(s.loginBy)
}

// stop makes Read end once the backlog is used up.
func (s *socket) stop() {
	s.interrupting.Lock()
	defer s.interrupting.Unlock()
	if !s.stopped.Swap(true) {
		s.endPoll()
		_ = s.SetReadDeadline(longAgo)
	}
}

// kill cuts the client off, whatever it has sent or is yet to be sent.
func (s *socket) kill() {
	s.stop()
	_ = s.Close() // It fails only if that has been done.
}

// Read ends with errQuiet now and then, while the connection holds memory, and with errWoken.
func (s *socket) Read(p []byte) (int, error) {
	if s.backlog.size > 0 {
		runtime.Gosched() // See readAhead.
		n, err := s.backlog.Read(p)
		s.gauges.backlog.Add(-int64(n))
		return n, err
	}
	// The deadline is set before the flag is tested, so that stop's is never lost.
	wasTimed := s.timed
	if s.timed = s.trusted && s.account.Held() > 0; s.timed {
		_ = s.SetReadDeadline(time.Now().Add(s.patience.quiet))
	} else if wasTimed && s.trusted {
		_ = s.SetReadDeadline(time.Time{})
	}
	if s.stopped.Load() {
		return 0, io.EOF
	}
	if s.woken.Load() {
		return s.readWoken(p)
	}
	n, err := s.Conn.Read(p)
	switch {
	case !errors.Is(err, os.ErrDeadlineExceeded):
		s.quietFor = 0
		s.gauges.received.Add(int64(n))
		return n, err
	case s.woken.Load():
		s.takeWake()
		return 0, errWoken
	case !s.timed:
		return 0, io.EOF
	}
	if s.quietFor += s.patience.quiet; s.quietFor > s.patience.inTheWay && s.account.InTheWay() {
		return 0, s.drop(errInTheWay)
	}
	return 0, errQuiet
}

// drop closes the connection of a client that has stopped.
func (s *socket) drop(cause error) error {
	s.warn("dropped a Redis client", cause)
	return errors.Join(cause, s.Close())
}

func (s *socket) Write(p []byte) (int, error) {
	if s.gauges.sent.Add(int64(len(p))); !s.trusted {
		return s.Conn.Write(p)
	}
	rest := s.WriteNow(p)
	if len(rest) == 0 {
		return len(p), nil
	}

	var ahead readAhead
	var reader sync.WaitGroup
	reader.Go(func() { s.readAhead(&ahead) })
	began := time.Now()
	defer func() {
		s.stalled += time.Since(began)
		s.gauges.unsent.Store(0)
		ahead.ended.Store(true)
		_ = s.SetReadDeadline(longAgo)
		reader.Wait()
		_ = s.SetDeadline(time.Time{})
	}()
	for stalled := time.Duration(0); ; stalled += s.patience.quiet {
		s.gauges.unsent.Store(int64(len(rest)))
		_ = s.SetWriteDeadline(time.Now().Add(s.patience.quiet))
		n, err := s.Conn.Write(rest)
		rest = rest[n:]
		switch sent := ahead.progress.Swap(false); {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return len(p) - len(rest), err
		case n > 0 || sent:
			stalled = 0
		case stalled >= s.patience.inTheWay && s.account.InTheWay():
			return len(p) - len(rest), s.drop(errInTheWay)
		case stalled >= s.patience.stall && ahead.full.Load():
			return len(p) - len(rest), s.drop(errNotReading)
		}
	}
}

// readAhead is what a blocked write and its reader tell each other.
type readAhead struct{ ended, progress, full atomic.Bool }

// readAhead adds to the backlog until the write has ended, or the backlog is full.
func (s *socket) readAhead(state *readAhead) {
	const chunkSize = 32 << 10
	loan := buffer.Borrow(chunkSize)
	defer loan.Return()
	for chunk := loan.Bytes[:chunkSize]; s.backlog.size < s.patience.backlog && !s.backlog.failed(); {
		// The deadline is lifted before the flag is tested, so no wake-up is lost.
		if _ = s.SetReadDeadline(time.Time{}); state.ended.Load() {
			return
		}
		n, err := s.Conn.Read(chunk)
		if n > 0 && !s.stopped.Load() {
			state.progress.Store(true)
			s.gauges.received.Add(int64(n))
			s.gauges.backlog.Add(int64(n))
			if err := s.backlog.add(chunk[:n]); err != nil {
				s.warn("cannot keep more from a Redis client that is not reading its replies; see TMPDIR", err)
			}
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		// A client that floods is never waited for. Each such would keep a processor
		// for 10 ms at a time, and other clients would wait behind them all.
		runtime.Gosched()
	}
	state.full.Store(true)
}

// hangUp closes the connection once the client has gone quiet. Closing it with
// input unread would reset it, and could destroy replies that are on their way.
func (s *socket) hangUp() {
	const quiet, atMost = 200 * time.Millisecond, 5 * time.Second
	defer s.Close()
	s.account.GiveAll()
	s.backlog.clear()
	s.stop()
	err := s.CloseWrite()
	discard := make([]byte, 4<<10)
	for start := time.Now(); err == nil && time.Since(start) < atMost; {
		_ = s.SetReadDeadline(time.Now().Add(quiet))
		_, err = s.Conn.Read(discard)
	}
}
