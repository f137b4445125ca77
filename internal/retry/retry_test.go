package retry

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"
)

func TestSleepReturnsCauseOfCancellation(t *testing.T) {
	cause := errors.New("shutdown")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if err := Sleep(ctx, time.Hour); !errors.Is(err, cause) {
		t.Errorf("Sleep returned %v, expected %v", err, cause)
	}
}

func TestBackoffGetDelay(t *testing.T) {
	for _, test := range []struct {
		multiplier, retryCount int
		expected               time.Duration
	}{
		{0, 0, time.Second},
		{0, 3, 8 * time.Second},
		{4, 2, 16 * time.Second},
		{0, 6, time.Minute},
		{0, math.MaxInt, time.Minute},
	} {
		backoff := Backoff{Initial: time.Second, Max: time.Minute, Multiplier: test.multiplier}
		if delay := backoff.GetDelay(test.retryCount); delay != test.expected {
			t.Errorf("%+v.GetDelay(%d) = %v, expected %v", backoff, test.retryCount, delay, test.expected)
		}
	}
}

func TestPollStopsAtFirstSuccess(t *testing.T) {
	attemptCount := 0
	err := Poll(t.Context(), 0, func() error {
		attemptCount++
		if attemptCount < 3 {
			return errors.New("not ready")
		}
		return nil
	})
	if err != nil || attemptCount != 3 {
		t.Errorf("Poll returned %v after %d attempts, expected nil after 3", err, attemptCount)
	}
}

func TestPollReturnsLastErrorAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	failure := errors.New("not ready")
	if err := Poll(ctx, time.Hour, func() error { return failure }); !errors.Is(err, failure) {
		t.Errorf("Poll returned %v, expected %v", err, failure)
	}
}
