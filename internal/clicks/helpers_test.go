package clicks

import (
	"context"
	"fmt"
	"time"

	"terse/internal/testutil"
	"terse/shard"
)

const (
	chromeOnWindows = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 " +
		"(KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"
	safariOnPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 " +
		"(KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
	googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
)

var epoch = time.Date(2027, 1, 2, 10, 30, 0, 0, time.UTC)

// newClock returns a clock that is stopped checkedAt epoch.
func newClock() *testutil.Clock {
	clock := &testutil.Clock{}
	clock.Set(epoch)
	return clock
}

// locateByLastByte puts subjects that differ only in their last byte under one key.
func locateByLastByte(subject string) (key, clusteringKey string) {
	return subject[:len(subject)-1], subject[len(subject)-1:]
}

// locateInOneBucket gives every subject the same address.
func locateInOneBucket(subject string) (key, clusteringKey string) { return "block", "" }

var sharedBucket = (&Counter{locateRow: locateInOneBucket}).getBucket("any")

func newCounter(
	t testutil.T, store shard.Store, clock *testutil.Clock, locateRow func(string) (string, string),
) *Counter {
	t.Helper()
	c, err := New(store, Options{LocateRow: locateRow, Now: clock.Now})
	testutil.RequireNoError(t, err)
	return c
}

func recordClicks(c *Counter, subject string, count int) {
	for range count {
		c.RecordClick([]byte(subject), Visit{UserAgent: []byte(chromeOnWindows)}, c.now())
	}
}

func requireStats(t testutil.T, c *Counter, subject string) Stats {
	t.Helper()
	stats, err := c.GetStats(context.Background(), subject, 0)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, checkBreakdownSums(stats))
	return stats
}

func expectClicks(t testutil.T, c *Counter, subject string, expected int64) {
	t.Helper()
	if actual := requireStats(t, c, subject).Clicks; actual != expected {
		t.Fatalf("%s has %d clicks, expected %d", subject, actual, expected)
	}
}

func checkBreakdownSums(s Stats) error {
	for _, breakdown := range []Breakdown{s.Days, s.Countries, s.Referrers, s.Browsers, s.Systems, s.Devices} {
		var sum int64
		for _, count := range breakdown {
			sum += count
		}
		if sum != s.Clicks {
			return fmt.Errorf("%v sums to %d, expected %d", breakdown, sum, s.Clicks)
		}
	}
	return nil
}

// rollUpAll stores c's clicks, advances clock until they are due, and rolls up every bucket.
func rollUpAll(t testutil.T, c *Counter, clock *testutil.Clock) {
	t.Helper()
	testutil.RequireNoError(t, c.Flush(context.Background()))
	clock.Advance(c.rollupAfter)
	for isComplete := false; !isComplete; {
		testutil.RequireNoError(t, c.RollUpBatches(context.Background()))
		isComplete = true
		for b, checkedAt := range c.scheduler.lastCheckedAt {
			isComplete = isComplete && checkedAt.Equal(clock.Now()) && !c.scheduler.isUrgent[b].Load()
		}
	}
}
