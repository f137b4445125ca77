//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"terse/deploy/local"
	"terse/internal/retry"
)

// Fields of /proc/PID/status.
const (
	residentField = "VmRSS"
	peakField     = "VmHWM"
)

const listenPollInterval = 20 * time.Millisecond

// selectCores returns the first two cores that this process may use.
func selectCores() (cores [2]int, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return cores, err
	}
	if allowed.Count() < len(cores) {
		return cores, fmt.Errorf("the comparison needs 2 cores, and %d is available", allowed.Count())
	}
	selectedCount := 0
	for core := 0; selectedCount < len(cores); core++ {
		if allowed.IsSet(core) {
			cores[selectedCount] = core
			selectedCount++
		}
	}
	// Setting it keeps the runtime from lowering it when this process is pinned. Two loads may run concurrently.
	runtime.GOMAXPROCS(len(cores))
	return cores, nil
}

// setAffinity restricts every thread of a process to cores. Later threads inherit the
// affinity, and the second pass covers any that was created during the first.
func setAffinity(pid int, cores []int) error {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	for range 2 {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if err := unix.SchedSetaffinity(id, &set); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	return nil
}

// readCPUTime sums the processes' CPU clocks, which count nanoseconds where /proc counts ticks.
// Like readMemoryMB it ignores errors, because a dead server is detected by its failed requests.
func (s *server) readCPUTime() (total time.Duration) {
	for _, pid := range s.listPIDs() {
		clockID := int32(^pid<<3 | 2) // as clock_getcpuclockid computes it
		var cpuTime unix.Timespec
		_ = unix.ClockGettime(clockID, &cpuTime)
		total += time.Duration(cpuTime.Nano())
	}
	return total
}

func (s *server) readTotalMemoryMB() (total float64) {
	for _, pid := range s.listPIDs() {
		total += readMemoryMB(pid, residentField)
	}
	return total
}

func readMemoryMB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, _ = fmt.Sscan(value, &kibibytes)
	return kibibytes * 1024 / 1e6
}

// resetPeakMemory resets peakField to the current resident size, as proc_pid_clear_refs(5) describes.
func (s *server) resetPeakMemory() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.pid), []byte("5"), 0)
}

func findFreeAddress() (string, error) {
	port, err := local.FindFreePorts(1)
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), err
}

// startProcess runs a baseline until the run ends, and waits until it listens on address.
func (r *benchmarkRun) startProcess(ctx context.Context, s *server, address string, argv ...string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.dir
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // its stderr has the reason
		cancel(fmt.Errorf("%s exited before it listened on %s", argv[0], address))
	}()
	r.stopFuncs = append(r.stopFuncs, func() error {
		_ = cmd.Process.Kill() // it may have exited already
		<-exited
		return nil
	})
	s.url = "http://" + address
	s.pid = cmd.Process.Pid
	err := retry.Poll(ctx, listenPollInterval, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}
