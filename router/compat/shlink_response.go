package compat

import (
	"time"

	"terse/internal/link"
)

// shlinkTimeLayout has whole seconds and a numeric offset, which PHP clients require.
const shlinkTimeLayout = "2006-01-02T15:04:05-07:00"

// A shlinkURL is Shlink's representation of a link.
type shlinkURL struct {
	ShortCode        string       `json:"shortCode"`
	ShortURL         string       `json:"shortUrl"`
	LongURL          string       `json:"longUrl"`
	DateCreated      *string      `json:"dateCreated"`
	Tags             []string     `json:"tags"`
	Meta             shlinkMeta   `json:"meta"`
	VisitsSummary    shlinkVisits `json:"visitsSummary"`
	Domain           *string      `json:"domain"`
	Title            *string      `json:"title"`
	Crawlable        bool         `json:"crawlable"`
	ForwardQuery     bool         `json:"forwardQuery"`
	HasRedirectRules bool         `json:"hasRedirectRules"`
}

type shlinkMeta struct {
	ValidSince *string `json:"validSince"`
	ValidUntil *string `json:"validUntil"`
	MaxVisits  *int64  `json:"maxVisits"`
}

type shlinkVisits struct {
	Total   int64 `json:"total"`
	NonBots int64 `json:"nonBots"`
	Bots    int64 `json:"bots"`
}

func newShlinkURL(source link.Link, clickCount, botCount int64) *shlinkURL {
	return &shlinkURL{
		ShortCode:   source.Key,
		ShortURL:    source.ShortURL,
		LongURL:     source.URL,
		DateCreated: formatShlinkTime(source.CreatedAt),
		Tags:        source.Tags,
		Meta: shlinkMeta{
			ValidUntil: formatShlinkTime(source.ExpiresAt),
			MaxVisits:  toNullable(source.MaxClicks),
		},
		VisitsSummary: shlinkVisits{Total: clickCount, NonBots: clickCount - botCount, Bots: botCount},
		Domain:        toNullable(source.Domain),
		Title:         toNullable(source.Title),
		ForwardQuery:  source.ForwardQuery,
	}
}

func formatShlinkTime(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.Format(shlinkTimeLayout))
}

// toNullable returns nil for the zero value.
func toNullable[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
