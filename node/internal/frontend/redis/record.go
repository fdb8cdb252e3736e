package redis

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/usage"
)

// recorder counts and times a connection's commands. It reads the clock when input arrives
// and after each trip, and publishes once a batch.
type recorder struct {
	conn  *conn
	tally usage.Tally
	// latest is the name of the last command that was read, and readAt is when.
	latest string
	readAt time.Duration
	// lapBegan is when the commands that are yet to be timed began.
	lapBegan time.Duration
	// args has the first few arguments of each command in the batch, in case it is slow.
	args [][]byte
}

// label says what command a step is. A step without one is not counted.
type label struct {
	cmd *command.Command
	// It has so many args, and the recorder has the first of them from an index on.
	args, argsAt int32
}

func (r *recorder) totals() *usage.Totals { return &r.conn.listener.usage }

// begin follows a read.
func (r *recorder) begin() {
	r.readAt = r.conn.listener.now()
	r.lapBegan = r.readAt - r.conn.sock.stalled
}

// lap returns the time since the last one, apart from any spent waiting for the client to read.
func (r *recorder) lap() time.Duration {
	began := r.lapBegan
	r.lapBegan = r.conn.listener.now() - r.conn.sock.stalled
	return r.lapBegan - began
}

// label keeps what is to be known of a command that joins the batch.
func (r *recorder) label(cmd *command.Command, args [][]byte) label {
	l := label{cmd, int32(len(args)), int32(len(r.args))}
	r.args = append(r.args, args[:min(len(args), slowArgs)]...)
	return l
}

// rejected counts the latest command, which is not going to run.
func (r *recorder) rejected(err error) { r.totals().Reject(r.latest, command.Failure(err).Bytes) }

// answered counts what a command has found, and whether it has failed.
func (r *recorder) answered(cmd *command.Command, ops []kv.Op, results []kv.Result, value *reply.Value) {
	for i := 0; i < len(results) && !cmd.Is(command.Immediate); i++ { // An EXEC leaves that to its commands.
		r.tally.Count(&ops[i], &results[i])
	}
	if value.Kind == reply.KindError {
		r.totals().Fail(cmd.Name, value.Bytes)
	}
}

// tripEnded shares the time of a trip among its steps.
func (r *recorder) tripEnded(steps []step) {
	took := r.lap()
	each := took / time.Duration(len(steps))
	for rest := steps; len(rest) > 0; {
		cmd, alike := rest[0].cmd, 1
		for alike < len(rest) && rest[alike].cmd == cmd {
			alike++
		}
		if rest = rest[alike:]; cmd != nil {
			r.tally.Add(cmd.Name, alike, each*time.Duration(alike))
		}
	}
	if took < r.conn.listener.cfg.SlowLog {
		return
	}
	if s := likeliestToBeSlow(steps); s.cmd != nil {
		r.conn.logSlow(took, r.args[s.argsAt:][:min(s.args, slowArgs)], int(s.args), len(steps)-1)
	}
}

// likeliestToBeSlow prefers a step that does more than fetch or set keys, and then one with many.
func likeliestToBeSlow(steps []step) label {
	best := &steps[0]
	for i := range steps {
		if s := &steps[i]; s.kind > best.kind || s.kind == best.kind && s.to-s.from > best.to-best.from {
			best = s
		}
	}
	return best.label
}

// ran counts a command that has run by itself.
func (r *recorder) ran(cmd *command.Command, args [][]byte) {
	if cmd.Is(command.Pure) { // It takes no longer than a look at the clock.
		r.tally.Add(cmd.Name, 1, 0)
		return
	}
	took := r.lap()
	r.tally.Add(cmd.Name, 1, took)
	if took >= r.conn.listener.cfg.SlowLog && !cmd.Is(command.NoAuth) { // Those have passwords.
		r.conn.logSlow(took, args[:min(len(args), slowArgs)], len(args), 0)
	}
}

// publish shows others what the connection has done. Its batch must be empty.
func (r *recorder) publish() {
	clear(r.args)
	r.args = r.args[:0]
	r.totals().Publish(&r.tally)
	r.conn.publishActivity()
}
