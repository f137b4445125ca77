package request

import (
	"errors"
	"io"
	"net"

	"github.com/valyala/fasthttp"

	"terse/internal/problem"
	"terse/internal/units"
)

// defaultMaxBodySize limits a body unless its handler sets another limit. It
// fits the longest destination with every character escaped as JSON.
const defaultMaxBodySize = 256 * units.KiB

// UnknownLength is fasthttp's content length of a chunked body.
const UnknownLength = -1

// OpenBody returns the request body as a stream. Reads fail with a
// problem.Error if the body exceeds maxSize, times out or is truncated.
// description names the body in the size error, as in "a backup".
func (c *Context) OpenBody(maxSize units.Size, description string) (io.Reader, error) {
	body := &limitedBody{request: c, maxSize: maxSize, description: description}
	if int64(c.Request.Header.ContentLength()) > int64(maxSize) {
		return nil, body.newSizeError()
	}
	if encoding := c.GetHeader("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, problem.New(problem.Unsupported, "send the body without a Content-Encoding")
	}
	return body, nil
}

// ReadBody returns the whole body, under the default size limit.
func (c *Context) ReadBody() ([]byte, error) {
	return c.ReadBodyUpTo(defaultMaxBodySize, "a request's body")
}

// ReadBodyUpTo returns the whole of OpenBody's stream. It preallocates at most
// defaultMaxBodySize, so a false Content-Length cannot exhaust memory.
func (c *Context) ReadBodyUpTo(maxSize units.Size, description string) ([]byte, error) {
	body, err := c.OpenBody(maxSize, description)
	if err != nil {
		return nil, err
	}
	if length := c.Request.Header.ContentLength(); length >= 0 && length <= int(defaultMaxBodySize) {
		data := make([]byte, length)
		_, err := io.ReadFull(body, data)
		return data, err
	}
	return io.ReadAll(body)
}

// HasBody reports whether the request declares a body.
func HasBody(httpCtx *fasthttp.RequestCtx) bool {
	length := httpCtx.Request.Header.ContentLength()
	return length > 0 || length == UnknownLength
}

// HasLargeUnreadBody reports whether more than defaultMaxBodySize bytes of the body may be unread.
func (c *Context) HasLargeUnreadBody() bool {
	if c.reachedBodyEOF {
		return false
	}
	length := c.Request.Header.ContentLength()
	return length == UnknownLength || int64(length) > c.bodyBytesRead+int64(defaultMaxBodySize)
}

// IsTimeout reports whether err is a network timeout.
func IsTimeout(err error) bool {
	networkErr, ok := errors.AsType[net.Error](err)
	return ok && networkErr.Timeout()
}

type limitedBody struct {
	request     *Context
	maxSize     units.Size
	description string
}

func (b *limitedBody) Read(buffer []byte) (int, error) {
	c := b.request
	stream := c.RequestBodyStream()
	if stream == nil {
		return 0, io.EOF
	}
	count, err := stream.Read(buffer)
	c.bodyBytesRead += int64(count)
	switch {
	case c.bodyBytesRead > int64(b.maxSize):
		return 0, b.newSizeError()
	case err == nil:
		return count, nil
	case IsTimeout(err):
		return count, problem.New(problem.Timeout, "the body did not arrive in time")
	// fasthttp returns io.EOF for a truncated body too, so the length must be checked.
	case errors.Is(err, io.EOF) && c.bodyBytesRead >= int64(c.Request.Header.ContentLength()):
		c.reachedBodyEOF = true
		return count, io.EOF
	}
	return count, problem.New(problem.Invalid, "request body truncated after %d bytes", c.bodyBytesRead)
}

func (b *limitedBody) newSizeError() error {
	return problem.New(problem.TooLarge, "%s is limited to %s", b.description, b.maxSize)
}
