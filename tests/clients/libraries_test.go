package clients

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alexedwards/scs/redisstore"
	"github.com/alexedwards/scs/v2"
	redigo "github.com/gomodule/redigo/redis"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/tests/outside"
)

func goRedis(t *testing.T, g *grid) client {
	return goRedisStore(t, g, redis.NewClient(&redis.Options{Addr: g.home.RESP})).client(t)
}

func goRedisCluster(t *testing.T, g *grid) client {
	return goRedisStore(t, g, redis.NewClusterClient(&redis.ClusterOptions{Addrs: g.seeds()})).client(t)
}

func goRedisStore(t *testing.T, g *grid, c redis.UniversalClient) store {
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return store{
		put: func(key, value string) error { return c.Set(g.ctx, key, value, time.Hour).Err() },
		get: func(key string) (string, error) { return c.Get(g.ctx, key).Result() },
	}
}

// sessions keeps each value in a session of its own.
func sessions(t *testing.T, g *grid) client {
	pool := &redigo.Pool{MaxIdle: 1, Dial: func() (redigo.Conn, error) { return redigo.DialContext(g.ctx, "tcp", g.home.RESP) }}
	t.Cleanup(func() { assert.NoError(t, pool.Close()) })
	manager := scs.New()
	manager.Store = redisstore.New(pool)
	tokens := map[string]string{}
	return store{
		put: func(key, value string) error {
			session, err := manager.Load(g.ctx, "")
			if err != nil {
				return err
			}
			manager.Put(session, key, value)
			tokens[key], _, err = manager.Commit(session)
			return err
		},
		get: func(key string) (string, error) {
			session, err := manager.Load(g.ctx, tokens[key])
			if err != nil {
				return "", err
			}
			return manager.GetString(session, key), nil
		},
	}.client(t)
}

// javaScript runs one of the libraries of shell.js.
func javaScript(library string) opener {
	return func(t *testing.T, g *grid) client {
		_, err := os.Stat("node_modules")
		if err != nil {
			outside.Missing(t, err)
		}
		addrs := []string{g.home.RESP}
		if strings.HasSuffix(library, "-cluster") {
			addrs = g.seeds()
		}
		return startShell(t, g, "node", append([]string{"shell.js", library}, addrs...)...).store().client(t)
	}
}
