package link

import (
	"fmt"
	"net/http"
	"slices"

	"terse/internal/destination"
	"terse/internal/units"
)

// Settings is the [links] table of the config file.
type Settings struct {
	// Status is the redirect status of links that do not set one.
	Status int `toml:"status"`
	// MaxLifetime, if set, is both the default and the longest lifetime.
	MaxLifetime units.Duration `toml:"max_lifetime"`
	// ExpiredStatus is the status of a visit to an expired link: 410 or 404.
	ExpiredStatus int `toml:"expired_status"`
	// Retention is how long an expired link stays readable to its owner. Zero means no limit.
	Retention units.Duration `toml:"retention"`
	// RequireToken makes every link token-only.
	RequireToken bool     `toml:"require_token"`
	Schemes      []string `toml:"schemes"`
}

var redirectStatuses = []int{301, 302, 307, 308}

// DefaultSettings allows http and https destinations, redirects with 302, and sets no expiry.
func DefaultSettings() Settings {
	return Settings{Status: http.StatusFound, ExpiredStatus: http.StatusGone, Schemes: []string{"http", "https"}}
}

// Validate checks the settings.
func (s Settings) Validate() error {
	if !slices.Contains(redirectStatuses, s.Status) {
		return fmt.Errorf("links.status must be 301, 302, 307 or 308, not %d", s.Status)
	}
	if s.ExpiredStatus != http.StatusGone && s.ExpiredStatus != http.StatusNotFound {
		return fmt.Errorf("links.expired_status must be 410 or 404, not %d", s.ExpiredStatus)
	}
	return destination.ValidateSchemes(s.Schemes)
}
