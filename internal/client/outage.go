package client

import (
	"context"
	"errors"
	"net"
	"net/http"
	"syscall"
	"time"

	"terse/internal/retry"
)

// outageTimeout is how long one call of a long job waits for the service to recover.
const outageTimeout = 5 * time.Minute

// RetryThroughOutage retries an idempotent call during throttling, outages and restarts.
// onRetry, if not nil, receives the cause before each retry. Throttling restarts the timeout.
func RetryThroughOutage(ctx context.Context, onRetry func(error), call func() error) error {
	deadline := time.Now().Add(outageTimeout)
	for retryCount := 0; ; retryCount++ {
		err := call()
		delay := retryBackoff.GetDelay(retryCount)
		if responseErr, ok := errors.AsType[*Error](err); ok && responseErr.Status == http.StatusTooManyRequests {
			delay = max(delay, responseErr.RetryAfter)
			deadline = time.Now().Add(responseErr.RetryAfter + outageTimeout)
		} else if !isOutage(err) || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
		if onRetry != nil {
			onRetry(err)
		}
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

func isOutage(err error) bool {
	switch GetStatus(err) {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	_, isNetworkError := errors.AsType[*net.OpError](err)
	return isNetworkError || errors.Is(err, syscall.ECONNREFUSED) || isUnexpectedClose(err)
}
