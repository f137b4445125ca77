package concurrency

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"terse/internal/testutil"
)

func TestAcquireRejectsCallerPastMaxQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := NewLimiter(Limits{MaxInFlight: 1, MaxQueued: 1})
		testutil.RequireNoError(t, limiter.Acquire(t.Context()))
		queuedResult := make(chan error)
		go func() { queuedResult <- limiter.Acquire(t.Context()) }()
		synctest.Wait()

		if err := limiter.Acquire(t.Context()); !errors.Is(err, ErrOverloaded) {
			t.Errorf("Acquire with a full queue returned %v, expected ErrOverloaded", err)
		}
		limiter.Release()
		testutil.RequireNoError(t, <-queuedResult)
		if limiter.TryAcquire() || limiter.QueuedCount() != 0 {
			t.Error("the queued caller does not hold the only slot")
		}
	})
}

func TestAcquireStopsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := NewLimiter(Limits{MaxInFlight: 1, MaxWait: time.Minute})
		testutil.RequireNoError(t, limiter.Acquire(t.Context()))
		if err := limiter.Acquire(t.Context()); !errors.Is(err, ErrOverloaded) {
			t.Errorf("Acquire past MaxWait returned %v, expected ErrOverloaded", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := limiter.Acquire(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Acquire past its deadline returned %v, expected DeadlineExceeded", err)
		}
	})
}

func TestKeyedSharesValueUntilLastRelease(t *testing.T) {
	keyed := NewKeyed(func(key string) *string { return &key })
	first := keyed.Retain("a")
	if keyed.Retain("a") != first || keyed.Retain("b") == first {
		t.Fatal("Retain did not return one value for each key")
	}
	keyed.Release("b")
	keyed.Release("a")
	if keyed.Len() != 1 {
		t.Fatalf("Len() = %d with one user left, expected 1", keyed.Len())
	}
	keyed.Release("a")
	if keyed.Len() != 0 {
		t.Fatalf("Len() = %d after the last Release, expected 0", keyed.Len())
	}
}
