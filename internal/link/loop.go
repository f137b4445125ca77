package link

import (
	"context"

	"terse/internal/alias"
	"terse/internal/destination"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
)

// maxRedirectHops bounds the store reads of a loop check. A longer chain is rejected.
const maxRedirectHops = 5

// rejectRedirectLoop follows target through this service's own links, by reading the store. It
// returns an error if the chain reaches the link with this name or a missing link, or is too long.
func (s *Service) rejectRedirectLoop(ctx context.Context, name record.Name, target destination.Destination) error {
	for range maxRedirectHops {
		host, isServed := s.deps.Domains.FindByDestination(target)
		if !isServed {
			return nil
		}
		if host == "" && (target.Path == "/" || alias.IsReserved([]byte(target.Path))) {
			return nil // a route of the service, not a link
		}
		key, _ := alias.ParsePath([]byte(target.Path))
		nextName := record.NewName(alias.TrimPunctuation(key), host)
		if nextName == name && name != "" {
			return problem.NewFieldError("url", "url leads back to this very link, and would loop")
		}
		row, err := s.records.GetRow(ctx, nextName)
		if err != nil {
			return err
		}
		next, err := record.Decode(row)
		if err != nil || next.URL == "" {
			return problem.NewFieldError("url",
				"url is on this service's own domain but names no link there, and could loop")
		}
		target, err = destination.Normalize(next.URL, s.deps.Settings.Schemes)
		if err != nil {
			return nil // its scheme was removed from links.schemes, so it is not a URL of this service
		}
	}
	return problem.NewFieldError("url",
		"url passes through more than %d of this service's own links, and may loop", maxRedirectHops)
}
