package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

const (
	// A node counts on a script being in the registry for trustedFor after it has asked.
	// So once a flush has waited for that long, it has reached every node.
	trustedFor = 250 * time.Millisecond
	// patience is how long a script that is at hand waits for the registry. One segment's
	// trouble then holds up no script on the others.
	patience = 100 * time.Millisecond
)

// known is the scripts that a node has compiled.
type known struct {
	registry registry
	mu       sync.Mutex
	scripts  script.Cache[trusted]
	// compiling lets large scripts take turns, since a syntax tree is many times their size.
	compiling sync.Mutex
}

func (k *known) compile(body []byte) (*script.Script, error) {
	const large = 2 << 10
	if len(body) > large {
		k.compiling.Lock()
		defer k.compiling.Unlock()
	}
	return script.Compile(body)
}

type trusted struct {
	*script.Script
	until time.Time
}

// cached returns a script or nil, and whether it is still trusted.
func (k *known) cached(sha script.SHA) (*script.Script, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	t, _ := k.scripts.Get(sha)
	return t.Script, time.Until(t.until) > 0
}

func (k *known) trust(s *script.Script, askedAt time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.scripts.Put(s.SHA, trusted{s, askedAt.Add(trustedFor)})
}

func (k *known) forget(sha script.SHA) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.scripts.Delete(sha)
}

// confirm reports false if the registry says that it lacks s.
func (k *known) confirm(ctx context.Context, s *script.Script) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	askedAt := time.Now()
	registered, err := k.registry.has(ctx, s.SHA)
	if err == nil && !registered {
		k.forget(s.SHA)
		return false
	}
	k.trust(s, askedAt)
	return true
}

// named returns the script of an EVALSHA.
func (k *known) named(ctx context.Context, sha script.SHA) (*script.Script, error) {
	if s, trusted := k.cached(sha); trusted || s != nil && k.confirm(ctx, s) {
		return s, nil
	}
	askedAt := time.Now()
	body, found, err := k.registry.get(ctx, sha)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errNoScript
	}
	s, err := k.compile(body)
	if err == nil {
		k.trust(s, askedAt)
	}
	return s, err
}

// evaluated returns the script of an EVAL, which does not fail for want of a place in the
// registry. A client that is later told NOSCRIPT sends the body again.
func (k *known) evaluated(ctx context.Context, body []byte) (*script.Script, error) {
	s, trusted := k.cached(script.Sum(body))
	if trusted || s != nil && k.confirm(ctx, s) {
		return s, nil
	}
	s, err := k.compile(body)
	if err != nil {
		return nil, err
	}
	const longest = 10 * patience
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	askedAt := time.Now()
	if err := k.registry.add(ctx, s, false); errors.Is(err, errOldFormat) {
		return nil, err
	}
	k.trust(s, askedAt)
	return s, nil
}

func (k *known) load(ctx context.Context, body []byte) (sha script.SHA, err error) {
	s, _ := k.cached(script.Sum(body))
	if s == nil {
		if s, err = k.compile(body); err != nil {
			return sha, err
		}
	}
	askedAt := time.Now()
	if err = k.registry.add(ctx, s, true); err == nil {
		k.trust(s, askedAt)
	}
	return s.SHA, err
}

func (k *known) flush(ctx context.Context) error {
	if err := k.registry.clear(ctx); err != nil {
		return err
	}
	select {
	case <-time.After(trustedFor + trustedFor/20): // Clocks differ in rate.
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
