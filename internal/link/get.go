package link

import (
	"context"
	"net/url"
	"strings"

	"terse/internal/alias"
	"terse/internal/auth"
	"terse/internal/clicks"
	"terse/internal/destination"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/shard"
)

// Get returns a link, even after its expiry.
func (s *Service) Get(ctx context.Context, principal auth.Principal, ref Ref) (Link, error) {
	name, stored, err := s.loadManaged(ctx, principal, ref)
	if err != nil {
		return Link{}, err
	}
	return s.DescribeRecord(name, &stored), nil
}

// GetStats returns a link and its click statistics, even after its expiry.
func (s *Service) GetStats(ctx context.Context, principal auth.Principal, ref Ref) (Link, clicks.Stats, error) {
	name, stored, err := s.loadManaged(ctx, principal, ref)
	if err != nil {
		return Link{}, clicks.Stats{}, err
	}
	stats, err := s.deps.Clicks.GetStats(ctx, stored.FormatSubject(name), stored.ImportedClicks)
	return s.DescribeRecord(name, &stored), stats, err
}

// Expand returns the destination of one of principal's short URLs, if a visit would be
// redirected there and the link has no password or click limit. It counts no click.
func (s *Service) Expand(ctx context.Context, principal auth.Principal, shortURL string) (string, error) {
	parsed, err := destination.Normalize(shortURL, []string{"http", "https"})
	if err != nil {
		return "", err
	}
	parsed.Host = s.deps.Domains.ResolveHost(parsed.Host)
	host, isServed := s.deps.Domains.FindByDestination(parsed)
	key, err := url.PathUnescape(strings.TrimPrefix(parsed.Path, "/"))
	if !isServed || err != nil {
		return "", ErrNotFound
	}
	_, stored, err := s.loadManaged(ctx, principal, Ref{Key: alias.TrimPunctuation(key), Domain: host})
	if err != nil {
		return "", err
	}
	target, err := s.ResolveRecord(&stored, s.deps.Now())
	if err == nil && target.IsStrict() {
		return "", problem.New(problem.Forbidden,
			"this link has a password or a click limit, which a lookup does not pass")
	}
	return string(target.URL), err
}

// loadManaged reads a link that principal manages and that is not deleted.
func (s *Service) loadManaged(
	ctx context.Context, principal auth.Principal, ref Ref,
) (record.Name, record.Record, error) {
	name, err := s.parseRef(ref)
	if err != nil {
		return "", record.Record{}, err
	}
	row, err := s.records.GetRow(ctx, name)
	if err != nil {
		return "", record.Record{}, err
	}
	stored, err := requireManaged(principal, row)
	if err == nil && stored.IsDeleted() {
		err = errDeleted
	}
	return name, stored, err
}

// requireManaged decodes row. It returns the same error for an absent link and for another owner's.
func requireManaged(principal auth.Principal, row shard.Row) (record.Record, error) {
	stored, isManaged, err := record.DecodeManaged(principal, row)
	if err == nil && !isManaged {
		err = ErrNotFound
	}
	return stored, err
}

func (s *Service) parseRef(ref Ref) (record.Name, error) {
	key, isValid := alias.ParsePath([]byte(alias.Escape(ref.Key)))
	if !isValid {
		return "", ErrNotFound
	}
	host, err := s.deps.Domains.CanonicalizeHost(ref.Domain)
	return record.NewName(key, host), err
}
