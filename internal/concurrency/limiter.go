// Package concurrency provides a bounded semaphore and per-key shared state.
package concurrency

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrOverloaded means that a Limiter's queue was full, or that MaxWait passed.
var ErrOverloaded = errors.New("concurrency limit exceeded")

// Limits configure a Limiter.
type Limits struct {
	// MaxInFlight is the number of slots.
	MaxInFlight int
	// MaxQueued is the number of callers that may wait for a slot. 0 means any number.
	MaxQueued int
	// MaxWait is how long a caller may wait for a slot. 0 means until its context ends.
	MaxWait time.Duration
}

// A Limiter is a semaphore with an optional bound on its wait queue. With one
// slot it is a mutex whose acquisition can be cancelled.
type Limiter struct {
	limits      Limits
	slots       chan struct{}
	queuedCount atomic.Int64
}

// NewLimiter returns a Limiter with every slot free.
func NewLimiter(limits Limits) *Limiter {
	return &Limiter{limits: limits, slots: make(chan struct{}, limits.MaxInFlight)}
}

// TryAcquire takes a slot if one is free, and reports whether it did.
func (l *Limiter) TryAcquire() bool {
	select {
	case l.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// Acquire takes a slot, or returns ErrOverloaded or ctx's error. It takes a
// free slot even if ctx has ended.
func (l *Limiter) Acquire(ctx context.Context) error {
	if l.TryAcquire() {
		return nil
	}
	queuedCount := l.queuedCount.Add(1)
	defer l.queuedCount.Add(-1)
	if l.limits.MaxQueued > 0 && queuedCount > int64(l.limits.MaxQueued) {
		return ErrOverloaded
	}
	var timeout <-chan time.Time
	if l.limits.MaxWait > 0 {
		timeout = time.After(l.limits.MaxWait)
	}
	select {
	case l.slots <- struct{}{}:
		return nil
	case <-timeout:
		return ErrOverloaded
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release frees a slot that Acquire or TryAcquire took.
func (l *Limiter) Release() { <-l.slots }

// QueuedCount returns the number of callers that are waiting for a slot.
func (l *Limiter) QueuedCount() int { return int(l.queuedCount.Load()) }

// InFlightCount returns the number of slots that are taken.
func (l *Limiter) InFlightCount() int { return len(l.slots) }
