package workload

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
)

// natsTimeout is what a request costs if it goes to a node that then dies.
const natsTimeout = 10 * time.Second

// NATS returns a Client that uses the NATS API, as one in another language would.
func NATS(nc *nats.Conn, subjects bus.Subjects) Client { return natsClient{nc, subjects} }

type natsClient struct {
	nc       *nats.Conn
	subjects bus.Subjects
}

func (natsClient) Via() string { return ViaNATS }

func (c natsClient) Get(ctx context.Context, key string) (Reading, error) {
	answer, err := c.request(ctx, c.subjects.ReadAPI("get"), nil, key)
	if errors.Is(err, client.ErrNotFound) {
		return Reading{}, nil
	}
	if err != nil {
		return Reading{}, err
	}
	version, err := strconv.ParseUint(answer.Header.Get("Version"), 10, 64)
	return Reading{string(answer.Data), version}, err
}

func (c natsClient) Put(ctx context.Context, key, value string) error {
	_, err := c.request(ctx, c.subjects.WriteAPI("put"), nats.Header{"Key": {key}}, value)
	return err
}

func (c natsClient) Delete(ctx context.Context, key string) (bool, error) {
	answer, err := c.request(ctx, c.subjects.WriteAPI("delete"), nil, key)
	if err != nil {
		return false, err
	}
	return strconv.ParseBool(string(answer.Data))
}

func (c natsClient) Swap(ctx context.Context, key string, read Reading, value string) (bool, error) {
	header := nats.Header{"Key": {key}, "If-Version": {strconv.FormatUint(read.Version, 10)}}
	_, err := c.request(ctx, c.subjects.WriteAPI("put"), header, value)
	if errors.Is(err, client.ErrVersionMismatch) {
		return false, nil
	}
	return err == nil, err
}

func (c natsClient) Increment(ctx context.Context, key string) (int64, error) {
	answer, err := c.request(ctx, c.subjects.WriteAPI("increment"), nil, key)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(answer.Data), 10, 64)
}

func (c natsClient) request(ctx context.Context, subject string, header nats.Header, body string) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	answer, err := c.nc.RequestMsgWithContext(ctx, &nats.Msg{Subject: subject, Header: header, Data: []byte(body)})
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, kv.NotApplied(err)
	}
	if err != nil {
		return nil, err
	}
	switch answer.Header.Get("Error-Code") {
	case "":
		return answer, nil
	case "not_found":
		return nil, client.ErrNotFound
	case "version_mismatch":
		return nil, client.ErrVersionMismatch
	}
	err = errors.New(answer.Header.Get(micro.ErrorHeader))
	if answer.Header.Get("Outcome") == "not_applied" {
		err = kv.NotApplied(err)
	}
	return nil, err
}
