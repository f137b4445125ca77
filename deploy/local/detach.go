package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"terse/internal/retry"
)

// A detached server outlives the program that starts it. It inherits a lock on
// its PID file, which the kernel releases when it exits. The PID is therefore
// valid exactly while the file is locked, and a reused PID is never signalled.
const pidFile = "server.pid"

func (p *Process) runDetached(cmd *exec.Cmd) error {
	file, err := lockFile(filepath.Join(p.dir, pidFile), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Truncate(0); err != nil {
		return err
	}
	cmd.ExtraFiles = []*os.File{file}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := p.run(cmd); err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, p.PID())
	return err
}

// getDetachedPID returns the PID of the server that runs in dir, or 0.
func getDetachedPID(dir string) int {
	path := filepath.Join(dir, pidFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return 0
	}
	file, err := lockFile(path, syscall.LOCK_SH|syscall.LOCK_NB)
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		_ = file.Close()
		return 0
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(pid, 0)
}

// IsRunning reports whether a detached server runs in dir.
func IsRunning(dir string) bool { return getDetachedPID(dir) != 0 }

// StopDetached stops the detached servers in the immediate subdirectories of
// parent, and returns their number.
func StopDetached(parent string) (int, error) {
	entries, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return 0, err
	}
	var running []string
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); IsRunning(dir) {
			running = append(running, dir)
		}
	}
	return len(running), runConcurrently(running, stopDetached)
}

func stopDetached(dir string) error {
	for _, signals := range [][]syscall.Signal{{syscall.SIGTERM, syscall.SIGCONT}, {syscall.SIGKILL}} {
		for _, signal := range signals {
			if pid := getDetachedPID(dir); pid != 0 {
				_ = syscall.Kill(pid, signal) // IsRunning shows whether the signal worked
			}
		}
		if waitUntilExited(dir) == nil {
			return nil
		}
	}
	return fmt.Errorf("the server in %s (pid %d) did not exit within %s of SIGKILL",
		dir, getDetachedPID(dir), stopTimeout)
}

func waitUntilExited(dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return retry.Poll(ctx, pollInterval, func() error {
		if IsRunning(dir) {
			return errors.New("the server is still running")
		}
		return nil
	})
}
