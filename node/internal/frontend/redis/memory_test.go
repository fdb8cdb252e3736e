package redis

import (
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

const mib = 1 << 20

// withPool gives a listener a pool of so many bytes, and makes it quick to notice quiet.
func withPool(size int) func(*Listener) {
	return func(l *Listener) { l.budget, l.patience.quiet = budget.New(size), 10*time.Millisecond }
}

func taken(l *Listener) int {
	bytes, _ := l.budget.Usage()
	return bytes
}

func (c *rawClient) expectBulk(value string) {
	c.t.Helper()
	c.expect("$"+strconv.Itoa(len(value)), value)
}

func TestAQuietClientHoldsNothing(t *testing.T) {
	l := serve(t, newTestGrid(), Config{}, withPool(budget.Default))
	c, value := connect(t, l), strings.Repeat("v", mib)
	c.send(array("SET", "a", value) + strings.Repeat("GET a\r\n", 3) + strings.Repeat("SET b 1\r\n", 2000) +
		array(append([]string{"EXISTS"}, strings.Fields(strings.Repeat("b ", 5000))...)...))
	c.expect("+OK")
	for range 3 {
		c.expectBulk(value)
	}
	c.expect(strings.Fields(strings.Repeat("+OK ", 2000) + ":5000")...)
	c.check("KEYS a;DBSIZE;WATCH a;MULTI", "*1", "$1", "a", ":2", "+OK", "+OK")
	c.send(array("SET", "a", value))
	c.expect("+QUEUED")
	assert.Greater(t, taken(l), mib-budget.Allowance, "a transaction's queue")
	c.check("EXEC", "*1", "+OK")
	eventually(t, func() bool { return taken(l) == 0 })

	c.send("MULTI\r\n" + array("SET", "a", value))
	c.expect("+OK", "+QUEUED")
	require.NoError(t, c.Close())
	eventually(t, func() bool { return taken(l) == 0 })
}

func TestQuietDoesNotBreakTLS(t *testing.T) {
	cfg, clientTLS := selfSigned(t)
	l := serve(t, newTestGrid(), cfg, withPool(budget.Default))
	c := connect(t, l)
	c.Conn = tls.Client(c.Conn, &tls.Config{RootCAs: clientTLS.RootCAs, ServerName: "127.0.0.1"})
	c.in.Reset(c.Conn)
	c.send(array("SET", "a", strings.Repeat("v", mib)))
	c.expect("+OK")
	eventually(t, func() bool { return taken(l) == 0 })
	c.check("PING", "+PONG")
}

// A model says what each GET must see, while values change size under a pool that is too small.
func TestPipelinesKeepTheirOrderWhenMemoryIsShort(t *testing.T) {
	for _, pool := range []int{0, mib, budget.Default} {
		l := serve(t, newTestGrid(), Config{}, withPool(pool))
		c, rng := connect(t, l), rand.New(rand.NewPCG(3, uint64(pool)))
		var request, want strings.Builder
		values := map[string]string{}
		get := func(key string) {
			if value, ok := values[key]; ok {
				fmt.Fprintf(&want, "$%d\r\n%s\r\n", len(value), value)
			} else {
				want.WriteString("$-1\r\n")
			}
		}
		for i := range 2000 {
			switch key, other := fmt.Sprintf("{%d}%d", rng.IntN(6), rng.IntN(2)), fmt.Sprintf("{%d}0", rng.IntN(6)); rng.IntN(6) {
			case 0:
				values[key] = strings.Repeat(strconv.Itoa(i), rng.IntN(1<<rng.IntN(17)))
				request.WriteString(array("SET", key, values[key]))
				want.WriteString("+OK\r\n")
			case 1:
				request.WriteString(array("MGET", key, other))
				want.WriteString("*2\r\n")
				get(key)
				get(other)
			case 2:
				request.WriteString(array("GETSET", key, "short"))
				get(key)
				values[key] = "short"
			default:
				request.WriteString(array("GET", key))
				get(key)
			}
		}
		c.send(request.String())
		got := make([]byte, want.Len())
		_, err := io.ReadFull(c.in, got)
		require.NoError(t, err)
		require.True(t, want.String() == string(got), "with a pool of %d", pool)
		eventually(t, func() bool { return taken(l) == 0 })
	}
}

func TestClientsThatWriteBeforeTheyReadAllFinish(t *testing.T) {
	const clients, commands = 4, 300
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	l := serve(t, newTestGrid(), Config{}, withPool(mib))
	var request, want strings.Builder
	for i := range commands {
		value := strings.Repeat(fmt.Sprintf("%04d", i), 16<<10)
		request.WriteString(array("ECHO", value))
		fmt.Fprintf(&want, "$%d\r\n%s\r\n", len(value), value)
	}
	var all []*rawClient
	var writers errgroup.Group
	for range clients {
		c := connect(t, l)
		all = append(all, c)
		writers.Go(func() error { _, err := io.WriteString(c, request.String()); return err })
	}
	require.NoError(t, writers.Wait())
	assert.Positive(t, l.spills.bytes.Load())
	names, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, names, "the files have no names")

	for _, c := range all {
		got := make([]byte, want.Len())
		_, err := io.ReadFull(c.in, got)
		require.NoError(t, err)
		assert.True(t, want.String() == string(got))
	}
	eventually(t, func() bool { return taken(l) == 0 && l.spills.bytes.Load() == 0 })
}

func TestABacklogLosesNothingWithoutATemporaryDirectory(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	b := backlog{account: budget.New(0).Open(), spills: new(spills)}
	first := strings.Repeat("a", budget.Allowance)
	require.NoError(t, b.add([]byte(first)))
	require.Error(t, b.add([]byte("last")))
	assert.True(t, b.failed())

	got := make([]byte, b.size)
	_, err := io.ReadFull(&b, got)
	require.NoError(t, err)
	assert.Equal(t, first+"last", string(got))
	assert.False(t, b.failed())
}

func TestOnlyAClientThatIsStuckInTheWayIsDropped(t *testing.T) {
	const size = 16 * mib
	for name, request := range map[string]string{
		"not reading": "GET a\r\n",
		"not sending": array("SET", "b", strings.Repeat("v", size))[:mib],
	} {
		t.Run(name, func(t *testing.T) {
			l := serve(t, newTestGrid(), Config{}, withPool(mib), func(l *Listener) { l.patience.inTheWay = 200 * time.Millisecond })
			other := connect(t, l)
			other.check(fmt.Sprintf("SETRANGE a %d x", size-1), ":"+strconv.Itoa(size))
			for range 3 { // More than there are overdrafts.
				connect(t, l).send(request)
			}
			other.check("SET small 1;GET small", "+OK", "$1", "1")
			eventually(t, func() bool { return l.clients() < 4 })

			other.check("GET a", "$"+strconv.Itoa(size))
			_, err := other.in.Discard(size)
			require.NoError(t, err)
			other.check("PING", "", "+PONG")
		})
	}
}
