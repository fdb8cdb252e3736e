package system

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// Profile runs work and, if the grid has a place for them, takes CPU profiles of
// its nodes meanwhile, those that start included.
//
// A node must be told in advance how long to profile, so each gives a series of
// files, which go tool pprof merges. One that exits loses its last.
func (g *Grid) Profile(ctx context.Context, phase string, work func() error) error {
	if g.config.Profiles == "" {
		return work()
	}
	p := &profiler{prefix: g.config.Profiles + "." + phase}
	for _, n := range g.members() {
		p.follow(ctx, n)
	}
	g.profiler = p
	err := work()
	g.profiler = nil
	p.done.Store(true)
	if failed := p.running.Wait(); err == nil {
		err = failed
	}
	return err
}

type profiler struct {
	prefix  string
	done    atomic.Bool
	running errgroup.Group
}

// follow profiles a node until the work is done. A nil profiler does nothing.
func (p *profiler) follow(ctx context.Context, n *rig.Node) {
	if p == nil {
		return
	}
	name, url := n.Name, "http://"+n.HTTP+"/debug/pprof/profile?seconds=2"
	p.running.Go(func() error {
		for !p.done.Load() {
			profile, ok := fetch(ctx, url)
			if !ok {
				time.Sleep(time.Millisecond) // the node has yet to listen, or has gone
				continue
			}
			path := fmt.Sprintf("%s.%s.%d.pprof", p.prefix, name, time.Now().UnixMilli())
			if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
				return err
			}
			if err := os.WriteFile(path, profile, 0o600); err != nil {
				return err
			}
		}
		return nil
	})
}

func fetch(ctx context.Context, url string) (body []byte, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // a frozen node never answers
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, false
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return body, err == nil && response.StatusCode == http.StatusOK
}
