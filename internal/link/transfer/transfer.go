// Package transfer imports and exports links, with their keys, dates and click totals.
package transfer

import (
	"terse/internal/link"
	"terse/internal/link/internal/record"
)

// Service imports and exports links.
type Service struct {
	links   *link.Service
	deps    link.Dependencies
	records *record.Store
}

// New returns a Service. dependencies must be those that links was created with.
func New(links *link.Service, dependencies link.Dependencies) *Service {
	return &Service{
		links:   links,
		deps:    dependencies,
		records: record.NewStore(dependencies.Store, dependencies.Keys, dependencies.IsHealthy),
	}
}
