package link

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"terse/internal/destination"
	"terse/internal/link/internal/record"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/units"
)

// An OptionsPatch holds the optional fields that an edit and an imported entry have in common.
type OptionsPatch struct {
	Title        patch.Field[string]     `json:"title,omitzero"`
	Tags         patch.Field[[]string]   `json:"tags,omitzero"`
	Status       patch.Field[int]        `json:"status,omitzero"`
	ForwardQuery patch.Field[bool]       `json:"forwardQuery,omitzero"`
	Visibility   patch.Field[Visibility] `json:"visibility,omitzero"`
	MaxClicks    patch.Field[int64]      `json:"maxClicks,omitzero"`
	Disabled     patch.Field[bool]       `json:"disabled,omitzero"`
}

// PatchRecordOptions validates url and the fields of changes that are set, and applies
// them to r. name is empty if the link's key has not been generated yet.
func (s *Service) PatchRecordOptions(
	ctx context.Context, name record.Name, r *record.Record, url patch.Field[string], changes *OptionsPatch,
) error {
	options := getOptions(r)
	url.Apply(&options.URL)
	changes.Title.Apply(&options.Title)
	changes.Tags.Apply(&options.Tags)
	changes.Status.Apply(&options.Status)
	changes.ForwardQuery.Apply(&options.ForwardQuery)
	changes.Visibility.Apply(&options.Visibility)
	changes.MaxClicks.Apply(&options.MaxClicks)
	changes.Disabled.Apply(&options.Disabled)
	return s.setOptions(ctx, name, r, options)
}

func getOptions(r *record.Record) Options {
	options := Options{
		URL:          r.URL,
		Status:       r.Status,
		Title:        r.Title,
		Tags:         r.Tags,
		ForwardQuery: r.Flags.HasAny(record.ForwardsQuery),
		Visibility:   Public,
		MaxClicks:    r.MaxClicks,
		Disabled:     r.Flags.HasAny(record.Disabled),
	}
	if r.Flags.HasAny(record.TokenOnly) {
		options.Visibility = TokenOnly
	}
	return options
}

// setOptions validates options and stores them in r. An unchanged destination is not validated again.
func (s *Service) setOptions(ctx context.Context, name record.Name, r *record.Record, options Options) error {
	if options.URL != r.URL || r.URL == "" {
		if err := s.setDestination(ctx, name, r, options.URL); err != nil {
			return err
		}
	}
	switch {
	case options.Status != 0 && !slices.Contains(redirectStatuses, options.Status):
		return problem.NewFieldError("status", "status must be 301, 302, 307 or 308, not %d", options.Status)
	case options.Visibility != "" && options.Visibility != Public && options.Visibility != TokenOnly:
		return problem.NewFieldError("visibility", `visibility must be "public" or "token"`)
	case options.MaxClicks < 0:
		return problem.NewFieldError("maxClicks", "maxClicks must not be negative")
	}
	if err := validateLine("title", options.Title, record.MaxTitleBytes); err != nil {
		return err
	}
	tags, err := normalizeTags(options.Tags)
	if err != nil {
		return err
	}
	r.Status = options.Status
	r.Title = options.Title
	r.Tags = tags
	r.MaxClicks = options.MaxClicks
	r.Flags.Set(record.ForwardsQuery, options.ForwardQuery)
	r.Flags.Set(record.TokenOnly, options.Visibility == TokenOnly)
	r.Flags.Set(record.HasClickLimit, options.MaxClicks > 0)
	r.Flags.Set(record.Disabled, options.Disabled)
	return nil
}

func (s *Service) setDestination(ctx context.Context, name record.Name, r *record.Record, rawURL string) error {
	target, err := destination.Normalize(rawURL, s.deps.Settings.Schemes)
	if err != nil {
		return err
	}
	if s.deps.IsBlocked([]byte(target.URL)) {
		return problem.NewFieldError("url", "the host %s is on this service's blocklist", target.Host)
	}
	if err := s.rejectRedirectLoop(ctx, name, target); err != nil {
		return err
	}
	r.URL = target.URL
	return nil
}

// SetRecordExpiry validates expiry and stores it in r. An empty expiry means links.max_lifetime, if that is set.
func (s *Service) SetRecordExpiry(r *record.Record, expiry units.Expiry, now time.Time) error {
	if expiry == (units.Expiry{}) && s.deps.Settings.MaxLifetime > 0 {
		expiry.ExpiresIn = &s.deps.Settings.MaxLifetime
	}
	expiresAt, err := expiry.Resolve(now, s.deps.Settings.MaxLifetime, "links.max_lifetime")
	if err != nil {
		return err
	}
	r.ExpiresAt = 0
	if !expiresAt.IsZero() {
		r.ExpiresAt = expiresAt.UnixMilli()
	}
	return nil
}

// normalizeTags trims tags and drops empty and duplicate ones.
func normalizeTags(tags []string) ([]string, error) {
	var normalized []string
	for _, tag := range tags {
		tag = strings.TrimSpace(tag)
		if err := validateLine("tags", tag, record.MaxTagBytes); err != nil {
			return nil, err
		}
		if tag != "" && !slices.Contains(normalized, tag) {
			normalized = append(normalized, tag)
		}
		if len(normalized) > record.MaxTagCount {
			return nil, problem.NewFieldError("tags", "a link may have at most %d tags", record.MaxTagCount)
		}
	}
	return normalized, nil
}

func validateLine(field, text string, maxBytes int) error {
	switch {
	case len(text) > maxBytes:
		return problem.NewFieldError(field, "%s: %d bytes exceeds the limit of %d", field, len(text), maxBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return problem.NewFieldError(field, "%s must be one line of UTF-8 text, with no control characters", field)
	}
	return nil
}
