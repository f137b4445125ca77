package cassandra

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// maxSpareBufferBytes keeps one burst of writes from pinning a large buffer.
const maxSpareBufferBytes = 2 * maxBatchBytes

// A coalescingConn is a connection whose Write only queues. A caller therefore never
// blocks on a full socket past its deadline, and frames that arrive during one
// system call share the next. The driver's own coalescing waits on a timer,
// which makes a single request six times slower.
//
// The connection is closed if a flush takes longer than requestTimeout, which bounds the queue.
type coalescingConn struct {
	net.Conn
	stallTimer *stallTimer

	mu          sync.Mutex
	queued      []byte
	isFlushing  bool
	spareBuffer []byte // owned by the goroutine that flushes
}

func (c *coalescingConn) Write(frame []byte) (int, error) {
	c.stallTimer.start()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queued = append(c.queued, frame...)
	if !c.isFlushing {
		c.isFlushing = true
		go c.flushQueue()
	}
	return len(frame), nil
}

func (c *coalescingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 {
		c.stallTimer.reset()
	}
	return n, err
}

// SetWriteDeadline does nothing, because flushQueue sets its own deadline.
func (c *coalescingConn) SetWriteDeadline(time.Time) error { return nil }

func (c *coalescingConn) flushQueue() {
	for {
		frames := c.dequeueFrames()
		if frames == nil {
			return
		}
		err := c.Conn.SetWriteDeadline(time.Now().Add(requestTimeout))
		if err == nil {
			_, err = c.Conn.Write(frames)
		}
		if err != nil {
			_ = c.Close() // the driver's reader then fails every request in flight
		}
		if cap(frames) <= maxSpareBufferBytes {
			c.spareBuffer = frames[:0]
		}
	}
}

// dequeueFrames empties the queue. If it was empty, it ends the flush and returns nil.
func (c *coalescingConn) dequeueFrames() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queued) == 0 {
		c.isFlushing = false
		return nil
	}
	frames := c.queued
	c.queued = c.spareBuffer
	c.spareBuffer = nil
	return frames
}

// A stallTimer measures how long a host has sent nothing although a request is pending.
type stallTimer struct{ startedAt atomic.Pointer[time.Time] }

// start has no effect on a running timer.
func (t *stallTimer) start() {
	if t.startedAt.Load() == nil {
		t.startedAt.CompareAndSwap(nil, new(time.Now()))
	}
}

func (t *stallTimer) reset() { t.startedAt.Store(nil) }

func (t *stallTimer) hasExceeded(limit time.Duration) bool {
	startedAt := t.startedAt.Load()
	return startedAt != nil && time.Since(*startedAt) > limit
}
