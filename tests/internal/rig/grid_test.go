package rig

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// reporting returns a stand-in for a node that always has the given status.
func reporting(t *testing.T, name, status string) *Node {
	t.Helper()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, status) }))
	t.Cleanup(page.Close)
	p, err := Start(name, exec.Command("sleep", "600"))
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return &Node{Process: p, Name: name, HTTP: page.Listener.Addr().String()}
}

func TestSettledMeansOneViewOfExactlyTheseMembers(t *testing.T) {
	const agreed = `{"view": 7, "settled": true, "members": [{"name": "b"}, {"name": "a"}]}`
	var grid Grid
	a, b := reporting(t, "a", agreed), reporting(t, "b", agreed)
	require.NoError(t, grid.WaitSettled(patient(t), a, b))

	for _, status := range []string{
		`{"view": 7, "settled": false, "members": [{"name": "a"}, {"name": "b"}]}`,
		`{"view": 8, "settled": true, "members": [{"name": "a"}, {"name": "b"}]}`,
		`{"view": 7, "settled": true, "members": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}`,
	} {
		other := reporting(t, "b", status)
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		require.ErrorIs(t, grid.WaitSettled(brief, a, other), context.DeadlineExceeded, status)
		cancel()
	}

	b.Kill()
	err := grid.WaitSettled(patient(t), b)
	require.ErrorContains(t, err, "b has exited")
	require.ErrorContains(t, err, "View:7")
}
