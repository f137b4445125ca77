package reshard

import (
	"context"
	"sync/atomic"

	"golang.org/x/time/rate"
)

const (
	// maxPageSize bounds the rows of a page at high rates, and thus its memory.
	maxPageSize = 4096
	// pagesPerSecond keeps the load even, and makes a change of rate take effect quickly.
	pagesPerSecond = 10
)

// A throttle is a token bucket whose rate can be changed.
//
// Each rate gets a new limiter. With a single limiter, tokens reserved at a high
// rate would be repaid at a lower one, in a wait that no later rate could shorten.
type throttle struct {
	limiter atomic.Pointer[rate.Limiter]
}

// setRate sets the rate limit. 0 means no limit.
func (t *throttle) setRate(rowsPerSecond int) {
	limit := rate.Inf
	pageSize := maxPageSize
	if rowsPerSecond != 0 {
		limit = rate.Limit(rowsPerSecond)
		pageSize = min(max(1, rowsPerSecond/pagesPerSecond), maxPageSize)
	}
	if current := t.limiter.Load(); current == nil || current.Limit() != limit {
		t.limiter.Store(rate.NewLimiter(limit, pageSize))
	}
}

func (t *throttle) getPageSize() int { return t.limiter.Load().Burst() }

func (t *throttle) waitForTokens(ctx context.Context, tokenCount int) error {
	for tokenCount > 0 {
		limiter := t.limiter.Load()
		batchSize := min(tokenCount, limiter.Burst())
		if err := limiter.WaitN(ctx, batchSize); err != nil {
			return err
		}
		tokenCount -= batchSize
	}
	return nil
}
