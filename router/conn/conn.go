package conn

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// expiredWriteTimeout leaves an expired connection time to send a 408.
	expiredWriteTimeout = time.Second
	// lingerTimeout is how long Close discards input: enough for the response to reach the client.
	lingerTimeout = time.Second
)

// pastDeadline interrupts a blocked call when it is set as a deadline.
var pastDeadline = time.Unix(1, 0)

// A Conn is a connection that is limited by SetTimeout instead of deadlines.
type Conn struct {
	net.Conn
	// Scratch holds buffers that the current request's handler may reuse.
	Scratch struct{ Name, Value, Line []byte }

	listener     *Listener
	expiryTick   atomic.Int64 // the last value of Listener.tick at which the connection is valid
	isExpired    atomic.Bool
	shouldLinger atomic.Bool

	readCount         atomic.Int32 // in the current tick
	wasReadInLastTick bool         // used only by the watchdog

	readMu  sync.Mutex
	socket  socket
	parking parkingState
}

// Unwrap returns the Conn underlying a connection, with or without TLS, that a Listener accepted.
func Unwrap(c net.Conn) *Conn {
	if tlsConn, ok := c.(*tls.Conn); ok {
		c = tlsConn.NetConn()
	}
	return c.(*Conn)
}

// SetTimeout makes reads and writes fail after timeout, or up to two seconds later.
func (c *Conn) SetTimeout(timeout time.Duration) {
	c.expiryTick.Store(c.listener.tick.Load() + int64(timeout/tickInterval) + 1)
}

// checkActivity expires the connection if its timeout has passed. If it has just become
// idle, it interrupts Read, which then parks it or leaves the socket's busy mode.
func (c *Conn) checkActivity(tick int64) {
	wasRead := c.readCount.Swap(0) > 0
	if tick > c.expiryTick.Load() {
		c.expire()
	} else if c.wasReadInLastTick && !wasRead {
		_ = c.SetReadDeadline(pastDeadline)
	}
	c.wasReadInLastTick = wasRead
}

func (c *Conn) expire() {
	if !c.isExpired.Swap(true) {
		_ = c.SetReadDeadline(pastDeadline)
		_ = c.SetWriteDeadline(time.Now().Add(expiredWriteTimeout))
	}
}

func (c *Conn) Read(buffer []byte) (int, error) {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	if c.parking.firstByte != nil {
		return c.parking.readFirstByte(buffer), nil
	}
	recentReadCount := c.readCount.Add(1)
	for {
		count, err := c.socket.read(c.Conn, buffer, recentReadCount)
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			return count, err
		}
		// Read clears the deadline and then loads isExpired; expire stores isExpired and
		// then sets the deadline. In any interleaving, Read observes one of the two.
		if c.SetReadDeadline(time.Time{}) != nil || c.isExpired.Load() {
			_ = c.SetReadDeadline(pastDeadline)
			return count, err
		}
		// The watchdog interrupted the read because the connection is idle.
		if c.parking.isAllowed {
			c.parking.isRequested.Store(true)
			return 0, io.EOF
		}
		recentReadCount = 0
	}
}

func (c *Conn) Write(data []byte) (int, error) { return c.socket.write(c.Conn, data) }

// MarkLastResponse declares that Close follows the next short write, so that both can share one packet.
func (c *Conn) MarkLastResponse() { corkWrites(c.Conn) }

// Close may be called while another goroutine reads.
func (c *Conn) Close() error {
	if c.parking.isRequested.Swap(false) && c.listener.parkConn(c) {
		return nil
	}
	if c.shouldLinger.Swap(false) {
		c.discardInput()
	}
	if !c.readMu.TryLock() {
		c.expire() // interrupts the reader
		c.readMu.Lock()
	}
	defer c.readMu.Unlock()
	c.socket.leaveBusyMode()
	c.listener.unregisterConn(c)
	return c.Conn.Close()
}

// LingerOnClose makes Close discard input for lingerTimeout first. Closing with
// unread input resets the connection, and the client may then lose the error response.
func (c *Conn) LingerOnClose() { c.shouldLinger.Store(true) }

func (c *Conn) discardInput() {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); !ok || tcp.CloseWrite() != nil {
		return
	}
	c.SetTimeout(lingerTimeout)
	_, _ = io.Copy(io.Discard, struct{ io.Reader }{c})
}
