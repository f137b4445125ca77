package client

import (
	"context"
	"net/http"

	"terse/internal/reindex"
)

// RebuildIndexPage requests one page of an index rebuild. It retries during an
// outage, and calls onRetry with the cause before each retry.
func (c *Client) RebuildIndexPage(
	ctx context.Context, page reindex.Request, onRetry func(error),
) (response Response[reindex.Progress], err error) {
	request := Request{Method: http.MethodPost, Path: "/v1/index/rebuild", JSON: page}
	err = RetryThroughOutage(ctx, onRetry, func() (err error) {
		response, err = Do[reindex.Progress](ctx, c, request)
		return err
	})
	return response, err
}
