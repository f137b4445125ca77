package clicks

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func requireBucketState(t *testing.T, c *Counter) (generationHead, rollupCheckpoint) {
	t.Helper()
	head, checkpoint, err := c.readBucketState(t.Context(), sharedBucket)
	testutil.RequireNoError(t, err)
	return head, checkpoint
}

func TestIdleCounterMakesNoWritesAndFewReads(t *testing.T) {
	clock := newClock()
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	c := newCounter(t, store, clock, locateInOneBucket)
	const seconds = 600
	for range seconds {
		testutil.RequireNoError(t, c.Flush(t.Context()))
		testutil.RequireNoError(t, c.RollUpBatches(t.Context()))
		clock.Advance(time.Second)
	}
	if reads := store.CountCalls(storetest.Get, storetest.Range); reads != store.CountCalls() || reads > 3*seconds {
		t.Errorf("%d calls, of which %d read", store.CountCalls(), reads)
	}
}

func TestRollupResumesOnAnotherNodeAfterAnyStep(t *testing.T) {
	for step, finished := 0, false; !finished; step++ {
		clock := newClock()
		store := storetest.NewEmbedded(t)
		faulty := storetest.NewFaulty(store)
		failing, successor := newCounter(t, faulty, clock, locateInOneBucket), newCounter(t, store, clock,
			locateInOneBucket)
		recordClicks(failing, "link", 7)
		testutil.RequireNoError(t, failing.Flush(t.Context()))
		clock.Advance(failing.rollupAfter)
		faulty.Fail(storetest.Match{Skip: step})
		finished = failing.rollUpIfDue(t.Context(), sharedBucket, false) == nil

		expectClicks(t, successor, "link", 7)
		rollUpAll(t, successor, clock)
		expectClicks(t, successor, "link", 7)
		left, err := store.Range(t.Context(), sharedBucket.batchKey(1), shard.Span{})
		testutil.RequireNoError(t, err)
		if _, checkpoint := requireBucketState(t, successor); checkpoint.lastGeneration != 1 || len(left) > 0 {
			t.Errorf("after step %d: rolled up %d, with %d batches left", step, checkpoint.lastGeneration, len(left))
		}
	}
}

func TestShardOutageBlocksOnlyDependentRollups(t *testing.T) {
	clock := newClock()
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	c := newCounter(t, store, clock, locateByLastByte)
	getLastGeneration := func(subject string) int64 {
		_, checkpoint, err := c.readBucketState(t.Context(), c.getBucket(subject))
		testutil.RequireNoError(t, err)
		return checkpoint.lastGeneration
	}
	store.Fail(storetest.Match{Prefix: totalPrefix + "stuck"})
	const rounds = 3
	for range rounds {
		recordClicks(c, "stuck1", 1)
		recordClicks(c, "free1", 1)
		testutil.RequireNoError(t, c.Flush(t.Context()))
		clock.Advance(c.rollupAfter)
		for range bucketCount { // a call may run out of time after any of them
			_ = c.RollUpBatches(t.Context())
		}
	}
	blocked, unaffected := getLastGeneration("stuck1"), getLastGeneration("free1")
	if blocked != 0 || unaffected != rounds {
		t.Errorf("rolled up %d generations that need the shard, and %d that do not", blocked, unaffected)
	}

	store.ClearFaults()
	rollUpAll(t, c, clock)
	rollUpAll(t, c, clock)
	if blocked := getLastGeneration("stuck1"); blocked != 2 {
		t.Errorf("rolled up %d generations after recovery, expected the one in progress and the next", blocked)
	}
	expectClicks(t, c, "stuck1", rounds)
}

func TestWritersSealFullGenerationsWithoutRollups(t *testing.T) {
	clock := newClock()
	store := storetest.NewEmbedded(t)
	nodes := []*Counter{newCounter(t, store, clock, locateInOneBucket), newCounter(t, store, clock, locateInOneBucket)}
	const batches = 5 * maxGenerationWeight / rowWeight / 2
	for i := range batches {
		recordClicks(nodes[i%2], "link", 1)
		testutil.RequireNoError(t, nodes[i%2].Flush(t.Context()))
	}
	if head, checkpoint := requireBucketState(t, nodes[0]); head.openGeneration != 3 || checkpoint.lastGeneration != 0 {
		t.Fatalf("generation %d is open, and %d rolled up", head.openGeneration, checkpoint.lastGeneration)
	}
	expectClicks(t, nodes[0], "link", batches)

	for range 3 {
		testutil.RequireNoError(t, nodes[0].RollUpBatches(t.Context()))
	}
	if head, checkpoint := requireBucketState(t, nodes[0]); head.openGeneration != 3 || checkpoint.lastGeneration != 2 {
		t.Fatalf("generation %d is open, and %d rolled up; expected the open one to remain",
			head.openGeneration, checkpoint.lastGeneration)
	}
	expectClicks(t, nodes[0], "link", batches)
}

