package request

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"terse/internal/backup"
	"terse/internal/problem"
	"terse/shard"
)

// ContentTypeProblem is the Content-Type of a ProblemDocument.
const ContentTypeProblem = "application/problem+json"

const (
	// outageLogInterval rate-limits the log during an outage, which fails many requests for one reason.
	outageLogInterval = 5 * time.Second
	// outageRetryAfter is the Retry-After of a 503. Outages and restores seldom end sooner.
	outageRetryAfter = time.Minute
)

var statusByKind = map[problem.Kind]int{
	problem.Invalid:         fasthttp.StatusBadRequest,
	problem.Unauthenticated: fasthttp.StatusUnauthorized,
	problem.Forbidden:       fasthttp.StatusForbidden,
	problem.NotFound:        fasthttp.StatusNotFound,
	problem.Conflict:        fasthttp.StatusConflict,
	problem.Gone:            fasthttp.StatusGone,
	problem.Stale:           fasthttp.StatusPreconditionFailed,
	problem.TooLarge:        fasthttp.StatusRequestEntityTooLarge,
	problem.Unsupported:     fasthttp.StatusUnsupportedMediaType,
	problem.Throttled:       fasthttp.StatusTooManyRequests,
	problem.Timeout:         fasthttp.StatusRequestTimeout,
}

// An HTTPError is an error response. Handlers return one directly only for a
// status that no problem.Kind maps to.
type HTTPError struct {
	Status int
	// Detail is shown to the client.
	Detail string
	// Field names the invalid input field, if any.
	Field      string
	RetryAfter time.Duration
}

func (e HTTPError) Error() string { return e.Detail }

// A ProblemDocument is the RFC 9457 representation of an HTTPError.
type ProblemDocument struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitzero"`
}

// ToDocument returns the JSON representation of e.
func (e HTTPError) ToDocument() *ProblemDocument {
	return &ProblemDocument{
		Type:   "about:blank",
		Title:  fasthttp.StatusMessage(e.Status),
		Status: e.Status,
		Detail: e.Detail,
		Field:  e.Field,
	}
}

// An ErrorMapper converts errors to HTTP responses. It logs internal causes
// instead of disclosing them to the client.
type ErrorMapper struct {
	log       *slog.Logger
	outageLog rate.Sometimes
}

// NewErrorMapper returns an ErrorMapper that writes to log.
func NewErrorMapper(log *slog.Logger) *ErrorMapper {
	return &ErrorMapper{log: log, outageLog: rate.Sometimes{Interval: outageLogInterval}}
}

// MapError returns the response to a request that failed with err.
func (m *ErrorMapper) MapError(err error) HTTPError {
	if httpErr, ok := errors.AsType[HTTPError](err); ok {
		return httpErr
	}
	if problemErr, ok := errors.AsType[*problem.Error](err); ok {
		return HTTPError{
			Status:     statusByKind[problemErr.Kind],
			Detail:     problemErr.Detail,
			Field:      problemErr.Field,
			RetryAfter: problemErr.RetryAfter,
		}
	}
	switch {
	case errors.Is(err, backup.ErrRestoring):
		return HTTPError{Status: fasthttp.StatusServiceUnavailable, Detail: err.Error(), RetryAfter: outageRetryAfter}
	case errors.Is(err, shard.ErrFull):
		m.outageLog.Do(func() { m.log.Error("rejecting writes", "error", err) })
		return HTTPError{
			Status: fasthttp.StatusInsufficientStorage,
			Detail: "the server's disk is full: nothing more can be stored until its operator frees space",
		}
	case errors.Is(err, shard.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded):
		m.outageLog.Do(func() { m.log.Warn("responding with 503", "error", err) })
		return HTTPError{
			Status:     fasthttp.StatusServiceUnavailable,
			Detail:     "the store is temporarily unavailable; a change may or may not have been made",
			RetryAfter: outageRetryAfter,
		}
	}
	m.log.Error("a request failed", "error", err)
	return HTTPError{Status: fasthttp.StatusInternalServerError, Detail: "internal server error; its log has the cause"}
}

// ResetForError discards a partly written response and sets the headers that
// httpErr requires. The caller writes the status and the body.
func (c *Context) ResetForError(httpErr HTTPError) {
	c.Response.ResetBody()
	header := &c.Response.Header
	header.Del("Location")
	header.Del("ETag")
	header.Set("Cache-Control", "no-store")
	if httpErr.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(httpErr.RetryAfter.Seconds()))))
	}
	if httpErr.Status == fasthttp.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
}
