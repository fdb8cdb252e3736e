package redis

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// The test grid has no lines. The simulator and tests/faults have the tests of those.

func awaitBlocked(t *testing.T, l *Listener, clients int64) {
	t.Helper()
	require.Eventually(t, func() bool { return l.blocked.Load() == clients }, testTimeout, time.Millisecond)
}

func TestACommandBlocksBetweenThoseOfItsPipeline(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	waiter, other := connect(t, l), connect(t, l)
	waiter.check("select 2;set k v;blpop none q 0;llen q", "+OK", "+OK")
	awaitBlocked(t, l, 1)
	other.check("select 2;rpush q a b", "+OK", ":2")
	waiter.expect("*2", "$1", "q", "$1", "a", ":1")
	awaitBlocked(t, l, 0)
}

func TestEachBlockingCommandWaitsAndTimesOut(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	waiter, other := connect(t, l), connect(t, l)
	const push, add = "rpush k a", "zadd k 1 a"
	for _, c := range []struct {
		command, fill string
		reply         []string
	}{
		{"BRPOP k %s", push, []string{"*2", "$1", "k", "$1", "a"}},
		{"blmove k to LEFT right %s", push, []string{"$1", "a"}},
		{"brpoplpush k to %s", push, []string{"$1", "a"}},
		{"blmpop %s 2 none k left COUNT 5", push, []string{"*2", "$1", "k", "*1", "$1", "a"}},
		{"bzpopmin k %s", add, []string{"*3", "$1", "k", "$1", "a", "$1", "1"}},
		{"bzpopmax none k %s", add, []string{"*3", "$1", "k", "$1", "a", "$1", "1"}},
		{"bzmpop %s 1 k max", add, []string{"*2", "$1", "k", "*1", "*2", "$1", "a", "$1", "1"}},
	} {
		waiter.check(fmt.Sprintf(c.command, "0.001"), "*-1")
		waiter.check(fmt.Sprintf(c.command, "0"))
		awaitBlocked(t, l, 1)
		other.check(c.fill, ":1")
		waiter.expect(c.reply...)
	}

	waiter.check("xadd s 1-1 f old;xread block 1 streams s $;xread count 1 block 0 streams s $", "$3", "1-1", "*-1")
	awaitBlocked(t, l, 1)
	other.check("xadd s 2-1 f v", "$3", "2-1")
	waiter.expect("*1", "*2", "$1", "s", "*1", "*2", "$3", "2-1", "*2", "$1", "f", "$1", "v")
}

func TestACommandThatIsWrongDoesNotWait(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	c.check("set text v", "+OK")
	for command := range strings.SplitSeq("blpop text 0;blpop none text 0;bzpopmin text 0;blpop k -1;blpop k nan;blpop k x;blpop k 1e18;"+
		"blmove k to up left 0;blmpop 0 0 k left;blmpop 0 2 k left;blmpop 0 01 k left;blmpop 0 1 k min;bzmpop 0 1 k min count 0;bzmpop 0 1 k min count;"+
		"xread block 0 streams text $;xread block 0 streams s x;xread block 0 streams s t 0 x;xread block -1 streams s 0;"+
		"xread block 0 streams s t 0;xread count x block 0 streams s 0;xread block 0 streams s >", ";") {
		c.send(command + "\r\n")
		line, err := c.in.ReadString('\n')
		require.NoError(t, err)
		require.Regexp(t, "^-(ERR|WRONGTYPE) ", line, command)
	}
	c.check("multi;blpop k 0;exec;eval \"return redis.call('blpop', 'k', 0)\" 0", "+OK", "+QUEUED", "*1", "*-1", "$-1")
}

func TestABlockedClientThatHangsUpIsGivenNothing(t *testing.T) {
	g, offer := newTestGrid(), make(chan struct{})
	g.intercept = func(ctx context.Context, calls []kv.Call) {
		if op := calls[0].Ops[0]; op.Kind == kv.AwaitTurn && op.Expiry.Mode != kv.Never {
			<-offer
		}
		g.Executor.Do(ctx, calls)
	}
	l := serve(t, g, Config{})
	gone, other := connect(t, l), connect(t, l)
	gone.check("blpop q 0")
	awaitBlocked(t, l, 1)
	gone.check("ping") // Its hang-up lies behind input that is not being read.
	require.NoError(t, gone.Conn.(*net.TCPConn).CloseWrite())
	other.check("rpush q a", ":1")
	close(offer)
	gone.expectEnd()
	other.check("llen q", ":1")
}

func TestATryIsGivenUpWhenItsClientHangsUp(t *testing.T) {
	g, abandoned := newTestGrid(), make(chan struct{})
	g.intercept = func(ctx context.Context, calls []kv.Call) {
		<-ctx.Done()
		calls[0].Err = kv.NotApplied(context.Cause(ctx))
		close(abandoned)
	}
	c := connect(t, serve(t, g, Config{}))
	c.check("blpop q 0")
	require.NoError(t, c.Close())
	select {
	case <-abandoned:
	case <-time.After(testTimeout):
		t.Fatal("the try goes on")
	}
}

func TestABlockedClientGetsPushesAndDoesNotDelayAShutdown(t *testing.T) {
	g := newTestGrid()
	g.intercept = func(ctx context.Context, calls []kv.Call) {
		if op := calls[0].Ops[0]; op.Kind == kv.AwaitTurn && op.Expiry.Mode != kv.Never {
			<-ctx.Done()
			calls[0].Err = kv.NotApplied(ctx.Err())
			return
		}
		g.Executor.Do(ctx, calls)
	}
	l := serve(t, g, Config{})
	waiter, other := connect(t, l), connect(t, l)
	waiter.check("hello 3;subscribe news;blpop q 0")
	for line := ""; line != "news\r\n"; {
		var err error
		line, err = waiter.in.ReadString('\n')
		require.NoError(t, err)
	}
	awaitBlocked(t, l, 1)
	other.check("publish news hi", ":1")
	waiter.expect(":1", ">3", "$7", "message", "$4", "news", "$2", "hi")
	require.NoError(t, other.Close())

	var stopping errgroup.Group
	stopping.Go(func() error { return l.Shutdown(t.Context()) })
	waiter.expectEnd()
	require.NoError(t, stopping.Wait())
}
