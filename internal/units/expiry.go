package units

import (
	"time"

	"terse/internal/problem"
)

// Expiry is the pair of request fields that say when something ends.
type Expiry struct {
	ExpiresAt *time.Time `json:"expiresAt,omitzero"`
	ExpiresIn *Duration  `json:"expiresIn,omitzero"`
}

// maxYear is the last that RFC 3339 can express.
const maxYear = 9999

// ParseExpiry reads either syntax: a duration or an RFC 3339 time.
func ParseExpiry(text string) (Expiry, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return Expiry{ExpiresAt: &at}, nil
	}
	var in Duration
	if in.UnmarshalText([]byte(text)) != nil {
		return Expiry{}, problem.New(problem.Invalid,
			"%q is neither a duration such as 90m or 7d nor a time such as 2030-01-01T10:00:00Z", text)
	}
	return Expiry{ExpiresIn: &in}, nil
}

// Resolve returns the instant that e names, in UTC and to the millisecond, or
// the zero time if it names none. The instant must be after now and, unless
// maxLifetime is zero, at most maxLifetime after it. setting names that limit in errors.
func (e Expiry) Resolve(now time.Time, maxLifetime Duration, setting string) (time.Time, error) {
	var at time.Time
	field := "expiresAt"
	switch {
	case e.ExpiresAt != nil && e.ExpiresIn != nil:
		return at, problem.NewFieldError("expiresIn", "give expiresAt or expiresIn, not both")
	case e.ExpiresAt != nil:
		at = *e.ExpiresAt
	case e.ExpiresIn != nil:
		at = now.Add(time.Duration(*e.ExpiresIn))
		field = "expiresIn"
	default:
		return at, nil
	}
	at = at.UTC().Truncate(time.Millisecond)
	switch {
	case !at.After(now):
		return time.Time{}, problem.NewFieldError(field, "%s must lie in the future", field)
	case at.Year() > maxYear:
		return time.Time{}, problem.NewFieldError(field, "%s must lie before the year 10000", field)
	case maxLifetime > 0 && at.After(now.Add(time.Duration(maxLifetime))):
		return time.Time{}, problem.NewFieldError(field, "%s is past the longest lifetime, %s (%s)",
			field, maxLifetime, setting)
	}
	return at, nil
}
