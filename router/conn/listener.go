// Package conn gives fasthttp connections that cost less than the standard ones.
//
// Setting read, write and idle deadlines for each request would take a tenth
// of a redirect's CPU. Here a connection only stores the second at which it
// expires, and one watchdog goroutine interrupts those that have expired.
package conn

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// tickInterval is the watchdog's period, and so the resolution of timeouts.
	tickInterval = time.Second
	// initialTimeout applies until the first SetTimeout.
	initialTimeout = time.Minute
	// acceptRetryDelay keeps Accept from spinning while descriptors or memory are exhausted.
	acceptRetryDelay = 50 * time.Millisecond
)

// A Listener accepts connections and enforces their timeouts.
type Listener struct {
	acceptor
	tick atomic.Int64 // the coarse clock, which the watchdog advances

	mu            sync.Mutex
	conns         map[*Conn]struct{}
	parkedConns   map[*Conn]struct{}
	unparkedConns []*Conn // queued for Accept
	isClosed      bool
}

type acceptor interface {
	net.Listener
	SetDeadline(time.Time) error
}

// Listen binds a TCP address. The watchdog exits once the Listener and all its
// connections are closed.
func Listen(ctx context.Context, address string) (*Listener, error) {
	config := net.ListenConfig{KeepAlive: -1} // the watchdog expires dead peers
	config.SetMultipathTCP(false)
	tcpListener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	l := &Listener{conns: map[*Conn]struct{}{}, parkedConns: map[*Conn]struct{}{}}
	l.acceptor, err = newAcceptor(tcpListener.(*net.TCPListener))
	if err != nil {
		return nil, err
	}
	go l.runWatchdog()
	return l, nil
}

// Accept returns the next connection, which is a *Conn. It retries when file
// descriptors are exhausted, since fasthttp would stop serving on that error.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		if c := l.popUnparkedConn(); c != nil {
			return c, nil
		}
		accepted, err := l.acceptor.Accept()
		switch {
		case err == nil:
			return l.registerConn(accepted), nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			_ = l.SetDeadline(time.Time{}) // unparkConn set it
		case isResourceExhausted(err):
			time.Sleep(acceptRetryDelay)
		default:
			return nil, err
		}
	}
}

func isResourceExhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.ENOBUFS) || errors.Is(err, syscall.ENOMEM)
}

func (l *Listener) registerConn(accepted net.Conn) *Conn {
	c := &Conn{Conn: accepted, listener: l}
	c.SetTimeout(initialTimeout)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[c] = struct{}{}
	return c
}

func (l *Listener) unregisterConn(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, c)
}

// Close stops accepting, and closes the parked connections. The others keep their timeouts.
func (l *Listener) Close() error {
	l.mu.Lock()
	l.isClosed = true
	for c := range l.parkedConns {
		c.expire()
	}
	unparkedConns := l.unparkedConns
	l.unparkedConns = nil
	l.mu.Unlock()
	for _, c := range unparkedConns {
		_ = c.Close()
	}
	return l.acceptor.Close()
}

// Len returns the number of open connections.
func (l *Listener) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.conns)
}

// ExpireAll makes every connection time out now.
func (l *Listener) ExpireAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		c.expire()
	}
}

func (l *Listener) runWatchdog() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for range ticker.C {
		tick := l.tick.Add(1)
		l.mu.Lock()
		for c := range l.conns {
			c.checkActivity(tick)
		}
		isFinished := l.isClosed && len(l.conns) == 0
		l.mu.Unlock()
		if isFinished {
			return
		}
	}
}
