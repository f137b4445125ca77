package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"terse/internal/backup"
)

// Backup streams a backup from the server. Only its trailer shows whether it is complete.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	response, err := c.Send(ctx, Request{Method: http.MethodPost, Path: "/v1/backup"})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Restore uploads a backup, with no timeout.
func (c *Client) Restore(
	ctx context.Context, file io.Reader, options backup.RestoreOptions,
) (Response[backup.RestoreResult], error) {
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	request := Request{Method: http.MethodPost, Path: "/v1/restore", Header: header, Body: file}
	request.Query = url.Values{
		"oneTimePastes": {strconv.FormatBool(options.OneTimePastes)},
		"oneTimeLinks":  {strconv.FormatBool(options.OneTimeLinks)},
	}
	return doWithoutTimeout[backup.RestoreResult](ctx, c, request)
}
