package natsapi

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

const patience = 20 * time.Second

// api is a service, and a connection to ask it on.
type api struct {
	*testing.T
	url       string
	nc        *nats.Conn
	service   *Service
	keys      client.Keyspace
	malformed atomic.Int32
}

func serve(t *testing.T, ex kv.Executor) *api {
	server, err := natsserver.Start(natsserver.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	a := &api{T: t, url: server.URL(), keys: client.Over(ex)}
	a.nc = a.connect()
	a.service, err = Serve(a.connect(), subjects(t), Grid{ex, Commands()}, budget.New(budget.Default), "v1.2.3-4-gabc", func() { a.malformed.Add(1) })
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.service.Stop(t.Context()) })
	return a
}

func subjects(t *testing.T) bus.Subjects {
	s, err := bus.NewSubjects(bus.DefaultGrid)
	require.NoError(t, err)
	return s
}

func (a *api) connect() *nats.Conn {
	nc, err := nats.Connect(a.url)
	require.NoError(a, err)
	a.Cleanup(nc.Close)
	return nc
}

// ask takes the headers as names and values in turn.
func (a *api) ask(subject, body string, headers ...string) *nats.Msg {
	a.Helper()
	request := nats.NewMsg("pushgrid.default." + subject)
	request.Data = []byte(body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	answer, err := a.nc.RequestMsg(request, patience)
	require.NoError(a, err)
	return answer
}

func (a *api) ok(subject, body string, headers ...string) *nats.Msg {
	a.Helper()
	answer := a.ask(subject, body, headers...)
	require.Empty(a, answer.Header.Get(micro.ErrorHeader))
	return answer
}

func (a *api) refused(code, subject, body string, headers ...string) *nats.Msg {
	a.Helper()
	answer := a.ask(subject, body, headers...)
	require.Equal(a, code, answer.Header.Get(codeHeader), "%s %q %q: %v", subject, body, headers, answer.Header)
	require.Equal(a, "not_applied", answer.Header.Get(outcomeHeader))
	return answer
}

func (a *api) requireKeys(want int) {
	a.Helper()
	n, err := a.keys.Count(a.Context())
	require.NoError(a, err)
	require.EqualValues(a, want, n)
}
