package client

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"syscall"
	"time"

	"terse/internal/retry"
)

const (
	// maxAttempts bounds the tries of one request, so that an interactive command fails within seconds.
	maxAttempts = 4
	// maxRetryAfter is the longest Retry-After that a request waits for. A longer one is returned as an error.
	maxRetryAfter = 15 * time.Second
)

var retryBackoff = retry.Backoff{Initial: 100 * time.Millisecond, Max: 10 * time.Second}

// NewIdempotencyHeader returns a header with a new idempotency key, which makes a create or a reveal safe to retry.
func NewIdempotencyHeader() http.Header { return http.Header{"Idempotency-Key": {rand.Text()}} }

// decideRetry reports whether, and after what delay, to retry a request that failed with
// err. A throttled request had no effect. One whose response was lost may have succeeded,
// so it is retried only if it is idempotent.
func decideRetry(request *http.Request, err error, attempt int) (delay time.Duration, shouldRetry bool) {
	isBodyConsumed := request.Body != nil && request.GetBody == nil
	if attempt == maxAttempts || isBodyConsumed {
		return 0, false
	}
	delay = retryBackoff.GetDelay(attempt)
	isResponseLost := isUnexpectedClose(err) || errors.Is(err, syscall.ECONNRESET)
	if responseErr, ok := errors.AsType[*Error](err); ok {
		if responseErr.Status == http.StatusTooManyRequests {
			return cmp.Or(responseErr.RetryAfter, delay), responseErr.RetryAfter <= maxRetryAfter
		}
		isResponseLost = responseErr.Status == http.StatusBadGateway || responseErr.Status == http.StatusGatewayTimeout
	}
	isIdempotent := request.Method == http.MethodGet || request.Header.Get("Idempotency-Key") != ""
	return delay, isResponseLost && isIdempotent
}

func isUnexpectedClose(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
