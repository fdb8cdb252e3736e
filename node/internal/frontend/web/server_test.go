package web

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/ring"
)

func TestStatusIsTheNodesOwn(t *testing.T) {
	grid := settledGrid(t, 3)
	got := get(t, serve(t, grid, Config{}), "/status")

	var status admin.Status
	require.NoError(t, json.Unmarshal([]byte(got.body), &status))
	assert.Equal(t, grid.Status(), status)
	assert.Equal(t, "application/json", got.header.Get("Content-Type"))
	assert.Zero(t, grid.surveyCount(), "it asks no other node")
}

func TestHealthSpeaksOfThisNodeAlone(t *testing.T) {
	grid := newPuppetGrid(t)
	server := serve(t, grid, Config{})
	assert.Equal(t, http.StatusOK, get(t, server, "/livez").code)
	assert.Equal(t, http.StatusServiceUnavailable, get(t, server, "/readyz").code)

	grid.create()
	grid.join("a", ring.Topology{})
	require.False(t, grid.Status().Settled)
	assert.Equal(t, http.StatusOK, get(t, server, "/readyz").code)
}

func TestEverythingIsReadOnlyAndUnderThePolicy(t *testing.T) {
	server := serve(t, settledGrid(t, 1), Config{})
	for _, path := range []string{"/", "/status", "/livez", "/readyz", "/metrics", "/page/overview", "/page/main.js"} {
		got := get(t, server, path)
		assert.Equal(t, http.StatusOK, got.code, path)
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", path)
		assert.Equal(t, http.StatusMethodNotAllowed, request(t, server, http.MethodPost, path).code, path)
	}
	for _, path := range []string{"/nothing", "/page/", "/page/server.go"} {
		assert.Equal(t, http.StatusNotFound, get(t, server, path).code, path)
	}
}

func TestAnEndlessHeaderIsRefused(t *testing.T) {
	conn, err := net.Dial("tcp", serve(t, newPuppetGrid(t), Config{}).Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET /"+strings.Repeat("x", 2*maxHeaderBytes))
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, response.StatusCode)
}

func TestProfilesAreOptInAndHideTheCommandLine(t *testing.T) {
	grid := newPuppetGrid(t)
	assert.Equal(t, http.StatusNotFound, get(t, serve(t, grid, Config{}), "/debug/pprof/heap").code)

	server := serve(t, grid, Config{Pprof: true})
	assert.Equal(t, http.StatusOK, get(t, server, "/debug/pprof/heap").code)
	assert.Equal(t, http.StatusNotFound, get(t, server, "/debug/pprof/cmdline").code)
}

func TestShutdownFreesAnAddressThatWasNeverServed(t *testing.T) {
	first, err := Listen("127.0.0.1:0", Config{})
	require.NoError(t, err)
	_, err = Listen(first.Addr().String(), Config{})
	require.ErrorContains(t, err, "listen for HTTP on "+first.Addr().String())

	require.NoError(t, first.Shutdown(t.Context()))
	serveAt(t, first.Addr().String(), newPuppetGrid(t), Config{})
}
