package link

import "terse/internal/problem"

// The reasons why a link does not redirect.
var (
	// ErrNotFound means that the store has no such link, or that it is another owner's.
	ErrNotFound = problem.New(problem.NotFound, "there is no such link")
	// ErrBlocked means that the destination's host is on the blocklist.
	ErrBlocked = problem.New(problem.Gone, "this link leads to a blocked site")
	// ErrUsedUp means that the link has reached its click limit.
	ErrUsedUp = problem.New(problem.Gone, "this link has been used as often as it may be")

	errDeleted   = problem.New(problem.Gone, "this link was deleted")
	errTakenDown = problem.New(problem.Gone, "this link was taken down")
	errDisabled  = problem.New(problem.Gone, "this link is disabled")
	errExpired   = problem.New(problem.Gone, "this link has expired")
	// errExpiredAsNotFound replaces errExpired if links.expired_status is 404. It is a
	// separate value, so that callers do not apply a domain's fallback for unknown keys.
	errExpiredAsNotFound = problem.New(problem.NotFound, "%s", ErrNotFound.Detail)
)
