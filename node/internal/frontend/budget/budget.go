// Package budget bounds the memory that a node's front ends spend on requests and
// replies. Each client has an [Account], which takes bytes before they are read or
// fetched and gives them back when the reply is written. A client for which there
// are none waits.
//
// Three rules keep clients from starving each other, whether they read or not:
//
//   - A small allowance is always there, so small calls never wait.
//   - An account never has more of the pool than it leaves free. What it only
//     would like, to read ahead, it gets while much is free.
//   - An account that needs more waits for one of two overdrafts. With that it takes
//     whatever it needs and never waits again, so the budget cannot deadlock.
package budget

import (
	"context"
	"slices"
	"sync"
)

const (
	// Default is the size of a node's pool.
	Default = 48 << 20
	// Allowance is what an account may hold without drawing on the pool.
	Allowance = 32 << 10
	// overdrafts is more than one, so that one client cannot hold up all large calls.
	overdrafts = 2
)

// Budget is a pool of bytes. It is safe for concurrent use.
type Budget struct {
	size int

	mu        sync.Mutex
	free      int
	overdrawn int
	// waiting is in order of arrival.
	waiting []*claim
}

// claim is an account that waits to have so much of the pool in all.
type claim struct {
	account *Account
	bytes   int
	granted chan struct{}
}

// New returns a budget with a pool of size bytes.
func New(size int) *Budget { return &Budget{size: size, free: size} }

// Usage returns the bytes of the pool that are taken, and the accounts that are waiting.
func (b *Budget) Usage() (taken, waiting int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size - b.free, len(b.waiting)
}

// Account is what one client holds. One goroutine at a time may use it. It needs
// no closing beyond GiveAll.
type Account struct {
	budget *Budget
	// held is all that has been taken. drawn is the part of it that is from the pool:
	// what exceeds the allowance, or nothing while the account is overdrawn.
	held, drawn int
	overdrawn   bool
	// valueSize is the mean size of the values that the client has read lately.
	valueSize int
}

// Open returns an account that holds nothing.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Held returns the bytes that have been taken and not given back.
func (a *Account) Held() int { return a.held }

// Take takes bytes that the client cannot go on without, and waits for them if need be.
// It fails only when ctx ends. Whoever can should first write and give what it holds.
func (a *Account) Take(ctx context.Context, bytes int) error {
	if a.overdrawn || a.held+bytes <= Allowance {
		a.held += bytes
		return nil
	}
	b, total := a.budget, a.held+bytes-Allowance
	b.mu.Lock()
	if b.grant(a, total) {
		b.serve() // An overdraft frees what the account had drawn.
		b.mu.Unlock()
		a.held += bytes
		return nil
	}
	c := &claim{account: a, bytes: total, granted: make(chan struct{})}
	b.waiting = append(b.waiting, c)
	b.mu.Unlock()

	select {
	case <-c.granted:
		a.held += bytes
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(other *claim) bool { return other == c })
	b.settle(a) // It may have been granted meanwhile.
	return context.Cause(ctx)
}

// TakeSpare takes up to so many bytes that the client could do without, and returns
// how many. It never waits.
func (a *Account) TakeSpare(bytes int) int {
	if a.held+bytes > Allowance {
		b := a.budget
		b.mu.Lock()
		defer b.mu.Unlock()
		limit := Allowance
		if !a.overdrawn {
			// A third of the pool is kept for Take, and each gets a quarter of the rest.
			limit += max(0, b.free+a.drawn-b.size/3) / 4
		}
		if bytes = min(bytes, max(0, limit-a.held)); bytes > 0 {
			b.draw(a, max(0, a.held+bytes-Allowance))
		}
	}
	a.held += bytes
	return bytes
}

// Give gives back bytes that were taken.
func (a *Account) Give(bytes int) {
	if a.held -= bytes; a.drawn > 0 || a.overdrawn {
		a.budget.mu.Lock()
		defer a.budget.mu.Unlock()
		a.budget.settle(a)
	}
}

// GiveAll gives back all that the account holds.
func (a *Account) GiveAll() { a.Give(a.held) }

// InTheWay reports whether others are waiting while this account holds more than its
// allowance. A client that has long stopped reading or sending is then to be dropped.
func (a *Account) InTheWay() bool {
	_, waiting := a.budget.Usage()
	return waiting > 0 && a.held > Allowance
}

// fits reports whether a may have so much of the pool in all.
func (b *Budget) fits(a *Account, total int) bool { return 2*total <= b.free+a.drawn }

func (b *Budget) draw(a *Account, total int) { b.free, a.drawn = b.free+a.drawn-total, total }

// grant lets a hold total bytes beyond its allowance, if it can.
func (b *Budget) grant(a *Account, total int) bool {
	switch {
	case b.fits(a, total):
		b.draw(a, total)
	case b.overdrawn < overdrafts:
		b.draw(a, 0)
		a.overdrawn = true
		b.overdrawn++
	default:
		return false
	}
	return true
}

// settle takes back from a what it no longer holds, and passes that on.
func (b *Budget) settle(a *Account) {
	total := max(0, a.held-Allowance)
	if a.overdrawn && b.fits(a, total) {
		a.overdrawn = false
		b.overdrawn--
	}
	if !a.overdrawn {
		b.draw(a, total)
	}
	b.serve()
}

func (b *Budget) serve() {
	b.waiting = slices.DeleteFunc(b.waiting, func(c *claim) bool {
		granted := b.grant(c.account, c.bytes)
		if granted {
			close(c.granted)
		}
		return granted
	})
}
