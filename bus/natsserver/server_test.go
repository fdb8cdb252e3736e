package natsserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

func TestTheDefaultServerIsLocalDurableAndLeavesNothing(t *testing.T) {
	s, err := Start(Config{})
	require.NoError(t, err)
	require.Contains(t, s.URL(), "nats://127.0.0.1:")
	require.True(t, s.nats.JetStreamConfig().SyncAlways)
	require.DirExists(t, s.tempDir)

	nc, err := nats.Connect(s.URL())
	require.NoError(t, err)
	require.Equal(t, s.nats.ID(), nc.ConnectedServerId())
	nc.Close()

	require.NoError(t, s.Close())
	require.NoError(t, s.Close())
	require.NoDirExists(t, s.tempDir)
}

func TestStartSaysWhyItFailed(t *testing.T) {
	running, err := Start(Config{})
	require.NoError(t, err)
	defer running.Close()
	file := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(file, []byte("no_such_setting: 1"), 0o600))

	for reason, config := range map[string]Config{
		"address already in use": {Listen: strings.TrimPrefix(running.URL(), "nats://")},
		"must be HOST:PORT":      {Listen: "4222"},
		"no_such_setting":        {ConfigFile: file},
		"storage directory":      {StoreDir: file},
	} {
		_, err := Start(config)
		require.ErrorContains(t, err, reason)
	}
}
