package auth

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/problem"
	"terse/internal/rate"
	"terse/internal/units"
)

const (
	// minLinkBurst admits one full batch request at any rate.
	minLinkBurst = 1000
	// pasteBurstSeconds of the paste rate may be used at once.
	pasteBurstSeconds = 10
	// changesPerCreate is the ratio of the edit and delete limit to the create limit.
	changesPerCreate = 10
	// minRate and maxRate, per second, keep the limiter's intervals and bursts within range.
	minRate, maxRate = 0.001, 1e9
)

// LimitSettings is the [limits] table of the config file: the Limits of owners
// who have no override.
type LimitSettings struct {
	LinksPerSecond  float64    `toml:"links_per_second"`
	PastesPerSecond float64    `toml:"pastes_per_second"`
	PasteBytes      units.Size `toml:"paste_bytes"`
}

// DefaultLimitSettings returns the limits that apply when nothing is configured.
func DefaultLimitSettings() LimitSettings {
	return LimitSettings{LinksPerSecond: 100, PastesPerSecond: 10, PasteBytes: units.GiB}
}

// Validate checks that every limit is positive.
func (s LimitSettings) Validate() error {
	return cmp.Or(
		validateRate("limits.links_per_second", s.LinksPerSecond),
		validateRate("limits.pastes_per_second", s.PastesPerSecond),
		validateSize("limits.paste_bytes", int64(s.PasteBytes)),
	)
}

// Limits bound what an owner's user tokens may create. In a stored override, a
// zero field stands for the default.
type Limits struct {
	LinksPerSecond  float64 `json:"linksPerSecond,omitzero"`
	PastesPerSecond float64 `json:"pastesPerSecond,omitzero"`
	PasteBytes      int64   `json:"pasteBytes,omitzero"`
}

func validateRate(name string, perSecond float64) error {
	if minRate <= perSecond && perSecond <= maxRate {
		return nil
	}
	return problem.NewFieldError(name, "%s must be a number between %g and %.0f", name, minRate, maxRate)
}

func validateSize(name string, size int64) error {
	if size > 0 {
		return nil
	}
	return problem.NewFieldError(name, "%s must be a positive number of bytes, or a size such as \"5GiB\"", name)
}

// withDefaults fills the zero fields of l from defaults.
func (l Limits) withDefaults(defaults LimitSettings) Limits {
	return Limits{
		LinksPerSecond:  cmp.Or(l.LinksPerSecond, defaults.LinksPerSecond),
		PastesPerSecond: cmp.Or(l.PastesPerSecond, defaults.PastesPerSecond),
		PasteBytes:      cmp.Or(l.PasteBytes, int64(defaults.PasteBytes)),
	}
}

func (l Limits) getLinkRateLimit() rate.Limit {
	return rate.Limit{
		PerSecond: l.LinksPerSecond,
		Burst:     max(minLinkBurst, int(l.LinksPerSecond)),
		Subject:   "new links",
		Setting:   "an admin can raise the owner's linksPerSecond",
	}
}

func (l Limits) getChangeRateLimit() rate.Limit {
	limit := l.getLinkRateLimit()
	limit.PerSecond *= changesPerCreate
	limit.Burst *= changesPerCreate
	limit.Subject = "changes of links"
	return limit
}

func (l Limits) getPasteRateLimit() rate.Limit {
	return rate.Limit{
		PerSecond: l.PastesPerSecond,
		Burst:     max(1, int(l.PastesPerSecond*pasteBurstSeconds)),
		Subject:   "new pastes",
		Setting:   "an admin can raise the owner's pastesPerSecond",
	}
}

// applyPatch returns the override l after a JSON merge patch, in which null restores
// the default.
func (l Limits) applyPatch(patch []byte) (Limits, error) {
	var fields map[string]jsontext.Value
	if json.Unmarshal(patch, &fields) != nil || fields == nil {
		return l, problem.New(problem.Invalid, `the body must be a JSON object, such as {"linksPerSecond": 500}`)
	}
	for name, value := range fields {
		var err error
		switch name {
		case "linksPerSecond":
			l.LinksPerSecond, err = parseRate(name, value)
		case "pastesPerSecond":
			l.PastesPerSecond, err = parseRate(name, value)
		case "pasteBytes":
			l.PasteBytes, err = parseSize(name, value)
		case "owner": // ignored, so that a client can send back an edited result of Owners.Get
		default:
			err = problem.New(problem.Invalid,
				"%.40q is not a limit: the limits are linksPerSecond, pastesPerSecond and pasteBytes", name)
		}
		if err != nil {
			return l, err
		}
	}
	return l, nil
}

func parseRate(name string, value jsontext.Value) (perSecond float64, err error) {
	if value.Kind() == 'n' {
		return 0, nil
	}
	_ = json.Unmarshal(value, &perSecond) // a failure leaves 0, which validateRate rejects with a clearer message
	return perSecond, validateRate(name, perSecond)
}

func parseSize(name string, value jsontext.Value) (size int64, err error) {
	if value.Kind() == 'n' {
		return 0, nil
	}
	if json.Unmarshal(value, &size) != nil {
		_ = json.Unmarshal(value, (*units.Size)(&size))
	}
	return size, validateSize(name, size)
}
