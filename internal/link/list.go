package link

import (
	"context"

	"terse/internal/auth"
	"terse/internal/link/internal/record"
)

const (
	// MaxPageSize is the maximum number of links in one page of a list.
	MaxPageSize     = 1000
	defaultPageSize = 50
)

// A Query requests one page of a list.
type Query struct {
	Filter
	// Limit is the page size: 50 by default, and at most 1,000.
	Limit int
	// Cursor is the Next of the previous page.
	Cursor string
	// Clicks requests each link's click total.
	Clicks bool
}

// A Page is part of a list. Next is empty on the last page. Any other page may be
// short or empty if few of the scanned links matched.
type Page struct {
	Links []Link `json:"links"`
	Next  string `json:"next,omitzero"`
}

// List returns a page of links, newest first.
func (s *Service) List(ctx context.Context, principal auth.Principal, query Query) (Page, error) {
	matches, next, err := s.SearchRecords(ctx, principal, query, LiveRecords)
	if err != nil {
		return Page{}, err
	}
	page := Page{Links: make([]Link, len(matches)), Next: next}
	for i := range matches {
		page.Links[i] = s.DescribeRecord(matches[i].Name, &matches[i].Record)
	}
	if query.Clicks {
		totals, err := s.GetClickTotals(ctx, matches)
		if err != nil {
			return Page{}, err
		}
		for i := range totals {
			page.Links[i].Clicks = &totals[i]
		}
	}
	return page, nil
}

// GetClickTotals returns each link's clicks, including imported ones.
func (s *Service) GetClickTotals(ctx context.Context, links []record.Named) ([]int64, error) {
	subjects := make([]string, len(links))
	for i := range links {
		subjects[i] = links[i].FormatSubject(links[i].Name)
	}
	totals, err := s.deps.Clicks.GetTotals(ctx, subjects)
	for i := range totals {
		totals[i] += links[i].ImportedClicks
	}
	return totals, err
}
