package node

import (
	"net"
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tcp(addr string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr)) }

func TestOnlyDefaultPortsMoveOn(t *testing.T) {
	listen := func(addr string) (net.Listener, error) { return net.Listen("tcp", addr) }
	taken, err := listen("127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port

	next, err := listenOn("", port, listen)
	require.NoError(t, err)
	defer next.Close()
	assert.Greater(t, next.Addr().(*net.TCPAddr).Port, port)

	_, err = listenOn(taken.Addr().String(), port, listen)
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
}

func TestAdvertisedAddresses(t *testing.T) {
	for _, c := range []struct{ flag, bound, resp, http string }{
		{"", "127.0.0.1:7", "127.0.0.1:7", "127.0.0.1:7"},
		{"a.example", "0.0.0.0:7", "a.example:7", "a.example:7"},
		{"a.example:9", "[::]:7", "a.example:9", "a.example:7"},
		{"a.example:9", "127.0.0.1:7", "a.example:9", "127.0.0.1:7"},
		{"2001:db8::1", "[::]:7", "[2001:db8::1]:7", "[2001:db8::1]:7"},
		{"[2001:db8::1]", "[::]:7", "[2001:db8::1]:7", "[2001:db8::1]:7"},
	} {
		a, err := parseAdvertisement(c.flag)
		require.NoError(t, err, c.flag)
		assert.Equal(t, c.resp, a.ofRESP(tcp(c.bound)))
		assert.Equal(t, c.http, a.ofHTTP(tcp(c.bound)))
	}
	for _, flag := range []string{"0.0.0.0", "[::]:7", "a:0", "a:65536", "a:redis", "redis://a:7", "a b", "a\r\n"} {
		_, err := parseAdvertisement(flag)
		assert.ErrorContains(t, err, "--advertise", flag)
	}

	guess := netip.MustParseAddrPort(advertisement{}.ofRESP(tcp("0.0.0.0:7")))
	assert.False(t, guess.Addr().IsUnspecified())
}

func FuzzAdvertisement(f *testing.F) {
	for _, seed := range []string{"", "a", "a:1", ":1", "::1", "[::1]", "[::1]:1", "[fe80::1%a b]:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := parseAdvertisement(text); err == nil {
			// It goes into MOVED and CLUSTER NODES, which have no quoting.
			require.Regexp(t, `^([\w.-]+|\[[[:xdigit:]:.]+\]):\d+$`, a.ofRESP(tcp("127.0.0.1:7")))
		}
	})
}
