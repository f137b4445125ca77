package clicks

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/internal/clicks/aggregate"
	"terse/internal/testutil"
	"terse/shard/storetest"
)

func TestGetStatsIsUnchangedByRollup(t *testing.T) {
	clock := newClock()
	c := newCounter(t, storetest.NewEmbedded(t), clock, locateByLastByte)
	recordClick := func(agent, referrer, country string, ago time.Duration) {
		c.RecordClick([]byte("link1"), Visit{
			UserAgent: []byte(agent),
			Referrer:  []byte(referrer),
			Country:   []byte(country),
		}, epoch.Add(-ago))
	}
	recordClick(chromeOnWindows, "https://News.example.com/item?id=1", "DE", 0)
	recordClick(chromeOnWindows, "https://news.example.com:8443/", "de", time.Hour)
	recordClick(safariOnPhone, "", "JP", 47*time.Hour)
	recordClick(googlebot, "<script>", "<b>", 48*time.Hour)
	recordClick("", "", "", 0)
	recordClicks(c, "link2", 3)

	expected := Stats{
		Clicks: 15, Bots: 1, Timezone: "UTC",
		Days:      Breakdown{"2027-01-02": 3, "2026-12-31": 2, "unknown": 10},
		Hours:     Breakdown{"2027-01-02T10:00:00Z": 2, "2027-01-02T09:00:00Z": 1, "2026-12-31T11:00:00Z": 1},
		Countries: Breakdown{"DE": 2, "JP": 1, "unknown": 12},
		Referrers: Breakdown{"news.example.com": 2, "direct": 2, "other": 1, "unknown": 10},
		Browsers:  Breakdown{"Chrome": 2, "Safari": 1, "Googlebot": 1, "unknown": 11},
		Systems:   Breakdown{"Windows": 2, "iOS": 1, "unknown": 12},
		Devices:   Breakdown{"desktop": 2, "mobile": 1, "bot": 1, "unknown": 11},
	}
	for _, when := range []string{"before", "after"} {
		actual, err := c.GetStats(t.Context(), "link1", 10)
		testutil.RequireNoError(t, err)
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s the roll-up (-expected +actual):\n%s", when, diff)
		}
		totals, err := c.GetTotals(t.Context(), []string{"link2", "never", "link1", "link2"})
		testutil.RequireNoError(t, err)
		if !slices.Equal(totals, []int64{3, 0, 5, 3}) {
			t.Errorf("%s the roll-up, totals are %v", when, totals)
		}
		rollUpAll(t, c, clock)
	}
}

func TestBreakdownsStayBoundedUnderDistinctVisitors(t *testing.T) {
	clock := newClock()
	c := newCounter(t, storetest.NewEmbedded(t), clock, locateByLastByte)
	const distinctCount = 20_000
	for round := range 3 {
		for i := range distinctCount {
			c.RecordClick([]byte("link1"), Visit{
				UserAgent: fmt.Appendf(nil, "agent%d-%d/1.0", round, i),
				Referrer:  fmt.Appendf(nil, "https://spam%d-%d.example/", round, i),
			}, epoch)
			if round > 0 && i%1000 == 0 {
				c.RecordClick([]byte("link1"), Visit{Referrer: []byte("https://real.example/")}, epoch)
			}
		}
		rollUpAll(t, c, clock)
	}
	stats := requireStats(t, c, "link1")
	if stats.Clicks != 3*distinctCount+40 || stats.Referrers["real.example"] != 40 {
		t.Errorf("%d clicks, %d from the real referrer", stats.Clicks, stats.Referrers["real.example"])
	}
	if len(stats.Referrers) > aggregate.MaxReferrers+1 || len(stats.Browsers) > 2 {
		t.Errorf("%d referrers and %d browsers", len(stats.Referrers), len(stats.Browsers))
	}
}

func TestRollupMergesOldHoursIntoDays(t *testing.T) {
	clock := newClock()
	c := newCounter(t, storetest.NewEmbedded(t), clock, locateByLastByte)
	for range 10 * 24 {
		clock.Advance(time.Hour - c.rollupAfter)
		recordClicks(c, "link1", 1)
		rollUpAll(t, c, clock)
	}
	stats := requireStats(t, c, "link1")
	if len(stats.Hours) != 48 || len(stats.Days) != 11 || stats.Days["2027-01-05"] != 24 {
		t.Errorf("%d hours, and days %v", len(stats.Hours), stats.Days)
	}
}

func TestDeleteTotalKeepsOtherLinkAtSameRow(t *testing.T) {
	clock := newClock()
	c := newCounter(t, storetest.NewEmbedded(t), clock, locateInOneBucket)
	recordClicks(c, "link1", 2)
	recordClicks(c, "link2", 3)
	rollUpAll(t, c, clock)
	testutil.RequireNoError(t, c.DeleteTotal(t.Context(), "link1"))
	expectClicks(t, c, "link1", 0)
	expectClicks(t, c, "link2", 3)
}
