package clients

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestLocksAndLimitersHoldThroughAJoinAndAKill(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	g.killsLeaver = true
	joinAndLeave(t, g, map[string]opener{
		"redsync":               locking(redsyncLock),
		"redlock":               locking(func(t *testing.T, g *grid, addr string) lock { return nodeScript(t, g, "redlock", addr).lock() }),
		"redis-py":              locking(pythonLock),
		"redis_rate":            limiting(redisRate),
		"rate-limiter-flexible": limiting(flexibleLimiter),
	})
}

// rivals opens a library three times, through the two nodes that stay.
func rivals[T any](t *testing.T, g *grid, open func(*testing.T, *grid, string) T) []T {
	return []T{open(t, g, g.home.RESP), open(t, g, g.other.RESP), open(t, g, g.other.RESP)}
}

func together[T any](rivals []T, act func(T) error) error {
	var group errgroup.Group
	for _, rival := range rivals {
		group.Go(func() error { return act(rival) })
	}
	return group.Wait()
}

// lock waits for a lock, and returns the function that releases it.
type lock func(name string) (unlock func() error, err error)

// locking has all rivals take one lock in each round. The names vary, and with them the heads.
func locking(open func(*testing.T, *grid, string) lock) opener {
	return func(t *testing.T, g *grid) client {
		locks := rivals(t, g, open)
		var holders atomic.Int32
		hold := func(take lock, name string) error {
			unlock, err := take(name)
			if err != nil {
				return err
			}
			now := holders.Add(1)
			time.Sleep(10 * time.Millisecond) // A rival has the time to get in.
			holders.Add(-1)
			return expect("holders of "+name, 1, now, unlock())
		}
		return client{
			rounds: 3,
			write: func(round int) error {
				return together(locks, func(take lock) error { return hold(take, fmt.Sprint(t.Name(), round)) })
			},
			readBack: func(int) error {
				left, err := goRedisClient(t, g.home.RESP).Keys(g.ctx, t.Name()+"[0-9]*").Result()
				return expect("locks that are left", 0, len(left), err)
			},
		}
	}
}

// limiter allows limit requests a day under each name.
type limiter func(name string) (allowed bool, err error)

const limit = 20

// limiting asks for half as much again as each limit. Exactly the limit must be allowed: a
// lost write would allow more, and one applied twice fewer.
func limiting(open func(*testing.T, *grid, string) limiter) opener {
	const names, roundsPerName = 8, 10
	return func(t *testing.T, g *grid) client {
		limiters := rivals(t, g, open)
		asked, allowed := map[string]int{}, map[string]*atomic.Int64{}
		return client{
			rounds: names * roundsPerName, pause: time.Millisecond,
			write: func(round int) error {
				// Several names are in use at any time, so some are the killed node's.
				name := fmt.Sprintf("%s:%d:%d", t.Name(), round/(names*roundsPerName), round%names)
				if asked[name] += len(limiters); allowed[name] == nil {
					allowed[name] = new(atomic.Int64)
				}
				err := together(limiters, func(allow limiter) error {
					ok, err := allow(name)
					if ok {
						allowed[name].Add(1)
					}
					return err
				})
				return expect("allowed for "+name, min(asked[name], limit), int(allowed[name].Load()), err)
			},
			readBack: func(int) error {
				ok, err := limiters[0](t.Name() + ":0:0")
				return expect("the first limit, long used up, allows", false, ok, err)
			},
		}
	}
}

func goRedisClient(t *testing.T, addr string) *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func redsyncLock(t *testing.T, g *grid, addr string) lock {
	locks := redsync.New(goredis.NewPool(goRedisClient(t, addr)))
	return func(name string) (func() error, error) {
		mutex := locks.NewMutex(name)
		return func() error {
			released, err := mutex.UnlockContext(g.ctx)
			return expect("released", true, released, err)
		}, mutex.LockContext(g.ctx)
	}
}

func redisRate(t *testing.T, g *grid, addr string) limiter {
	limits := redis_rate.NewLimiter(goRedisClient(t, addr))
	return func(name string) (bool, error) {
		result, err := limits.Allow(g.ctx, name, redis_rate.Limit{Rate: limit, Burst: limit, Period: 24 * time.Hour})
		return err == nil && result.Allowed > 0, err
	}
}

func nodeScript(t *testing.T, g *grid, library, addr string) shell {
	if _, err := os.Stat("node_modules/" + library); err != nil {
		outside.Missing(t, err)
	}
	return startShell(t, g, "node", "scripted.js", library, addr)
}

func flexibleLimiter(t *testing.T, g *grid, addr string) limiter {
	s := nodeScript(t, g, "rate-limiter-flexible", addr)
	return func(name string) (bool, error) {
		reply, err := s.ask("allow", name, strconv.Itoa(limit))
		return reply == "true", err
	}
}

func pythonLock(t *testing.T, g *grid, addr string) lock {
	const python = "/usr/bin/python3" // The first on PATH may not see the system's packages.
	if exec.CommandContext(g.ctx, python, "-c", "import redis").Run() != nil {
		outside.Missing(t, errors.New(python+" lacks the package redis, which is Debian's python3-redis"))
	}
	return startShell(t, g, python, "scripted.py", addr).lock()
}

func (s shell) lock() lock {
	do := func(verb, name string) error {
		reply, err := s.ask(verb, name)
		return expect(verb+" "+name, "true", reply, err)
	}
	return func(name string) (func() error, error) {
		return func() error { return do("unlock", name) }, do("lock", name)
	}
}