func TestCheckpointEvictsOldestWatermarks(t *testing.T) {
	clock := newClock()
	c := newCounter(t, storetest.NewEmbedded(t), clock, locateInOneBucket)
	const restarts = maxWatermarks + 200
	for restart := range restarts {
		c.writerID, c.outboxes[sharedBucket].lastBatchID = uint64(restart), batchID{}
		recordClicks(c, "link", 1)
		testutil.RequireNoError(t, c.Flush(t.Context()))
		if restart%100 == 0 {
			rollUpAll(t, c, clock)
		}
	}
	rollUpAll(t, c, clock)
	expectClicks(t, c, "link", restarts)
	_, checkpoint := requireBucketState(t, c)
	known := mapSequencesByWriter(checkpoint.watermarks)
	if len(known) != maxWatermarks || known[0] != 0 || known[restarts-1] != 1 {
		t.Errorf("%d watermarks; the first writer's is %d and the last one's %d",
			len(known), known[0], known[restarts-1])
	}
}

func TestRollupReadsEachBlockOnce(t *testing.T) {
	clock := newClock()
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	c := newCounter(t, store, clock, func(subject string) (string, string) { return "block", subject })
	for link := range 64 {
		recordClicks(c, fmt.Sprint(link), 1)
	}
	testutil.RequireNoError(t, c.Flush(t.Context()))
	clock.Advance(c.rollupAfter)
	before := store.CountCalls()
	testutil.RequireNoError(t, c.rollUpIfDue(t.Context(), sharedBucket, false))
	if calls := store.CountCalls() - before; calls > 10 {
		t.Errorf("rolling up 64 links took %d calls", calls)
	}
}

func FuzzBucketDecoders(f *testing.F) {
	f.Add(rollupCheckpoint{
		lastGeneration:    3,
		watermarks:        []writerWatermark{{1 << 60, 2}},
		inProgress:        true,
		pendingWatermarks: []writerWatermark{{5, 6}},
	}.encodeRow(0).Value)
	f.Add(generationHead{openGeneration: 4, openedAt: epoch.Unix(), weight: 99}.encodeRow(0).Value)
	f.Add([]byte(batchID{createdAt: epoch.Unix(), writerWatermark: writerWatermark{7, 8}}.encode()))
	f.Fuzz(func(t *testing.T, value []byte) {
		row := shard.Row{Value: value, Version: 1}
		checkRoundTrip(t, row, decodeCheckpoint, func(v rollupCheckpoint) shard.Row { return v.encodeRow(0) })
		checkRoundTrip(t, row, decodeGenerationHead, func(v generationHead) shard.Row { return v.encodeRow(0) })
		checkRoundTrip(t, string(value), parseBatchID, batchID.encode)
	})
}

func checkRoundTrip[Stored, T any](t *testing.T, stored Stored, decode func(Stored) (T, error), encode func(T) Stored) {
	t.Helper()
	first, err := decode(stored)
	if err != nil {
		return
	}
	second, err := decode(encode(first))
	testutil.RequireNoError(t, err)
	diff := cmp.Diff(first, second,
		cmp.AllowUnexported(rollupCheckpoint{}, generationHead{}, batchID{}, writerWatermark{}))
	if diff != "" {
		t.Error(diff)
	}
}

func TestRollupWritesSeveralPagesOfTotals(t *testing.T) {
	clock := newClock()
	c := newCounter(t, storetest.NewEmbedded(t), clock, locateInBlock)
	var subjects []string
	for link := uint32(0); len(subjects) < 5*totalsPageSize/2; link++ {
		if subject := string(appendSubject(nil, link)); c.getBucket(subject) == 0 {
			subjects = append(subjects, subject)
		}
	}
	for range 2 {
		for i, subject := range subjects {
			recordClicks(c, subject, i%7)
		}
		rollUpAll(t, c, clock)
	}
	totals, err := c.GetTotals(t.Context(), subjects)
	testutil.RequireNoError(t, err)
	for i, total := range totals {
		if total != int64(i%7*2) {
			t.Fatalf("link %d has %d clicks", i, total)
		}
	}
}
