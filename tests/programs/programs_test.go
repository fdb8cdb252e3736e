// Package programs_test runs pushgrid-node and pushgrid-embedded as their users do.
package programs_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const patience = time.Minute

// user runs programs with a home directory of their own, and no other settings.
type user struct {
	*testing.T
	env []string
}

func newUser(t *testing.T) *user {
	return &user{t, []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}}
}

func (u *user) run(program rig.Program, args ...string) *rig.Process {
	u.Helper()
	path, err := program()
	require.NoError(u, err)
	cmd := exec.Command(path, args...)
	cmd.Env = u.env
	p, err := rig.Start(path, cmd)
	require.NoError(u, err)
	u.Cleanup(func() {
		p.Kill()
		if u.Failed() {
			u.Logf("%v:\n%s", cmd.Args, p.Logs())
		}
	})
	return p
}

// see waits for output that matches a pattern, and returns the last group.
func (u *user) see(p *rig.Process, pattern string) string {
	u.Helper()
	re := regexp.MustCompile(pattern)
	require.Eventually(u, func() bool { return re.MatchString(p.Logs()) }, patience, 5*time.Millisecond, pattern)
	match := re.FindStringSubmatch(p.Logs())
	return match[len(match)-1]
}

func (u *user) exitCode(p *rig.Process) int {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	defer cancel()
	code, err := p.Wait(ctx)
	require.NoError(u, err)
	return code
}

func (u *user) terminate(p *rig.Process) int {
	u.Helper()
	require.NoError(u, p.Signal(syscall.SIGTERM))
	return u.exitCode(p)
}

// useBus starts a NATS server for the nodes that follow.
func (u *user) useBus() {
	u.Helper()
	bus := u.run(rig.EmbeddedProgram, "--nodes=0", "--listen=127.0.0.1:0")
	u.env = append(u.env, "PUSHGRID_NATS="+u.see(bus, `NATS +(nats://\S+)\n`))
}

// node starts a node and waits until it serves.
func (u *user) node(args ...string) (*rig.Process, *redis.Client) {
	u.Helper()
	p := u.run(rig.NodeProgram, args...)
	return p, u.dial(u.see(p, `(?s)msg=starting.*? resp=(\S+).*msg=serving`))
}

func (u *user) dial(addr string) *redis.Client {
	r := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ReadTimeout: patience})
	u.Cleanup(func() { _ = r.Close() })
	return r
}

// anyPorts returns flags, and more that keep a node off the usual ports.
func anyPorts(flags ...string) []string {
	return append(flags, "--resp=127.0.0.1:0", "--http=127.0.0.1:0")
}

func TestNodesNeedNoFlags(t *testing.T) {
	u := newUser(t)
	u.useBus()
	a, viaA := u.node()
	b, viaB := u.node()
	assert.NotEqual(t, u.see(a, `msg=ready node=(\S+)`), u.see(b, `msg=ready node=(\S+)`))
	require.NoError(t, viaA.Set(t.Context(), "k", "v", 0).Err())

	assert.Zero(t, u.terminate(a))
	assert.Equal(t, "v", viaB.Get(t.Context(), "k").Val())
	assert.Zero(t, u.terminate(b))
	u.see(b, "not everything was handed over")
}

func TestNameIsInUseOnlyOnItsOwnBus(t *testing.T) {
	u := newUser(t)
	flags := anyPorts("--name=a")
	u.useBus()
	u.node(flags...)
	twin := u.run(rig.NodeProgram, flags...)
	assert.Equal(t, 1, u.exitCode(twin))
	u.see(twin, "error: name in use")

	u.useBus()
	u.node(flags...)
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	u := newUser(t)
	u.useBus()
	slow, r := u.node(anyPorts("--owners=1", "--rehash-rate=1", "--leave-timeout=1h")...)
	for i := range 64 {
		require.NoError(t, r.Set(t.Context(), fmt.Sprint(i), dataset.Set{ValueSize: 128 << 10}.Value(i), 0).Err())
	}
	u.node(anyPorts()...)
	require.NoError(t, slow.Signal(syscall.SIGINT))
	u.see(slow, "msg=stopping")
	require.NoError(t, r.Get(t.Context(), "0").Err(), "it serves while it hands over")
	assert.Equal(t, 128+int(syscall.SIGTERM), u.terminate(slow))
}

func TestSignalAbortsStartUp(t *testing.T) {
	u := newUser(t)
	flags := anyPorts("--store-dir=" + t.TempDir())
	u.useBus()
	first, r := u.node(flags...)
	require.NoError(t, r.Set(t.Context(), "k", "v", 0).Err())
	require.Zero(t, u.terminate(first))

	u.useBus() // With a store and no log, a node waits for a reseed.
	waiting := u.run(rig.NodeProgram, flags...)
	u.see(waiting, "msg=starting")
	assert.Zero(t, u.terminate(waiting))
	u.see(waiting, "interrupted while starting")
}

func TestFailuresSayWhatToDo(t *testing.T) {
	u := newUser(t)
	var ports rig.Ports
	defer ports.Close()
	nobody, err := ports.Reserve()
	require.NoError(t, err)
	p := u.run(rig.NodeProgram, anyPorts("--nats="+nobody)...)
	assert.Equal(t, 1, u.exitCode(p))
	u.see(p, "pushgrid-node: error: cannot connect to NATS.*start a server")

	p = u.run(rig.EmbeddedProgram, "--listen="+u.see(u.run(rig.EmbeddedProgram, "--nodes=0", "--listen=127.0.0.1:0"), `nats://(\S+)\n`))
	assert.Equal(t, 1, u.exitCode(p))
	u.see(p, "choose another address with --listen")

	u.env = append(u.env, "PUSHGRID_MAX_MEMORY=lots")
	p = u.run(rig.NodeProgram, "--nats="+nobody)
	assert.NotZero(t, u.exitCode(p))
	u.see(p, `"lots" is not a size`)
}

func TestEmbeddedKeepsItsStore(t *testing.T) {
	u := newUser(t)
	flags := []string{"--listen=127.0.0.1:0", "--segments=16", "--store-dir=" + t.TempDir()}
	const addresses = `node-3 +redis://(\S+) +http://\S+\nReady`
	p := u.run(rig.EmbeddedProgram, flags...)
	require.NoError(t, u.dial(u.see(p, addresses)).Set(t.Context(), "k", "v", 0).Err())
	require.Zero(t, u.terminate(p))

	p = u.run(rig.EmbeddedProgram, flags...)
	assert.Equal(t, "v", u.dial(u.see(p, addresses)).Get(t.Context(), "k").Val())
}

func TestVersion(t *testing.T) {
	u := newUser(t)
	for _, program := range []rig.Program{rig.NodeProgram, rig.EmbeddedProgram} {
		p := u.run(program, "--version")
		assert.Zero(t, u.exitCode(p))
		u.see(p, `^pushgrid-\w+ \S+\n$`)
	}
}
