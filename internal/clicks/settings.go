package clicks

import (
	"fmt"
	"time"

	"golang.org/x/net/http/httpguts"

	"terse/internal/units"
)

// defaultRollupAfter trades the cost of rewriting totals against the batches that a read must merge.
const defaultRollupAfter = units.Duration(5 * time.Minute)

// Settings configures click counting.
type Settings struct {
	// CountryHeader names the header in which a trusted proxy sends the
	// visitor's country. It takes precedence over GeoIPFile.
	CountryHeader string `toml:"country_header"`
	// GeoIPFile is a MaxMind-format database of countries or cities.
	GeoIPFile string `toml:"geoip_file"`
	// RollupAfter is the age at which batches are due to be rolled up into the totals.
	RollupAfter units.Duration `toml:"fold_after"`
}

// DefaultSettings returns settings with no source of countries.
func DefaultSettings() Settings { return Settings{RollupAfter: defaultRollupAfter} }

// Validate returns an error that names the first invalid setting.
func (s Settings) Validate() error {
	if s.CountryHeader != "" && !httpguts.ValidHeaderFieldName(s.CountryHeader) {
		return fmt.Errorf("country_header: %q is not a header name such as CF-IPCountry", s.CountryHeader)
	}
	if time.Duration(s.RollupAfter) < time.Second {
		return fmt.Errorf("fold_after: %s is less than 1s", s.RollupAfter)
	}
	return nil
}
