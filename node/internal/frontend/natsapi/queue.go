package natsapi

import (
	"strings"
	"sync"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
)

const (
	// maxRunning bounds the requests that run at once, and maxQueued the bytes of those
	// that the budget has yet to take. Each counts for its body and queuedCost.
	maxRunning = 1024
	maxQueued  = 40 << 20
	queuedCost = 512
	// maxIdle bounds the workers that wait for another request. A new one would have to
	// grow its stack, which takes longer than most requests.
	maxIdle = 64
)

// job answers one request. It calls taken once its bytes are the budget's.
type job struct {
	bytes int
	run   func(taken func())
}

// queue runs requests. Each client has a share of it, so one that sends thousands at
// once delays only its own.
type queue struct {
	mu              sync.Mutex
	clients         map[string]*share
	running, queued int
	closed          bool
	unfinished      sync.WaitGroup
	// idle counts the workers that wait on turns, less the turns that are in it.
	idle  int
	turns chan turn
}

// turn is a job that may run now.
type turn struct {
	job
	share *share
}

func newQueue() *queue { return &queue{clients: map[string]*share{}, turns: make(chan turn, maxIdle)} }

type share struct {
	client          string
	jobs            []job
	running, queued int
}

// clientOf returns what the reply subjects of one connection have in common.
func clientOf(reply string) string { return reply[:max(0, strings.LastIndexByte(reply, '.'))] }

// add runs j in its turn, or says why not. NATS has no way to slow a sender down, so
// what does not fit has to be refused.
func (q *queue) add(reply string, j job) kv.Code {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := q.clients[clientOf(reply)]
	switch {
	case q.closed:
		return kv.ErrClosed
	case s == nil && q.queued < maxQueued:
		s = &share{client: clientOf(reply)}
		q.clients[s.client] = s
	case s == nil || !flow.Admits(s.queued, q.queued, maxQueued):
		return kv.ErrBusy
	}
	j.bytes += queuedCost
	s.jobs, s.queued, q.queued = append(s.jobs, j), s.queued+j.bytes, q.queued+j.bytes
	q.unfinished.Add(1)
	q.start(s)
	return kv.OK
}

func (q *queue) start(s *share) {
	for len(s.jobs) > 0 && flow.Admits(s.running, q.running, maxRunning) {
		t := turn{s.jobs[0], s}
		s.jobs[0], s.jobs = job{}, s.jobs[1:]
		s.running, q.running = s.running+1, q.running+1
		if q.idle == 0 {
			go q.work(t)
			continue
		}
		q.idle--
		q.turns <- t
	}
}

// work runs t, and further turns for as long as it is needed.
func (q *queue) work(t turn) {
	taken := func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		t.share.queued, q.queued = t.share.queued-t.bytes, q.queued-t.bytes
	}
	for ok := true; ok; t, ok = <-q.turns {
		t.run(taken)
		if t.job = (job{}); !q.finish(t.share) {
			return
		}
	}
}

// finish follows a job of s, and reports whether its worker is to wait for another.
func (q *queue) finish(s *share) (stay bool) {
	defer q.unfinished.Done()
	q.mu.Lock()
	defer q.mu.Unlock()
	if stay = !q.closed && q.idle+len(q.turns) < maxIdle; stay {
		q.idle++
	}
	s.running, q.running = s.running-1, q.running-1
	if q.start(s); s.running == 0 {
		delete(q.clients, s.client)
	}
	return stay
}

// close refuses later jobs, and returns a channel that is closed when all have ended.
func (q *queue) close() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		close(q.turns)
	}
	q.closed, q.idle = true, 0
	ended := make(chan struct{})
	go func() {
		q.unfinished.Wait()
		close(ended)
	}()
	return ended
}
