package bus

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// fragmentHeader marks a piece of a larger message: "<message id> <offset> <total>".
const fragmentHeader = "Pushgrid-Fragment"

// Limits on the unfinished messages of one subscription. The oldest gives way.
const (
	reassemblyBudget = 3 * MaxMessage
	maxUnfinished    = 1024
	maxUnfinishedAge = time.Minute

	// fragmentOverhead is charged on top of a fragment's bytes, so that tiny
	// fragments cannot hold more memory than the budget shows.
	fragmentOverhead = 128
	maxMessageID     = 64
)

type fragment struct {
	message       string
	offset, total int
}

func (f fragment) String() string {
	return fmt.Sprintf("%s %d %d", f.message, f.offset, f.total)
}

// parseFragment reads the header of a fragment that carries size bytes.
func parseFragment(header string, size int) (f fragment, ok bool) {
	fields := strings.SplitN(header, " ", 3)
	if len(fields) != 3 || len(fields[0]) > maxMessageID {
		return fragment{}, false
	}
	offset, offsetErr := strconv.Atoi(fields[1])
	total, totalErr := strconv.Atoi(fields[2])
	ok = offsetErr == nil && totalErr == nil &&
		0 < size && size <= total && total <= MaxMessage && 0 <= offset && offset <= total-size
	return fragment{message: strings.Clone(fields[0]), offset: offset, total: total}, ok
}

// messageKey includes the subject so that, under a wildcard, a sender cannot add
// to a message on a subject that it has no right to.
type messageKey struct{ subject, id string }

// unfinished keeps fragments as they came rather than in a buffer of the stated
// total, so that memory is spent only on bytes that were really sent.
type unfinished struct {
	parts           [][]byte
	received, total int
	started         time.Time
	expiry          *time.Timer
}

func (u *unfinished) cost() int { return u.received + len(u.parts)*fragmentOverhead }

// reassembler joins fragments. NATS keeps each sender's in order, so any
// fragment but the next one means that something was lost.
type reassembler struct {
	budget  int
	dropped func()

	mu       sync.Mutex
	messages map[messageKey]*unfinished
	spent    int
}

func newReassembler(budget int, dropped func()) *reassembler {
	return &reassembler{budget: budget, dropped: dropped, messages: map[messageKey]*unfinished{}}
}

// add takes over part, and returns the message if part completes one.
func (r *reassembler) add(subject, header string, part []byte) (data []byte, whole bool) {
	f, ok := parseFragment(header, len(part))
	if !ok {
		r.dropped()
		return nil, false
	}
	key := messageKey{subject, f.message}

	r.mu.Lock()
	defer r.mu.Unlock()
	u := r.messages[key]
	if u == nil && f.offset == 0 {
		u = r.start(key, f.total)
	}
	if u == nil || f.offset != u.received || f.total != u.total {
		r.drop(key)
		return nil, false
	}
	u.parts = append(u.parts, part)
	u.received += len(part)
	r.spent += len(part) + fragmentOverhead
	if u.received == u.total {
		r.forget(key)
		return bytes.Join(u.parts, nil), true
	}
	for r.spent > r.budget || len(r.messages) > maxUnfinished {
		r.drop(r.oldest())
	}
	return nil, false
}

func (r *reassembler) start(key messageKey, total int) *unfinished {
	u := &unfinished{total: total, started: time.Now()}
	u.expiry = time.AfterFunc(maxUnfinishedAge, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.messages[key] != nil {
			r.drop(key)
		}
	})
	r.messages[key] = u
	return u
}

func (r *reassembler) oldest() (key messageKey) {
	var oldest *unfinished
	for k, u := range r.messages {
		if oldest == nil || u.started.Before(oldest.started) {
			key, oldest = k, u
		}
	}
	return key
}

func (r *reassembler) drop(key messageKey) {
	r.forget(key)
	r.dropped()
}

func (r *reassembler) forget(key messageKey) {
	if u := r.messages[key]; u != nil {
		u.expiry.Stop()
		r.spent -= u.cost()
		delete(r.messages, key)
	}
}
