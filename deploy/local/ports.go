package local

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
)

const (
	loopback = "127.0.0.1"
	// Servers get ports below the kernel's ephemeral range, so that an outgoing
	// connection cannot take a server's port while it starts or restarts.
	minPort = 18000
	maxPort = 32000
	// maxPortAttempts is the number of random port ranges tried before giving up.
	maxPortAttempts = 100
)

// forkLock keeps a fork from overlapping a port probe. A child holds its
// parent's sockets until it execs, which makes a free port appear to be in use.
var forkLock sync.Mutex

// FindFreePorts returns the first of count consecutive free ports.
func FindFreePorts(count int) (int, error) {
	var err error
	for range maxPortAttempts {
		first := minPort + rand.IntN(maxPort-minPort-count)
		addrs := make([]string, count)
		for i := range addrs {
			addrs[i] = formatAddress(loopback, first+i)
		}
		err = CheckPortsFree(addrs...)
		if err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("found no %d consecutive free ports in %d attempts: %w", count, maxPortAttempts, err)
}

// CheckPortsFree returns an error if any of addrs cannot be listened on.
func CheckPortsFree(addrs ...string) error {
	forkLock.Lock()
	defer forkLock.Unlock()
	for _, addr := range addrs {
		listener, err := net.Listen("tcp", addr)
		if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%s is in use by another program: stop that first", addr)
		} else if err != nil {
			return err
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

func formatAddress(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
