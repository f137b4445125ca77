package paste

import (
	"testing"

	"terse/internal/paste/cleanup"
	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard/storetest"
)

func TestSweepCatchesUpInBoundedSteps(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	n := f.newNode()
	n.createPaste(makeText(smallSize), Options{Expiry: expireIn(3 * units.Day)})
	n.sweepAll()
	f.clock.Advance(5 * units.Day)
	if age := n.getMetric("terse_paste_cleanup_age_seconds"); age < 4.9*units.Day.Seconds() {
		t.Errorf("after an outage the cleanup age is %v seconds, expected about 5 days", age)
	}
	hasMore, err := n.Sweep(t.Context())
	testutil.RequireNoError(t, err)
	const maxRangeCount = cleanup.PartitionCount*cleanup.SweepBudget + 10
	if rangeCount := n.faults.CountCalls(storetest.Range); !hasMore || rangeCount > maxRangeCount {
		t.Errorf("Sweep read %d slots and returned %t, expected at most %d and true",
			rangeCount, hasMore, maxRangeCount)
	}
	n.sweepAll()
	f.expectOnlyStored()
	calls := n.faults.CountCalls()
	n.sweepAll()
	if callCount := n.faults.CountCalls() - calls; callCount != cleanup.PartitionCount {
		t.Errorf("an idle sweep made %d store calls, expected %d", callCount, cleanup.PartitionCount)
	}
	if age := n.getMetric("terse_paste_cleanup_age_seconds"); age != 0 {
		t.Errorf("after catching up the cleanup age is %v seconds, expected 0", age)
	}
}

func TestSweepRecoversFromFutureClock(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	skewedNode := f.newNode()
	skewedNode.clockSkew = 400 * units.Day
	skewedNode.sweepAll()
	f.sweepAfter(0)
	f.newNode().createPaste(makeText(smallSize), Options{})
	f.expectEmptyAfterExpiry()
}
