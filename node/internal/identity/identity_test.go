//go:build linux || darwin

package identity

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newScope(t *testing.T) Scope { return Scope{Dir: t.TempDir(), Host: "host", Grid: "g", Bus: "b"} }

func claim(t *testing.T, scope Scope) *Identity {
	t.Helper()
	id, err := Claim(scope, "a/../name")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, id.Release()) })
	return id
}

func choose(t *testing.T, scope Scope, traits Traits) *Identity {
	id := Choose(scope, traits)
	t.Cleanup(func() { assert.NoError(t, id.Release()) })
	return id
}

func contents(t *testing.T, id *Identity) (path string, text []byte) {
	t.Helper()
	path = id.lock.flock.Path()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, text
}

func TestSuccessorBuriesTheLatestHolders(t *testing.T) {
	scope := newScope(t)
	var holders []uuid.UUID
	for range maxHolders + 4 {
		id := claim(t, scope)
		require.NoError(t, id.Unlocked)
		require.Equal(t, holders[max(0, len(holders)-maxHolders):], id.Buries)
		holders = append(holders, id.Process)
		require.NoError(t, id.Release())
	}
}

func TestNameIsInUseOnlyInItsScope(t *testing.T) {
	scope := newScope(t)
	first := claim(t, scope)
	_, err := Claim(scope, first.Name)
	require.ErrorIs(t, err, ErrInUse)
	assert.ErrorContains(t, err, `"a/../name"`)

	otherBus, otherGrid, otherHost := scope, scope, scope
	otherBus.Bus, otherGrid.Grid, otherHost.Host = "x", "x", "x"
	for _, other := range []Scope{otherBus, otherGrid, otherHost} {
		assert.Empty(t, claim(t, other).Buries)
	}
}

func TestLiveHolderIsNeverBuried(t *testing.T) {
	for name, restore := range map[string]bool{"file deleted": false, "file restored from a copy": true} {
		t.Run(name, func(t *testing.T) {
			scope := newScope(t)
			path, text := contents(t, claim(t, scope))
			require.NoError(t, os.Remove(path))
			if restore {
				require.NoError(t, os.WriteFile(path, text, 0o600))
			}
			second := claim(t, scope)
			assert.Empty(t, second.Buries)
			require.NoError(t, second.Release())
			assert.Equal(t, []uuid.UUID{second.Process}, claim(t, scope).Buries)
		})
	}
}

func TestLedgerOfAnotherKernelProvesNothing(t *testing.T) {
	scope := newScope(t)
	first := claim(t, scope)
	path, text := contents(t, first)
	require.NoError(t, first.Release())
	boot, err := bootID()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(text, []byte(boot), []byte(uuid.NewString())), 0o600))
	assert.Empty(t, claim(t, scope).Buries)
}

func TestLedgerThatOthersCanWriteProvesNothing(t *testing.T) {
	scope := newScope(t)
	first := claim(t, scope)
	path, _ := contents(t, first)
	require.NoError(t, first.Release())
	require.NoError(t, os.Chmod(path, 0o666))
	second := claim(t, scope)
	assert.Empty(t, second.Buries)
	assert.ErrorContains(t, second.Unlocked, "not this user's alone")
}

func TestTornLedgerIsStartedAgain(t *testing.T) {
	scope := newScope(t)
	first := claim(t, scope)
	path, text := contents(t, first)
	require.NoError(t, first.Release())
	require.NoError(t, os.WriteFile(path, append(text[:len(text)-5], make([]byte, 4096)...), 0o600))
	second := claim(t, scope)
	assert.Empty(t, second.Buries)
	require.NoError(t, second.Release())
	assert.Equal(t, []uuid.UUID{second.Process}, claim(t, scope).Buries)
}

func TestChosenNames(t *testing.T) {
	store := uuid.MustParse("0123abcd-0000-4000-8000-000000000000")
	for want, traits := range map[string]Traits{
		"host":                {},
		"host-6380":           {RESP: netip.MustParseAddrPort("127.0.0.1:6380")},
		"host-6381":           {RESP: netip.MustParseAddrPort("[::]:6381")},
		"host-127.0.0.2-6380": {RESP: netip.MustParseAddrPort("127.0.0.2:6380")},
		"host-0123abcd":       {RESP: netip.MustParseAddrPort("127.0.0.1:6380"), Store: store},
	} {
		assert.Equal(t, want, choose(t, newScope(t), traits).Name)
	}
}

func TestChosenNamesDifferWhateverTheURL(t *testing.T) {
	scope := newScope(t)
	first := choose(t, scope, Traits{})
	scope.Bus = "another server of the same cluster"
	second := choose(t, scope, Traits{})
	assert.Equal(t, []string{"host", "host-2"}, []string{first.Name, second.Name})

	require.NoError(t, second.Release())
	again := choose(t, scope, Traits{})
	assert.Equal(t, second.Name, again.Name)
	assert.Equal(t, []uuid.UUID{second.Process}, again.Buries)
}

func TestWithoutAHome(t *testing.T) {
	scope := Scope{Host: "host"}
	notADirectory := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notADirectory, nil, 0o600))
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("TMPDIR", t.TempDir())
	for _, home := range []string{"", notADirectory} {
		t.Setenv("HOME", home)
		first := claim(t, scope)
		require.NoError(t, first.Release())
		second := claim(t, scope)
		assert.Contains(t, second.Buries, first.Process, "the temporary directory serves")
		require.NoError(t, second.Release())
	}

	t.Setenv("TMPDIR", notADirectory)
	assert.Error(t, claim(t, scope).Unlocked)
	assert.NotEqual(t, choose(t, scope, Traits{}).Name, choose(t, scope, Traits{}).Name)
}
