package clients

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestJobQueuesLoseNothingThroughAJoinALeaveAndAKill(t *testing.T) {
	t.Parallel()
	workThrough(t, startGrid(t), []change{(*grid).joinHeavily, (*grid).leave, (*grid).killJoiner}, map[string]opener{
		"asynq":   queueing(asynqQueue),
		"sidekiq": queueing(sidekiqQueue),
		"celery":  queueing(celeryQueue),
		"bullmq":  queueing(bullQueue),
	})
}

// jobQueue starts a library's worker at one node, which tells ran the name of each job. It
// returns the function that adds a job through another node.
type jobQueue func(t *testing.T, g *grid, ran *jobLog) (add func(name string) error)

// queueing adds a job in each round, and never gets far ahead of the worker. Each must run once.
func queueing(open jobQueue) opener {
	const ahead = 60 // An idle asynq looks for work once a second.
	return func(t *testing.T, g *grid) client {
		ran := newJobLog(t)
		add := open(t, g, ran)
		return client{
			rounds: 20, pause: 20 * time.Millisecond,
			write: func(round int) error {
				if err := add(jobName(round)); err != nil || 0 < round && round < ahead {
					return err
				}
				return ran.await(g.ctx, max(round-ahead, 0)) // The first shows that the worker has started.
			},
			readBack: func(rounds int) (err error) {
				for round := 0; round < rounds && err == nil; round++ {
					err = ran.await(g.ctx, round)
				}
				return err
			},
		}
	}
}

func jobName(round int) string { return fmt.Sprint("job-", round) }

// jobLog takes what a worker writes.
type jobLog struct {
	io.Writer
	mu   sync.Mutex
	runs map[string]int
	// chatter is the worker's other lines.
	chatter strings.Builder
}

// complaint matches what the libraries log when a command fails, though they go on.
var complaint = regexp.MustCompile(`(?m)^.*(WARN|ERROR|CRITICAL|[Ee]rror\b).*$`)

func newJobLog(t *testing.T) *jobLog {
	from, to := io.Pipe()
	log := &jobLog{Writer: to, runs: map[string]int{}}
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewScanner(from); lines.Scan(); {
			log.note(lines.Text())
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, to.Close())
		reading.Wait()
		assert.Empty(t, complaint.FindAllString(log.chatter.String(), 5), "the worker has complained")
		if t.Failed() {
			t.Log(log.chatter.String())
		}
	})
	return log
}

func (l *jobLog) note(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !strings.HasPrefix(line, "job-") {
		fmt.Fprintln(&l.chatter, line)
	} else if l.runs[line]++; l.runs[line] > 1 {
		fmt.Fprintln(&l.chatter, "error:", line, "has run again")
	}
}

func (l *jobLog) await(ctx context.Context, round int) error {
	for ; ctx.Err() == nil; time.Sleep(poll) {
		l.mu.Lock()
		runs := l.runs[jobName(round)]
		l.mu.Unlock()
		if runs > 0 {
			return nil
		}
	}
	return fmt.Errorf("%s has not run: %w", jobName(round), ctx.Err())
}

// Debug and the methods after it make a jobLog an asynq.Logger.
func (l *jobLog) Debug(...any)      {}
func (l *jobLog) Info(...any)       {}
func (l *jobLog) Warn(args ...any)  { l.Error(args...) }
func (l *jobLog) Fatal(args ...any) { l.Error(args...) }
func (l *jobLog) Error(args ...any) { l.note("error: " + fmt.Sprint(args...)) }

func asynqQueue(t *testing.T, g *grid, ran *jobLog) func(string) error {
	worker := asynq.NewServer(asynq.RedisClientOpt{Addr: g.other.RESP}, asynq.Config{Logger: ran})
	require.NoError(t, worker.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		ran.note(string(task.Payload()))
		return nil
	})))
	t.Cleanup(worker.Shutdown)
	producer := asynq.NewClient(asynq.RedisClientOpt{Addr: g.home.RESP})
	t.Cleanup(func() { assert.NoError(t, producer.Close()) })
	return func(name string) error {
		_, err := producer.EnqueueContext(g.ctx, asynq.NewTask("report", []byte(name)))
		return err
	}
}

func sidekiqQueue(t *testing.T, g *grid, ran *jobLog) func(string) error {
	startWorker(t, g, ran, "env", "REDIS_URL=redis://"+g.other.RESP, outside.Program(t, "sidekiq"), "-r", "./report.rb")
	return startShell(t, g, "env", "REDIS_URL=redis://"+g.home.RESP, outside.Program(t, "ruby"), "jobs/report.rb").addJob
}

func celeryQueue(t *testing.T, g *grid, ran *jobLog) func(string) error {
	celery, err := filepath.EvalSymlinks(outside.Program(t, "celery"))
	require.NoError(t, err)
	python := filepath.Join(filepath.Dir(celery), "python3")
	// It has a database of its own, as is usual beside other libraries.
	startWorker(t, g, ran, "env", "BROKER=redis://"+g.other.RESP+"/1", python, "-B", celery, "-A", "tasks", "worker")
	return startShell(t, g, "env", "BROKER=redis://"+g.home.RESP+"/1", python, "jobs/tasks.py").addJob
}

func bullQueue(t *testing.T, g *grid, ran *jobLog) func(string) error {
	if _, err := os.Stat("node_modules/bullmq"); err != nil {
		outside.Missing(t, err)
	}
	startWorker(t, g, ran, outside.Program(t, "node"), "bullmq.js", "work", g.other.RESP)
	return startShell(t, g, "node", "jobs/bullmq.js", "add", g.home.RESP).addJob
}

// startWorker runs a program of the folder jobs until the test ends. It must then stop cleanly.
func startWorker(t *testing.T, g *grid, ran *jobLog, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "jobs", ran, ran
	worker, err := rig.Start(t.Name(), cmd)
	require.NoError(t, err)
	t.Cleanup(func() {
		defer worker.Kill()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(g.ctx), patience/4)
		defer cancel()
		assert.NoError(t, worker.Stop(ctx))
	})
}

func (s shell) addJob(name string) error {
	reply, err := s.ask(name)
	return expect("add "+name, "OK", reply, err)
}
