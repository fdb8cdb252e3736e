package redis

import "net"

// A push is what a client is sent unasked. Others only queue it and wake the connection's
// goroutine, which writes it between two replies.

// errWoken ends a read when there are pushes to write. TLS survives it, as it does a timeout.
var errWoken net.Error = woken{}

type woken struct{}

func (woken) Error() string   { return "woken to write pushes" }
func (woken) Timeout() bool   { return true }
func (woken) Temporary() bool { return true }

// Wake implements pubsub.Client.
func (s *socket) Wake() {
	if s.woken.Load() {
		return
	}
	s.interrupting.Lock()
	defer s.interrupting.Unlock()
	if !s.stopped.Load() && !s.woken.Swap(true) {
		s.endPoll()
		_ = s.SetReadDeadline(longAgo)
	}
}

// Drop implements pubsub.Client.
func (s *socket) Drop(cause error) { _ = s.drop(cause) }

// takeWake undoes Wake.
func (s *socket) takeWake() {
	s.interrupting.Lock()
	defer s.interrupting.Unlock()
	s.woken.Store(false)
	_ = s.SetReadDeadline(s.loginBy)
}

// readWoken takes what has arrived, so that a client which is sent much is still heard.
func (s *socket) readWoken(p []byte) (int, error) {
	s.takeWake()
	if n := s.ReadNow(p); n > 0 {
		s.quietFor = 0
		s.gauges.received.Add(int64(n))
		return n, nil
	}
	return 0, errWoken
}

// writePushes comes after the replies to all commands so far.
func (c *conn) writePushes() {
	if c.closing {
		return
	}
	if c.subscriber.Take(c.writeMessage); c.tracked.Client != nil {
		c.writeInvalidations()
	}
}

func (c *conn) endPushes() {
	c.subscriber.Close()
	c.stopTracking()
}
