package clients

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/differential"
)

func TestTrackingAcrossNodesMatchesOneValkey(t *testing.T) {
	t.Parallel()
	valkey, g := differential.StartValkey(t), startGrid(t)
	assert.NoError(t, differential.CompareTracking(g.ctx, [3]string{g.home.RESP, g.other.RESP, g.leaver.RESP}, valkey))
}

func TestRueidisCachesThroughAJoinAndAKill(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	g.killsLeaver = true
	joinAndLeave(t, g, map[string]opener{"rueidis": rueidisCache})
}

// rueidisCache writes through one node what it caches through another, for an hour unless it is told.
func rueidisCache(t *testing.T, g *grid) client {
	open := func(addr string) rueidis.Client {
		c, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}})
		require.NoError(t, err)
		t.Cleanup(c.Close)
		return c
	}
	writer, reader := open(g.home.RESP), open(g.other.RESP)
	// await returns once the reader has a value in its cache.
	await := func(key, want string) error {
		for {
			result := reader.DoCache(g.ctx, reader.B().Get().Key(key).Cache(), time.Hour)
			got, err := result.ToString()
			if err != nil && !rueidis.IsRedisNil(err) {
				return fmt.Errorf("waiting for %q at %s: %w", want, key, err)
			}
			if got == want && result.IsCacheHit() {
				return nil
			}
			if time.Sleep(time.Millisecond); g.ctx.Err() != nil {
				return fmt.Errorf("%s is cached as %q, not %q", key, got, want)
			}
		}
	}
	const keys = 16
	key := func(round int) string { return fmt.Sprint("cached:", round%keys) }
	return client{
		rounds: 3 * keys, pause: 2 * time.Millisecond,
		write: func(round int) error {
			if err := writer.Do(g.ctx, writer.B().Set().Key(key(round)).Value(fmt.Sprint(round)).Build()).Error(); err != nil {
				return err
			}
			return await(key(round), fmt.Sprint(round))
		},
		readBack: func(rounds int) error {
			// A deadline and a flush reach the cache too.
			err := writer.Do(g.ctx, writer.B().Pexpire().Key(key(rounds-1)).Milliseconds(1).Build()).Error()
			if err == nil {
				err = await(key(rounds-1), "")
			}
			if err == nil {
				err = writer.Do(g.ctx, writer.B().Flushall().Build()).Error()
			}
			for round := 0; round < keys && err == nil; round++ {
				err = await(key(round), "")
			}
			return err
		},
	}
}
