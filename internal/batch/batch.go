// Package batch implements group commit: concurrent calls share one flush.
package batch

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"terse/internal/concurrency"
)

var errFlushPanicked = errors.New("the batch's flush function panicked")

// A Batcher passes items to its flush function in batches. The caller that opens a batch
// flushes it on its own goroutine, as soon as a flush slot is free. Callers that arrive
// before then join that batch. There is no timer, so a single caller is not delayed.
type Batcher[T any] struct {
	flush   func([]T) error
	maxSize int
	slots   *concurrency.Limiter

	mu        sync.Mutex
	openBatch *batch[T] // nil if no batch accepts items
}

type batch[T any] struct {
	items []T
	done  chan struct{}
	err   error
}

// New returns a Batcher that runs at most maxConcurrentFlushes flushes at a time. It starts a
// new batch instead of growing one past maxSize items, but never splits the items of one
// Submit. flush must enforce its own timeout.
func New[T any](maxConcurrentFlushes, maxSize int, flush func([]T) error) *Batcher[T] {
	slots := concurrency.NewLimiter(concurrency.Limits{MaxInFlight: maxConcurrentFlushes})
	return &Batcher[T]{flush: flush, maxSize: maxSize, slots: slots}
}

// Submit adds items to one batch and returns the result of flushing it.
func (b *Batcher[T]) Submit(items ...T) error {
	b.mu.Lock()
	isLeader := b.openBatch == nil || len(b.openBatch.items)+len(items) > b.maxSize
	if isLeader {
		b.openBatch = &batch[T]{done: make(chan struct{})}
	}
	pending := b.openBatch
	pending.items = append(pending.items, items...)
	b.mu.Unlock()

	if isLeader {
		b.flushBatch(pending)
	}
	<-pending.done
	return pending.err
}

func (b *Batcher[T]) flushBatch(pending *batch[T]) {
	_ = b.slots.Acquire(context.Background()) // cannot fail: the wait is unbounded
	defer func() {
		b.slots.Release()
		close(pending.done)
	}()
	runtime.Gosched() // callers that are already runnable join this batch

	b.mu.Lock()
	if b.openBatch == pending {
		b.openBatch = nil
	}
	b.mu.Unlock()
	pending.err = errFlushPanicked // remains if flush panics
	pending.err = b.flush(pending.items)
}
