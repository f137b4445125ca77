package link

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"terse/internal/alias"
	"terse/internal/clicks"
	"terse/internal/link/internal/record"
	"terse/internal/wire"
)

// A Target is the part of a link that a redirect needs. URL must not be modified.
type Target struct {
	URL    []byte
	Status int

	flags      record.Flags
	expiresAt  int64
	generation int64
}

// ForwardsQuery reports whether the visit's query is added to URL.
func (t *Target) ForwardsQuery() bool { return t.flags.HasAny(record.ForwardsQuery) }

// PreservesMethod reports whether Status makes the client repeat its method and body.
func (t *Target) PreservesMethod() bool {
	return t.Status == http.StatusTemporaryRedirect || t.Status == http.StatusPermanentRedirect
}

// NeedsToken reports whether the visitor must send a valid API token.
func (t *Target) NeedsToken() bool { return t.flags.HasAny(record.TokenOnly) }

// NeedsPassword reports whether Admit requires a password.
func (t *Target) NeedsPassword() bool { return t.flags.HasAny(record.HasPassword) }

// HasClickLimit reports whether Admit consumes one of a limited number of uses.
func (t *Target) HasClickLimit() bool { return t.flags.HasAny(record.HasClickLimit) }

// IsStrict reports whether the link has a password or a click limit, so that a visit must pass Admit.
func (t *Target) IsStrict() bool { return t.flags.HasAny(record.Strict) }

// IsProtected reports whether URL is a secret: the link is strict or needs a token.
func (t *Target) IsProtected() bool { return t.flags.HasAny(record.Protected) }

// ExpiresAt returns the link's expiry, or the zero time.
func (t *Target) ExpiresAt() time.Time { return record.ToTime(t.expiresAt) }

// Peek returns the Target of an active, unprotected link in the memory cache, which
// covers nearly every visit. It neither blocks nor allocates: Target.URL aliases buffer.
func (s *Service) Peek(buffer *[]byte, name []byte, now time.Time) (Target, bool) {
	header, isCached := s.deps.Cache.Peek((*buffer)[:0], name, now)
	*buffer = header
	if !isCached {
		return Target{}, false
	}
	target, err := s.decodeTarget(header, now)
	return target, err == nil && !target.IsProtected()
}

// Resolve returns the Target and the name of the link at key on domain, from the caches
// or else the store. It ignores trailing punctuation, which a chat app may have appended.
func (s *Service) Resolve(ctx context.Context, key, domain string) (Target, []byte, error) {
	name := record.NewName(alias.TrimPunctuation(key), domain)
	header, err := s.deps.Cache.Load(ctx, string(name))
	if err != nil {
		return Target{}, nil, err
	}
	if header == nil {
		return Target{}, nil, ErrNotFound
	}
	target, err := s.decodeTarget(header, s.deps.Now())
	return target, []byte(name), err
}

// ResolveRecord returns the Target of r, or the error that a visit at now would get.
func (s *Service) ResolveRecord(r *record.Record, now time.Time) (Target, error) {
	return s.decodeTarget(r.Encode(), now)
}

// decodeTarget is ResolveRecord for an encoded record or its header.
func (s *Service) decodeTarget(value []byte, now time.Time) (Target, error) {
	fields := wire.NewReader(value)
	header := record.ReadHeader(&fields)
	isExpired := header.IsExpired(now)
	switch {
	case header.Flags.HasAny(record.TakenDown):
		return Target{}, errTakenDown
	case isExpired && s.deps.Settings.ExpiredStatus == http.StatusNotFound:
		return Target{}, errExpiredAsNotFound
	case isExpired:
		return Target{}, errExpired
	case header.Flags.HasAny(record.Deleted):
		return Target{}, errDeleted
	case header.Flags.HasAny(record.Disabled):
		return Target{}, errDisabled
	case s.deps.IsBlocked(header.URL):
		return Target{}, ErrBlocked
	}
	if s.deps.Settings.RequireToken {
		header.Flags |= record.TokenOnly
	}
	return Target{
		URL:        header.URL,
		Status:     cmp.Or(header.Status, s.deps.Settings.Status),
		flags:      header.Flags,
		expiresAt:  header.ExpiresAt,
		generation: header.Generation,
	}, fields.Err()
}

// CountClick records a redirect that was served, in the buffer of package clicks. It may append to name.
func (s *Service) CountClick(name []byte, target *Target, visit clicks.Visit, now time.Time) {
	s.deps.Clicks.RecordClick(record.AppendGeneration(name, target.generation), visit, now)
}
