package rig

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

// patient returns a context long enough to build a program on a busy machine.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func startNATS(t *testing.T, config NATSConfig) *NATS {
	t.Helper()
	bus, err := StartNATS(patient(t), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, bus.Close()) })
	return bus
}

func dialJetStream(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	nc, err := nats.Connect(url, nats.NoReconnect())
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	return js
}

func TestAServersStoreCanBeRestoredAndDeleted(t *testing.T) {
	t.Parallel()
	ctx := patient(t)
	bus := startNATS(t, NATSConfig{Extra: "max_payload: 4096\njetstream: {sync_interval: always}"})
	server := bus.Servers[0]
	restartAfter := func(change func() error) jetstream.JetStream {
		server.Kill()
		require.NoError(t, change())
		require.NoError(t, server.Restart(ctx))
		return dialJetStream(t, server.URL())
	}

	js := dialJetStream(t, bus.URL())
	require.EqualValues(t, 4096, js.Conn().MaxPayload())
	_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "S"})
	require.NoError(t, err)
	leader, err := bus.Leader(ctx, "S")
	require.NoError(t, err)
	require.Same(t, server, leader)
	require.ErrorContains(t, server.DeleteStore(), "stop nats-1")

	ack, err := restartAfter(server.BackupStore).Publish(ctx, "S", nil)
	require.NoError(t, err)
	require.EqualValues(t, 1, ack.Sequence)

	stream, err := restartAfter(server.RestoreStore).Stream(ctx, "S")
	require.NoError(t, err)
	require.Zero(t, stream.CachedInfo().State.LastSeq)

	_, err = restartAfter(server.DeleteStore).Stream(ctx, "S")
	require.ErrorIs(t, err, jetstream.ErrStreamNotFound)
}

func TestAClusterOutlivesALameDuck(t *testing.T) {
	t.Parallel()
	ctx := patient(t)
	bus := startNATS(t, NATSConfig{Servers: 3})
	js := dialJetStream(t, bus.Servers[0].URL())
	require.Eventually(t, func() bool {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "S", Replicas: 3})
		return err == nil
	}, time.Minute, 20*time.Millisecond)
	require.Empty(t, js.Conn().DiscoveredServers(), "advertised addresses would lead around a proxy")
	js.Conn().Close()

	first, err := bus.Leader(ctx, "S")
	require.NoError(t, err)
	require.NoError(t, first.LameDuck())
	_, err = first.Wait(ctx)
	require.NoError(t, err)
	second, err := bus.Leader(ctx, "S")
	require.NoError(t, err)
	require.NotSame(t, first, second)

	require.NoError(t, first.Restart(ctx))
	require.NoError(t, bus.WaitReady(ctx))
}

func TestABadConfigurationFailsWithTheServersWords(t *testing.T) {
	t.Parallel()
	_, err := StartNATS(patient(t), NATSConfig{Extra: "no_such_setting: 1"})
	require.ErrorContains(t, err, "nats-1 has exited")
	require.ErrorContains(t, err, "no_such_setting")
}
