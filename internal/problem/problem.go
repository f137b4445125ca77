// Package problem defines the errors with which a request is rejected. Services
// return them, and the router maps them to HTTP in one place.
package problem

import (
	"errors"
	"fmt"
	"time"
)

// Kind classifies an Error.
type Kind int

// The kinds of Error.
const (
	Invalid         Kind = iota + 1 // the input is invalid
	Unauthenticated                 // a valid token or password is needed
	Forbidden                       // the caller's role or grants do not allow it
	NotFound                        // absent, or another owner's
	Conflict                        // it contradicts what is stored
	Gone                            // expired, deleted, disabled or used up
	Stale                           // the caller's version is not the stored one
	TooLarge                        // over a size limit
	Unsupported                     // the body's type is ambiguous or unknown
	Throttled                       // over a rate limit
	Timeout                         // the client was too slow
)

// Error is a rejection whose Detail is safe to show to the caller.
type Error struct {
	Kind   Kind
	Detail string
	// Field names the invalid input, if there is one.
	Field string
	// RetryAfter says when a Throttled request would be admitted.
	RetryAfter time.Duration
}

// New returns an Error of the given kind.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

// NewFieldError returns an Invalid error for one input field.
func NewFieldError(field, format string, args ...any) *Error {
	return New(Invalid, format, args...).WithField(field)
}

// WithField returns a copy of e that names field.
func (e *Error) WithField(field string) *Error {
	copied := *e
	copied.Field = field
	return &copied
}

func (e *Error) Error() string { return e.Detail }

// KindOf returns err's Kind, or 0 if err wraps no Error.
func KindOf(err error) Kind {
	if rejection, ok := errors.AsType[*Error](err); ok {
		return rejection.Kind
	}
	return 0
}
