package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// pollInterval is short because benchmarks time these waits.
	pollInterval = 3 * time.Millisecond
	// httpTimeout keeps one frozen process from using up a whole wait.
	httpTimeout = 2 * time.Second
)

// await polls check until it returns nil. It gives up when ctx ends or one of the
// watched processes exits, with check's last complaint and the ends of their logs.
func await(ctx context.Context, what string, watched []*Process, check func(context.Context) error) error {
	return awaitEvery(ctx, pollInterval, what, watched, check)
}

func awaitEvery(ctx context.Context, interval time.Duration, what string, watched []*Process, check func(context.Context) error) error {
	var complaint error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if complaint == nil || ctx.Err() == nil {
			complaint = err // one that was cut short would hide the cause
		}
		if err := hopeless(ctx, watched); err != nil {
			var logs strings.Builder
			for _, p := range watched {
				logs.WriteString(p.logTail())
			}
			return fmt.Errorf("wait for %s: %w\n%w\n%s", what, err, complaint, &logs)
		}
		time.Sleep(interval)
	}
}

func hopeless(ctx context.Context, watched []*Process) error {
	for _, p := range watched {
		if p.Exited() {
			return fmt.Errorf("%s has exited (%v)", p.name, p.cmd.ProcessState)
		}
	}
	return ctx.Err()
}

// get returns the body of a page that must answer 200.
func get(ctx context.Context, addr, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", request.URL, response.Status, body)
	}
	return body, err
}

func getJSON[T any](ctx context.Context, addr, path string) (value T, err error) {
	body, err := get(ctx, addr, path)
	if err == nil {
		err = json.Unmarshal(body, &value)
	}
	return value, err
}

// awaitPage waits until a process answers 200 for path.
func awaitPage(ctx context.Context, p *Process, addr, path string) error {
	return await(ctx, p.name+" to be ready", []*Process{p}, func(ctx context.Context) error {
		_, err := get(ctx, addr, path)
		return err
	})
}
