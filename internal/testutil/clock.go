package testutil

import (
	"sync"
	"time"
)

// A Clock is an injectable time source. The zero value follows the system clock.
type Clock struct {
	mu       sync.Mutex
	frozenAt time.Time // zero while the clock runs
	offset   time.Duration
}

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozenAt.IsZero() {
		return time.Now().Add(c.offset)
	}
	return c.frozenAt.Add(c.offset)
}

// Set stops the clock at now.
func (c *Clock) Set(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozenAt = now
	c.offset = 0
}

// Advance moves the clock by duration, whether it runs or is stopped.
func (c *Clock) Advance(duration time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset += duration
}
