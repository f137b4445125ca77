package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// copyText writes the text that request returns to out. A paste is immutable, so
// after a truncated response it repeats the request and skips what it has written.
func (c *Client) copyText(ctx context.Context, out io.Writer, request Request) error {
	download := &textDownload{out: out}
	for attempt := 1; ; attempt++ {
		retryable, err := download.fetchRemainder(ctx, c, request)
		if err == nil {
			return nil
		}
		if !retryable || attempt == maxAttempts {
			if download.writtenBytes > 0 {
				return fmt.Errorf("the text was truncated after %d bytes: %w", download.writtenBytes, err)
			}
			return err
		}
		if err := retryBackoff.Sleep(ctx, attempt); err != nil {
			return err
		}
	}
}

// A textDownload is a writer that records its progress across attempts.
type textDownload struct {
	out          io.Writer
	writtenBytes int64
	writeErr     error
}

func (d *textDownload) Write(data []byte) (count int, err error) {
	count, d.writeErr = d.out.Write(data)
	d.writtenBytes += int64(count)
	return count, d.writeErr
}

func (d *textDownload) fetchRemainder(ctx context.Context, c *Client, request Request) (retryable bool, err error) {
	response, err := c.Send(ctx, request)
	if err != nil {
		// A reveal that got 503 may have consumed the paste. Ignore Retry-After, by which the retry token expires.
		return request.Method == http.MethodPost && GetStatus(err) == http.StatusServiceUnavailable, err
	}
	defer response.Body.Close()
	_, err = io.CopyN(io.Discard, response.Body, d.writtenBytes)
	if err == nil {
		_, err = io.Copy(d, response.Body)
	}
	return d.writeErr == nil, err
}
