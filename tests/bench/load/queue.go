package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Queue is one list, which producers fill with LPUSH and workers empty with BRPOP.
type Queue struct {
	Producers, Workers int
	// Batch is the number of jobs in each LPUSH. Producers wait while Backlog jobs are not done.
	Batch, Backlog int
	// Idle counts further lists, of the same slot, that the workers ask first.
	Idle int
}

const jobSize = 200

// Rate returns the jobs a second that reach workers, counted until the last has.
func (q Queue) Rate(ctx context.Context, at Endpoint, window time.Duration) (float64, error) {
	const list = "{jobs}"
	pop := []string{list, "0"}
	for i := range q.Idle {
		pop = append([]string{fmt.Sprint(list, i)}, pop...)
	}
	push := [][]byte{[]byte(list)}
	for range q.Batch {
		push = append(push, make([]byte, jobSize))
	}
	clients := make([]*resptest.Client, q.Producers+q.Workers)
	for n := range clients {
		routed, err := at.Dial(ctx, n)
		if err != nil {
			return 0, err
		}
		clients[n] = &resptest.Client{Addr: routed.slots[ring.Slot([]byte(list))].Addr}
		defer clients[n].Close()
	}

	undone := make(chan struct{}, q.Backlog)
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range clients[q.Producers:] {
		group.Go(func() error { return work(ctx, c, resptest.AppendCommand(nil, "BRPOP", pop...), undone) })
	}
	request := resptest.AppendCommand(nil, "LPUSH", push...)
	began := time.Now()
	pushes, err := repeat(ctx, window, q.Producers, func(n int) error {
		for range q.Batch {
			select {
			case undone <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return publish(ctx, clients[n], request, 1)
	})
	// A worker stops at an empty job.
	for i := 0; i < q.Workers && err == nil; i++ {
		_, err = clients[0].Ask(ctx, "LPUSH", list, "")
	}
	if err = errors.Join(err, group.Wait()); err == nil && len(undone) > 0 {
		err = fmt.Errorf("%d jobs have reached no worker", len(undone))
	}
	return float64(pushes) * float64(q.Batch) / time.Since(began).Seconds(), err
}

func work(ctx context.Context, c *resptest.Client, pop []byte, undone <-chan struct{}) error {
	for {
		c.Recycle()
		if err := c.Send(ctx, pop, time.Now().Add(patience)); err != nil {
			return err
		}
		reply, err := c.Read()
		if err = errors.Join(err, reply.Err()); err != nil || len(reply.Items[1].Text) == 0 {
			return err
		}
		select {
		case <-undone:
		default:
			return errors.New("a job has reached two workers")
		}
	}
}

// AsynqRate returns the jobs a second that asynq queues and then runs, with so many of each at once.
// An idle asynq sleeps for a second, so its worker is started once the jobs are there.
func AsynqRate(ctx context.Context, at Endpoint, window time.Duration, concurrency int) (_ float64, err error) {
	var producerAt, workerAt asynq.RedisConnOpt = asynq.RedisClientOpt{Addr: at.Addrs[0]}, asynq.RedisClientOpt{Addr: at.Addrs[1]}
	if at.Routed {
		producerAt = asynq.RedisClusterClientOpt{Addrs: at.Addrs}
		workerAt = producerAt
	}
	producer := asynq.NewClient(producerAt)
	defer func() { err = errors.Join(err, producer.Close()) }()
	began := time.Now()
	jobs, err := repeat(ctx, window/3, concurrency, func(int) error {
		_, err := producer.EnqueueContext(ctx, asynq.NewTask("job", make([]byte, jobSize)))
		return err
	})
	if err != nil {
		return 0, err
	}

	ran := make(chan struct{}, jobs)
	worker := asynq.NewServer(workerAt, asynq.Config{Concurrency: concurrency, LogLevel: asynq.WarnLevel})
	if err := worker.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
		ran <- struct{}{}
		return nil
	})); err != nil {
		return 0, err
	}
	defer worker.Shutdown()
	for range jobs {
		select {
		case <-ran:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return float64(jobs) / time.Since(began).Seconds(), nil
}
