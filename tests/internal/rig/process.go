package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Process is a running or finished child. Its methods are safe for concurrent use.
type Process struct {
	name   string
	cmd    *exec.Cmd
	output output
	exited chan struct{}
}

// Start runs cmd and captures whichever of its outputs the caller has not set.
// The name appears in errors. On Linux the child dies with this process.
func Start(name string, cmd *exec.Cmd) (*Process, error) {
	p := &Process{name: name, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.output
	}
	cmd.SysProcAttr = dieWithParent()
	cmd.WaitDelay = time.Second // a grandchild may hold the output open

	started := make(chan error)
	go func() {
		// To Linux the parent is the thread, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		forking.Lock()
		err := cmd.Start()
		forking.Unlock()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Logs returns the last few megabytes that the process has written.
func (p *Process) Logs() string { return p.output.String() }

// Signal sends a signal, such as SIGTERM.
func (p *Process) Signal(signal os.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return fmt.Errorf("signal %s: %w", p.name, err)
	}
	return nil
}

// Freeze stops the process without closing its connections, like a long pause.
func (p *Process) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() error { return p.Signal(syscall.SIGCONT) }

// Kill ends the process with SIGKILL, if it still runs, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	<-p.exited
}

// Stop sends SIGTERM and waits. An exit code other than 0 is an error.
func (p *Process) Stop(ctx context.Context) error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.succeed(ctx)
}

// succeed waits for the process to exit with code 0.
func (p *Process) succeed(ctx context.Context) error {
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		return p.failure(fmt.Errorf("exited with %v", p.cmd.ProcessState))
	}
	return err
}

// Wait returns the exit code, which is -1 if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (code int, err error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, p.failure(fmt.Errorf("still running: %w", ctx.Err()))
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Usage is what a process has consumed.
type Usage struct {
	// RSS and PeakRSS are resident memory in bytes: now, and at most so far.
	RSS, PeakRSS uint64
	// CPU is user and system time together, to the nearest clock tick.
	CPU time.Duration
}

// Usage measures a running process. It needs /proc, and so fails on macOS.
func (p *Process) Usage() (Usage, error) {
	usage, err := measure(p.PID())
	if err != nil {
		return Usage{}, fmt.Errorf("measure %s: %w", p.name, err)
	}
	return usage, nil
}

func measure(pid int) (Usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}, err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return Usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return Usage{}, err
	}
	return Usage{RSS: status.VmRSS, PeakRSS: status.VmHWM, CPU: time.Duration(stat.CPUTime() * float64(time.Second))}, nil
}

// failure adds the process's name and last words to an error.
func (p *Process) failure(err error) error {
	return fmt.Errorf("%s: %w\n%s", p.name, err, p.logTail())
}

func (p *Process) logTail() string {
	return fmt.Sprintf("--- end of the log of %s ---\n%s", p.name, p.output.tail())
}
