package index

import (
	"errors"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

// expireLease leaves the lease row of node as its TTL would, without the writer's knowledge.
func expireLease(t *testing.T, f *fixture, node string) {
	t.Helper()
	_, err := shard.Update(ctx, f, leasesKey, node, func(row *shard.Row) error {
		row.Value = nil
		return nil
	})
	testutil.RequireNoError(t, err)
}

func TestAddFailsAfterUndetectedLeaseLoss(t *testing.T) {
	for name, revokeLease := range map[string]func(*testing.T, *fixture){
		"expired":  func(t *testing.T, f *fixture) { expireLease(t, f, "a") },
		"replaced": func(t *testing.T, f *fixture) { f.openIndex(t, "a") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			writer, other := f.openIndex(t, "a"), f.openIndex(t, "b")
			testutil.RequireNoError(t, writer.Add(newPostings(1, 2, 7)...))
			revokeLease(t, f)
			maintainIndex(t, other)  // flushes the writer's journals
			collectGarbage(t, other) // and deletes them

			f.Fail(storetest.Match{Prefix: shard.ControlPrefix})
			if err := writer.Add(newPostings(2, 3, 7)...); !errors.Is(err, shard.ErrUnavailable) {
				t.Fatalf("Add to a flushed journal returned %v, expected ErrUnavailable", err)
			}
			f.ClearFaults()
			maintainIndex(t, writer)
			testutil.RequireNoError(t, writer.Add(newPostings(3, 4, 7)...))
			maintainIndex(t, other)
			expectEntryCount(t, other, 7, 2)
		})
	}
}

func TestAddFailsIfJournalIsFlushedDuringInsert(t *testing.T) {
	f := newFixture(t)
	writer := f.openIndex(t, "a")
	insertReached, resumeInsert := f.Pause(storetest.Match{Op: storetest.Insert, Prefix: dataPrefix, Times: 1})
	added := make(chan error)
	go func() { added <- writer.Add(newPostings(1, 2, 7)...) }()
	<-insertReached
	maintainIndex(t, f.openIndex(t, "a"))
	resumeInsert()
	if err := <-added; !errors.Is(err, shard.ErrUnavailable) {
		t.Errorf("Add returned %v, expected ErrUnavailable", err)
	}
}

func TestFlushWaitsForWritesThatSkipTheSealCheck(t *testing.T) {
	f := newFixture(t)
	writer, successor := f.openIndex(t, "a"), f.openIndex(t, "a")
	writer.tuning.sealCheckInterval = time.Hour
	successor.tuning.sealDelay = 2 * time.Hour
	maintainIndex(t, successor)

	readCount := f.CountCalls(storetest.Get, storetest.Range)
	testutil.RequireNoError(t, writer.Add(newPostings(1, 2, 7)...))
	if extra := f.CountCalls(storetest.Get, storetest.Range) - readCount; extra != 0 {
		t.Errorf("Add within sealCheckInterval made %d reads, expected 0", extra)
	}

	successor.tuning.sealDelay = 0
	collectGarbage(t, successor)
	collectGarbage(t, successor)
	expectEntryCount(t, successor, 7, 1)
	m, err := successor.readManifest(ctx)
	testutil.RequireNoError(t, err)
	if len(m.Journals) != openJournalCount || len(successor.sealTimes) != 0 {
		t.Errorf("journals are %v and sealTimes %v, expected only the successor's open journals",
			m.Journals, successor.sealTimes)
	}
}

func TestReplacedWriterLeavesSuccessorLeaseIntact(t *testing.T) {
	f := newFixture(t)
	replaced, successor := f.openIndex(t, "a"), f.openIndex(t, "a")
	for round := range 3 {
		for _, x := range []*Index{replaced, successor} {
			x.lease.renewedAt = time.Now().Add(-leaseRenewalInterval)
			maintainIndex(t, x)
		}
		testutil.RequireNoError(t, replaced.Add(newPostings(round+1, round+2, 7)...))
		testutil.RequireNoError(t, successor.Add(newPostings(round+1, round+2, 8)...))
	}
	testutil.RequireNoError(t, replaced.releaseLease(ctx))
	maintainIndex(t, f.openIndex(t, "b"))
	testutil.RequireNoError(t, successor.Add(newPostings(4, 5, 8)...))
	expectEntryCount(t, successor, 7, 3)
	expectEntryCount(t, successor, 8, 4)
}

func TestDefaultSealDelayExceedsCheckInterval(t *testing.T) {
	if delay, interval := defaultTuning.sealDelay, defaultTuning.sealCheckInterval; delay <= interval {
		t.Errorf("sealDelay is %s, expected more than sealCheckInterval, %s", delay, interval)
	}
}
