// Package local runs Cassandra, Redis and Terse as real processes on loopback,
// with no containers. `make cluster` and the tests share it.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// startTimeout allows for several JVMs that start together on a busy machine.
	startTimeout = 3 * time.Minute
	// stopTimeout is how long a process may take to exit after a signal.
	stopTimeout  = 30 * time.Second
	pollInterval = 25 * time.Millisecond
	// logTailLineCount is the number of log lines quoted when a server fails to start.
	logTailLineCount = 15
)

// ErrShared is returned by an attempt to pause, stop or reconfigure a server that other tests use.
var ErrShared = errors.New("the server is shared with other tests: start a dedicated one with package localtest")

// A Process is one server, which can be killed and restarted on the same
// addresses and data. On Linux it is killed when its parent exits, unless it is detached.
type Process struct {
	// Addr is the client address.
	Addr string

	name        string
	dir         string // holds its log and its PID file
	argv        []string
	env         []string
	listenAddrs []string // every address that it binds
	isDetached  bool
	isShared    bool // see ErrShared
	checkReady  func(context.Context) error

	mu     sync.Mutex
	child  *os.Process // nil if this program has not started it
	exited chan struct{}
}

// PID returns the ID of the latest process, or 0 if another program started it.
func (p *Process) PID() int {
	if child, _ := p.getChild(); child != nil {
		return child.Pid
	}
	return 0
}

// LogFile returns the path of the file that collects the output of every run.
func (p *Process) LogFile() string { return filepath.Join(p.dir, "server.log") }

// Pause sends SIGSTOP. The process's connections stay open but do not respond.
func (p *Process) Pause() error {
	if err := p.sendSignal(syscall.SIGSTOP); err != nil {
		return err
	}
	waitUntilStopped(p.PID())
	return nil
}

// Resume undoes Pause.
func (p *Process) Resume() error { return p.sendSignal(syscall.SIGCONT) }

// Kill sends SIGKILL and waits until the process has exited.
func (p *Process) Kill() error { return p.terminate(syscall.SIGKILL) }

// Stop sends SIGTERM, and SIGKILL if the process has not exited after stopTimeout.
func (p *Process) Stop() error {
	if p.terminate(syscall.SIGTERM, syscall.SIGCONT) == nil {
		return nil
	}
	return p.Kill()
}

// Restart kills the process if it runs, starts it and waits until it is ready.
func (p *Process) Restart(ctx context.Context) error {
	if err := p.Kill(); err != nil {
		return err
	}
	return startAll(ctx, p)
}

func (p *Process) getChild() (*os.Process, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.child, p.exited
}

func (p *Process) checkNotShared() error {
	if p.isShared {
		return fmt.Errorf("%s: %w", p.name, ErrShared)
	}
	return nil
}

func (p *Process) sendSignal(signal syscall.Signal) error {
	if err := p.checkNotShared(); err != nil {
		return err
	}
	child, _ := p.getChild()
	if child == nil {
		return os.ErrProcessDone
	}
	return child.Signal(signal)
}

// terminate sends signals in order, and waits until the process has exited.
func (p *Process) terminate(signals ...syscall.Signal) error {
	if err := p.checkNotShared(); err != nil {
		return err
	}
	child, exited := p.getChild()
	if child == nil {
		return nil
	}
	for _, signal := range signals {
		if err := child.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	select {
	case <-exited:
		return nil
	case <-time.After(stopTimeout):
		return fmt.Errorf("%s (pid %d) did not exit within %s", p.name, child.Pid, stopTimeout)
	}
}

// startAll starts processes and waits until all are ready. On failure it kills them all.
func startAll(ctx context.Context, processes ...*Process) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, runConcurrently(processes, (*Process).Kill))
		}
	}()
	for _, p := range processes {
		if err := p.spawn(); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	for _, p := range processes {
		if err := p.waitUntil(ctx, p.checkReady); err != nil {
			return err
		}
	}
	return nil
}

// spawn starts the process, unless an earlier detached run is still running.
func (p *Process) spawn() error {
	if p.isDetached && IsRunning(p.dir) {
		return nil
	}
	if err := CheckPortsFree(p.listenAddrs...); err != nil {
		return err
	}
	log, err := os.OpenFile(p.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	cmd.Stdout = log
	cmd.Stderr = log
	if p.isDetached {
		return p.runDetached(cmd)
	}
	cmd.SysProcAttr = newParentDeathAttributes()
	return p.run(cmd)
}

func (p *Process) run(cmd *exec.Cmd) error {
	started := make(chan error)
	exited := make(chan struct{})
	go func() {
		// Linux kills the child when the thread that forked it exits, so this
		// goroutine keeps that thread for as long as the child runs.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		forkLock.Lock()
		err := cmd.Start()
		forkLock.Unlock()
		started <- err
		_ = cmd.Wait() // the log has the reason for the exit
	}()
	if err := <-started; err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.child = cmd.Process
	p.exited = exited
	return nil
}

// waitUntil polls check until it returns nil, the process exits or startTimeout passes.
func (p *Process) waitUntil(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	_, exited := p.getChild()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("%s exited; %s", p.name, p.readLogTail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %w; %s", p.name, ctx.Err(), err, p.readLogTail())
		case <-time.After(pollInterval):
		}
	}
}

func (p *Process) readLogTail() string {
	log, err := os.ReadFile(p.LogFile())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return p.LogFile() + " ends with:\n" + strings.Join(lines[max(0, len(lines)-logTailLineCount):], "\n")
}

// runConcurrently calls action on each of items in its own goroutine, and joins the errors.
func runConcurrently[T any](items []T, action func(T) error) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = action(item) })
	}
	group.Wait()
	return errors.Join(errs...)
}
