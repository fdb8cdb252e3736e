package redis

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/watch"
)

// changes is a watch whose events the test gives.
type changes chan []watch.Event

func (c changes) Next(ctx context.Context) ([]watch.Event, error) {
	select {
	case events := <-c:
		return events, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (changes) Close() {}

// give returns when the events have been acted on.
func (c changes) give(events ...watch.Event) {
	c <- events
	c <- nil
}

func changed(key string, version uint64) watch.Event {
	return watch.Event{Kind: watch.Changed, Entry: kv.Entry{Key: []byte(key), Version: version}}
}

func removed(key string, version uint64) watch.Event {
	e := changed(key, version)
	e.Cause = kv.Deleted
	return e
}

// startTracking is for the first client of a listener that tracks. The test's grid numbers its calls from 1.
func (c *rawClient) startTracking(grid *testGrid, options string) *rawClient {
	_ = c.SetDeadline(time.Now().Add(15 * time.Second)) // A missing push shows only as silence.
	c.send("HELLO 3\r\nCLIENT TRACKING ON " + options + "\r\n")
	grid.changes.give(watch.Event{Kind: watch.CaughtUp})
	for line := ""; line != "+OK\r\n"; {
		if line, _ = c.in.ReadString('\n'); line == "" || line[0] == '-' {
			c.t.Fatal("tracking has not begun:", line)
		}
	}
	return c
}

// exchange sends commands, and expects their replies and pushes and no others. "!k" stands
// for the invalidation of k, and "!" for that of all keys.
func (c *rawClient) exchange(commands, replies string) {
	c.t.Helper()
	var lines []string
	for _, word := range strings.Fields(replies) {
		if key, isPush := strings.CutPrefix(word, "!"); !isPush {
			lines = append(lines, word)
		} else if lines = append(lines, ">2", "$10", "invalidate"); key == "" {
			lines = append(lines, "_")
		} else {
			lines = append(lines, "*1", "$1", key)
		}
	}
	c.check(commands, lines...)
	c.check("PING", "+PONG")
}

func TestAClientIsToldOfItsOwnWriteBeforeTheReply(t *testing.T) {
	grid := newTestGrid()
	c := connect(t, serve(t, grid, Config{})).startTracking(grid, "")
	c.exchange("GET k", "_")
	c.exchange("INCR k", "!k :1")
	c.exchange("STRLEN k", ":1")
	grid.changes.give(changed("k", 2))
	c.exchange("", "")
	c.exchange("MULTI;STRLEN k;DEL k;EXEC", "+OK +QUEUED +QUEUED !k *2 :1 :1 !k")
	c.exchange("GET k", "_")
	c.exchange(`EVAL "return redis.call('incr', KEYS[1])" 1 k`, "!k :1 !k")
	c.exchange("GET j", "_")
	c.exchange("FLUSHALL", "! +OK")
}

func TestAnInvalidationFollowsTheReplyThatItIsAbout(t *testing.T) {
	grid := newTestGrid()
	c := connect(t, serve(t, grid, Config{})).startTracking(grid, "")
	for event, push := range map[*watch.Event]string{new(changed("k", 7)): "!k", {Kind: watch.Gap}: "!", {Kind: watch.Cleared}: "!"} {
		grid.intercept = func(ctx context.Context, calls []kv.Call) {
			grid.Executor.Do(ctx, calls)
			grid.changes.give(*event)
		}
		c.send("GET k\r\n")
		c.skipUntil("_") // On a slow machine the read may stall.
		c.exchange("", push)
	}
}

func (c *rawClient) skipUntil(reply string) {
	c.t.Helper()
	for line, _ := c.in.ReadString('\n'); line != reply+"\r\n"; line, _ = c.in.ReadString('\n') {
		if line != ">2\r\n" {
			c.t.Fatalf("got %q", line)
		}
		c.expect("$10", "invalidate", "_")
	}
}

func TestACallThatHangsHoldsUpNoInvalidation(t *testing.T) {
	grid, release := newTestGrid(), make(chan struct{})
	c := connect(t, serve(t, grid, Config{})).startTracking(grid, "")
	c.exchange("GET k", "_")
	grid.intercept = func(ctx context.Context, calls []kv.Call) {
		grid.changes.give(changed("k", 1))
		select {
		case <-release:
		case <-ctx.Done():
		}
		grid.Executor.Do(ctx, calls)
	}
	c.check("EXISTS j", ">2", "$10", "invalidate", "_")
	close(release)
	c.skipUntil(":0")
	c.exchange("", "!k")
}

func TestNothingStaysCachedWhileTheWatchIsBehind(t *testing.T) {
	grid := newTestGrid()
	c := connect(t, serve(t, grid, Config{})).startTracking(grid, "")
	grid.changes.give(watch.Event{Kind: watch.Behind})
	c.exchange("", "!")
	for range 2 {
		c.send("EXISTS k\r\n")
		c.skipUntil(":0")
		c.exchange("", "!")
	}
}

func TestNoLoopSparesAClientOnlyItsOwnWrites(t *testing.T) {
	grid := newTestGrid()
	c := connect(t, serve(t, grid, Config{})).startTracking(grid, "BCAST NOLOOP")
	c.exchange("INCR k", ":1")
	grid.changes.give(changed("k", 1))
	c.exchange("DEL k", ":1")
	grid.changes.give(removed("k", 2))
	c.exchange("", "")

	// This time the notices come first. One of them is another client's.
	for _, round := range []struct {
		notices []watch.Event
		replies string
	}{{[]watch.Event{changed("k", 3)}, ":1"}, {[]watch.Event{changed("k", 3), changed("k", 4)}, ":2 !k"}} {
		grid.intercept = func(ctx context.Context, calls []kv.Call) {
			grid.Executor.Do(ctx, calls)
			grid.changes.give(round.notices...)
		}
		c.exchange("INCR k", round.replies)
	}
	grid.changes.give(removed("k", 6))
	c.exchange("", "!k")
}

func TestTheNoticeOfAChangeThatAFirstReadHasHadIsNoNews(t *testing.T) {
	grid := newTestGrid()
	l := serve(t, grid, Config{})
	c := connect(t, l).startTracking(grid, "")
	// This writer is not on the node, so only notices tell of it.
	write := func(key string) watch.Event {
		calls := []kv.Call{{Ops: []kv.Op{{Kind: kv.Increment, Key: []byte(key), Number: 1}}}}
		grid.Executor.Do(t.Context(), calls)
		return changed(key, calls[0].Results[0].Version)
	}
	first := write("k")
	c.exchange("STRLEN k", ":1")
	grid.changes.give(first)
	c.exchange("", "")

	// The client may still have the reply from before this change.
	second := write("k")
	c.exchange("EXISTS k", ":1")
	grid.changes.give(second)
	c.exchange("", "!k")

	// These notices come while the read is under way.
	for key, replies := range map[string]string{"l": ":1", "m": ":1 !m"} {
		notices := []watch.Event{write(key)}
		grid.intercept = func(ctx context.Context, calls []kv.Call) {
			if grid.Executor.Do(ctx, calls); key == "m" {
				notices = append(notices, write(key))
			}
			grid.changes.give(notices...)
		}
		c.exchange("EXISTS "+key, replies)
	}
}
