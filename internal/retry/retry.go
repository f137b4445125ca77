// Package retry provides context-aware sleeping, exponential backoff and polling.
package retry

import (
	"cmp"
	"context"
	"time"
)

// Sleep waits for duration. If ctx ends first, it returns ctx's cause.
func Sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// defaultMultiplier applies to a Backoff whose Multiplier is 0.
const defaultMultiplier = 2

// Backoff is a schedule of exponentially growing delays. It holds no state.
type Backoff struct {
	// Initial is the first delay, and Max the longest. Both are required.
	Initial, Max time.Duration
	// Multiplier is the growth from one delay to the next. 0 means 2.
	Multiplier int
}

// GetDelay returns the delay before a retry that follows retryCount earlier retries.
func (b Backoff) GetDelay(retryCount int) time.Duration {
	multiplier := cmp.Or(b.Multiplier, defaultMultiplier)
	delay := b.Initial
	for ; retryCount > 0 && delay < b.Max; retryCount-- {
		delay *= time.Duration(multiplier)
	}
	return min(delay, b.Max)
}

// Sleep waits for GetDelay(retryCount). If ctx ends first, it returns ctx's cause.
func (b Backoff) Sleep(ctx context.Context, retryCount int) error {
	return Sleep(ctx, b.GetDelay(retryCount))
}

// Poll calls attempt every interval until it returns nil. If ctx ends first,
// Poll returns the error of the last attempt.
func Poll(ctx context.Context, interval time.Duration, attempt func() error) error {
	for {
		err := attempt()
		if err == nil || Sleep(ctx, interval) != nil {
			return err
		}
	}
}
