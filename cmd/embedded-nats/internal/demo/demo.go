// Package demo shows a grid through joins, a leave and a crash under load, and then
// checks every key against what was written.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

const (
	firstNodes = 3
	// stepTimeout ends a demonstration that is stuck, with the reason.
	stepTimeout = 5 * time.Minute
)

// Config says what data to use.
type Config struct {
	From string `placeholder:"DIR" xor:"data" help:"Load the files under this directory, each with its relative path as key."`
	Keys int    `placeholder:"N" xor:"data" help:"Load so many generated values of 256 bytes (default: 200000)."`
}

// show is a demonstration under way.
type show struct {
	out     *printer
	grid    *embedded.Grid
	client  *client.Client
	writers *writers
	views   *views
	// everyone has the nodes that have ended too, since a leaver's pushes count.
	everyone []*node.Node
}

// Run tells the story on out. It returns an error if any key is wrong or any client
// saw an error.
func Run(ctx context.Context, cfg Config, out io.Writer) (err error) {
	s := &show{out: &printer{w: out}}
	data, err := cfg.dataset(ctx, s.out)
	if err != nil {
		return err
	}
	s.out.heading("Start a NATS server and %d nodes", firstNodes)
	if s.grid, err = embedded.Start(ctx, embedded.Config{Nodes: firstNodes}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.grid.Close()) }()
	s.everyone = s.grid.Nodes()

	nc, err := nats.Connect(s.grid.URL())
	if err != nil {
		return err
	}
	defer nc.Close()
	if s.client, err = client.New(ctx, nc); err != nil {
		return err
	}
	defer s.client.Close()
	if s.views, err = followViews(ctx, nc, s.out); err != nil {
		return err
	}
	defer s.views.stop()
	return s.play(ctx, data)
}

func (s *show) play(ctx context.Context, data dataset) error {
	s.out.heading("Load %d keys, %s", len(data.records), size(data.bytes))
	began := time.Now()
	if err := load(ctx, s.client, data.records); err != nil {
		return err
	}
	s.out.line("loaded in %v; %d clients now read, write and delete until the end", since(began), writerCount)
	s.writers = startWriters(ctx, s.client)
	defer s.writers.stop()

	leaver, victim := s.everyone[0], s.everyone[1]
	for _, step := range []struct {
		title  string
		change func(context.Context) error
	}{
		{"Add two nodes at once", s.addTwo},
		{"Let " + leaver.Name() + " leave", leaver.Stop},
		{"Kill " + victim.Name(), func(context.Context) error { victim.Kill(); return nil }},
	} {
		s.writers.await(keysPerWriter) // So that each step has fresh writes and deletes to keep.
		s.out.heading("%s", step.title)
		if err := s.rehash(ctx, step.change); err != nil {
			return err
		}
	}
	s.writers.stop()
	return s.judge(ctx, data)
}

func (s *show) addTwo(ctx context.Context) error {
	var errs [2]error
	var starting sync.WaitGroup
	for i := range errs {
		starting.Go(func() { _, errs[i] = s.grid.AddNode(ctx) })
	}
	starting.Wait()
	s.everyone = s.grid.Nodes()
	return errors.Join(errs[:]...)
}

// printer keeps the lines of several goroutines apart.
type printer struct {
	mu sync.Mutex
	w  io.Writer
}

func (p *printer) heading(format string, args ...any) { p.printf("\n"+format+"\n", args...) }
func (p *printer) line(format string, args ...any)    { p.printf("  "+format+"\n", args...) }

func (p *printer) printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.w, format, args...)
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Millisecond) }
