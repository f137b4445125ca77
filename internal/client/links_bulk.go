package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"terse/internal/link"
	"terse/internal/link/transfer"
)

// ListLinks reads one page of links, newest first.
func (c *Client) ListLinks(ctx context.Context, query link.Query) (Response[link.Page], error) {
	return Do[link.Page](ctx, c, Request{Method: http.MethodGet, Path: "/v1/links", Query: encodeListQuery(query)})
}

// Export yields the pages of the links that filter selects, and stops after an error. It
// retries during an outage, and calls onRetry with the cause before each retry.
func (c *Client) Export(
	ctx context.Context, filter link.Filter, onRetry func(error),
) iter.Seq2[[]transfer.Entry, error] {
	return func(yield func([]transfer.Entry, error) bool) {
		query := link.Query{Filter: filter}
		for {
			request := Request{Method: http.MethodGet, Path: "/v1/export", Query: encodeListQuery(query)}
			var page Response[transfer.ExportPage]
			err := RetryThroughOutage(ctx, onRetry, func() (err error) {
				page, err = Do[transfer.ExportPage](ctx, c, request)
				return err
			})
			if !yield(page.Value.Links, err) || err != nil || page.Value.Next == "" {
				return
			}
			query.Cursor = page.Value.Next
		}
	}
}

func encodeListQuery(query link.Query) url.Values {
	values := url.Values{}
	setIfNotEmpty(values, "owner", query.Owner)
	setIfNotEmpty(values, "tag", query.Tag)
	setIfNotEmpty(values, "domain", query.Domain)
	setIfNotEmpty(values, "destinationHost", query.DestinationHost)
	setIfNotEmpty(values, "q", query.Q)
	setIfNotEmpty(values, "cursor", query.Cursor)
	if query.Limit != 0 {
		values.Set("limit", strconv.Itoa(query.Limit))
	}
	if query.Clicks {
		values.Set("clicks", "true")
	}
	return values
}

// A BulkRequest requests one change, by Patch, ToHost or Delete, to a page of links.
type BulkRequest struct {
	Filter link.Filter `json:"filter"`
	All    bool        `json:"all,omitzero"`
	Cursor string      `json:"cursor,omitzero"`
	Patch  Patch       `json:"patch,omitzero"`
	ToHost string      `json:"toHost,omitzero"`
	Delete bool        `json:"delete,omitzero"`
	DryRun bool        `json:"dryRun,omitzero"`
}

// ChangeLinks changes one page of links. It is idempotent.
func (c *Client) ChangeLinks(ctx context.Context, bulk BulkRequest) (Response[link.BulkPage], error) {
	request := Request{Method: http.MethodPost, Path: "/v1/links/bulk", Header: NewIdempotencyHeader(), JSON: bulk}
	return Do[link.BulkPage](ctx, c, request)
}
