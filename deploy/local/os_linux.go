package local

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

func newParentDeathAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// waitUntilStopped waits until every thread of a child has stopped, which on a busy
// machine is well after the signal was sent.
func waitUntilStopped(pid int) {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// hasDirectIO reports whether dir's file system accepts O_DIRECT.
func hasDirectIO(dir string) bool {
	probe := filepath.Join(dir, "direct-io")
	defer os.Remove(probe)
	file, err := os.OpenFile(probe, os.O_WRONLY|os.O_CREATE|syscall.O_DIRECT, 0o600)
	if err != nil {
		return !errors.Is(err, syscall.EINVAL)
	}
	return file.Close() == nil
}
