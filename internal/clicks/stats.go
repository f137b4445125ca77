package clicks

import (
	"context"
	"time"

	"terse/internal/clicks/aggregate"
	"terse/internal/clicks/visitor"
)

// Stats are the clicks of one link. Every breakdown but Hours sums to Clicks.
type Stats struct {
	Clicks int64 `json:"clicks"`
	// Bots is the part of Clicks that came from crawlers, previews and prefetches.
	Bots     int64     `json:"bots"`
	Timezone string    `json:"timezone"`
	Days     Breakdown `json:"days"`
	// Hours covers this hour and the 47 before it.
	Hours     Breakdown `json:"hours"`
	Countries Breakdown `json:"countries"`
	Referrers Breakdown `json:"referrers"`
	Browsers  Breakdown `json:"browsers"`
	Systems   Breakdown `json:"systems"`
	Devices   Breakdown `json:"devices"`
}

// A Breakdown counts clicks by label. No count is zero.
type Breakdown map[string]int64

// GetStats returns every click on subject that any node has stored or this one has
// recorded. importedCount is the number of clicks imported from another service,
// which count as unknown in every breakdown.
func (c *Counter) GetStats(ctx context.Context, subject string, importedCount int64) (Stats, error) {
	c.aggregateBuffer()
	stats, err := readSums(ctx, c, c.getBucket(subject), []string{subject}, func(sum *aggregate.Sum) Stats {
		return newStats(sum, importedCount, c.now())
	})
	if err != nil {
		return Stats{}, err
	}
	return stats[0], nil
}

func newStats(sum *aggregate.Sum, importedCount int64, now time.Time) Stats {
	s := Stats{
		Clicks:    int64(sum.Clicks) + importedCount,
		Timezone:  "UTC",
		Days:      Breakdown{},
		Hours:     Breakdown{},
		Countries: Breakdown{},
		Referrers: Breakdown{},
		Browsers:  Breakdown{},
		Systems:   Breakdown{},
		Devices:   Breakdown{},
	}
	for label, count := range sum.Labels() {
		s.addLabel(label, int64(count), now)
	}
	for _, breakdown := range []Breakdown{s.Days, s.Countries, s.Referrers, s.Browsers, s.Systems, s.Devices} {
		breakdown.addUnknown(s.Clicks)
	}
	return s
}

func (s *Stats) addLabel(label aggregate.Label, count int64, now time.Time) {
	switch label.Kind() {
	case aggregate.Hour:
		start := time.Unix(int64(label.Number())*secondsPerHour, 0).UTC()
		s.Days[start.Format(time.DateOnly)] += count
		if now.Sub(start) < aggregate.MaxHours*time.Hour {
			s.Hours[start.Format(time.RFC3339)] += count
		}
	case aggregate.Day:
		start := time.Unix(int64(label.Number())*aggregate.HoursPerDay*secondsPerHour, 0).UTC()
		s.Days[start.Format(time.DateOnly)] += count
	case aggregate.Agent:
		agent := visitor.Agent(label.Number())
		s.Browsers[agent.Browser()] += count
		s.Systems[agent.System()] += count
		s.Devices[agent.Device()] += count
		if agent.IsBot() {
			s.Bots += count
		}
	case aggregate.Country:
		s.Countries[visitor.Country(label.Number()).String()] += count
	case aggregate.Referrer:
		s.Referrers[label.Text()] += count
	}
}

// addUnknown adds an unknown label, so that the breakdown sums to clicks.
func (b Breakdown) addUnknown(clicks int64) {
	for _, count := range b {
		clicks -= count
	}
	if clicks > 0 {
		b[visitor.Unknown] += clicks
	}
}
