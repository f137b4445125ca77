package reshard_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster/clustertest"
	"terse/shard/ring"
	"terse/shard/storetest"
)

// startInCopyPhase returns a node that is moving every key from shard a to shard b,
// with rows still on a. Nothing is copied until the test runs the Resharder.
func startInCopyPhase(t *testing.T, backends *clustertest.FakeBackends, rows ...shard.Row) *testNode {
	n := nodeConfig{open: backends.Open}.startNode(t, "only", twoShards[:1])
	testutil.RequireNoError(t, n.Insert(t.Context(), rows...))
	n.applyShards(t, twoShards[1:], 0)
	testutil.RequireNoError(t, n.CommitRing(t.Context(), n.Ring().WithPhase(ring.Copy)))
	return n
}

func newRow(key, value string, version int64, ttl time.Duration) shard.Row {
	return shard.Row{Key: key, Value: []byte(value), Version: version, TTL: ttl}
}

// findKeyMovingFromBToC returns a key that table assigns to shard b, and that moves when shard c is added.
func findKeyMovingFromBToC(table ring.Table) string {
	target := table.Rebalance([]string{"a", "b", "c"}, 1)
	for i := 0; ; i++ {
		key := fmt.Sprint("k", i)
		partition := ring.GetPartition(key)
		if table.GetAssignment(partition).Shard == "b" && target.GetAssignment(partition).Shard == "c" {
			return key
		}
	}
}

func expectValue(t *testing.T, store shard.Store, key, expected string) {
	t.Helper()
	if row, err := store.Get(t.Context(), key, ""); err != nil || string(row.Value) != expected {
		t.Fatalf("Get(%q) = %q, %v; expected %q", key, row.Value, err, expected)
	}
}

func TestStoreConformanceDuringMove(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) shard.Store { return startInCopyPhase(t, clustertest.NewFakeBackends(t)) })
}

func TestExpiredWriteDoesNotExposeSourceRow(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		const ttl = time.Second
		n := startInCopyPhase(t, backends, newRow("swapped", "old", 0, 0), newRow("register", "old", 0, 0))
		testutil.RequireNoError(t, n.CompareAndSwap(t.Context(), newRow("swapped", "new", 1, ttl)))
		testutil.RequireNoError(t, n.Insert(t.Context(), newRow("register", "new", 2, ttl)))
		time.Sleep(2 * ttl)
		for range 2 { // during the move and after it
			expectValue(t, n, "swapped", "")
			expectValue(t, n, "register", "")
			n.runResharder(t.Context(), t).waitForMoveEnd(t)
		}
	})
}

func TestLateInsertLosesToSourceRow(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := startInCopyPhase(t, backends,
			newRow("edited", "kept", 3, 0), newRow("tied", "kept", 0, 0), newRow("register", "kept", 3, 0))
		testutil.RequireNoError(t, n.Insert(t.Context(),
			newRow("edited", "late", 0, 0), newRow("tied", "late", 0, 0), newRow("register", "late", 2, time.Hour)))
		for range 2 { // during the move and after it
			for _, key := range []string{"edited", "tied", "register"} {
				expectValue(t, n, key, "kept")
			}
			n.runResharder(t.Context(), t).waitForMoveEnd(t)
		}
	})
}

func TestCopyInFlightLosesToLaterWrites(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := startInCopyPhase(t, backends, newRow("deleted", "old", 0, 0), newRow("swapped", "old", 0, 0))
		scanned, resume := make(chan struct{}), make(chan struct{})
		pauseAfterScan := func(_ context.Context, scan func() error) error {
			err := scan()
			close(scanned)
			<-resume
			return err
		}
		backends.Store("a").Inject(storetest.Match{Op: storetest.Scan, Times: 1}, pauseAfterScan)
		n.runResharder(t.Context(), t)
		<-scanned
		deleteErr := n.Delete(t.Context(), "deleted", "")
		swapErr := n.CompareAndSwap(t.Context(), newRow("swapped", "new", 1, 0))
		close(resume)
		testutil.RequireNoError(t, errors.Join(deleteErr, swapErr))
		n.waitForMoveEnd(t)
		expectValue(t, n, "deleted", "")
		expectValue(t, n, "swapped", "new")
	})
}

func TestReadRetriesAfterRingChange(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := nodeConfig{open: backends.Open}.startNode(t, "only", twoShards[:1]).runResharder(t.Context(), t)
		testutil.RequireNoError(t, n.Insert(t.Context(), newRow("slow", "kept", 0, 0)))
		storedKey := n.Ring().Table.GetAssignment(0).Prefix() + "slow"
		reached, resume := backends.Store("a").Pause(storetest.Match{Op: storetest.Get, Prefix: storedKey})
		var row shard.Row
		readErr := make(chan error, 1)
		go func() {
			var err error
			row, err = n.Get(t.Context(), "slow", "")
			readErr <- err
		}()
		<-reached
		n.applyShards(t, twoShards[1:], 0)
		n.waitForMoveEnd(t)
		resume()
		if err := <-readErr; err != nil || string(row.Value) != "kept" {
			t.Fatalf(`Get = %q, %v; expected "kept"`, row.Value, err)
		}
	})
}

// The paused write is subject to the store's call timeout. With the fake clock,
// the barrier's shorter timeout always fires first.
func TestMoveWaitsForWriteUnderOldRing(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		config := nodeConfig{open: backends.Open}
		worker := config.startNode(t, "worker", twoShards).runResharder(t.Context(), t)
		writer := config.startNode(t, "writer", twoShards)
		key := findKeyMovingFromBToC(worker.Ring().Table)
		reached, resume := backends.Store("b").Pause(storetest.Match{Op: storetest.Insert})
		writeErr := make(chan error, 1)
		go func() { writeErr <- writer.Insert(t.Context(), newRow(key, "kept", 0, 0)) }()
		<-reached
		worker.applyShards(t, threeShards, 0)
		worker.waitForBlockedMove(t, "node writer did not acknowledge")
		resume()
		testutil.RequireNoError(t, <-writeErr)
		worker.waitForMoveEnd(t)
		expectValue(t, worker, key, "kept")
	})
}

func TestNodeThatMissesVerifiedRingReadsNoDeletedRow(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		open, controlConnection := newFaultyOpener(backends, "a")
		worker := nodeConfig{open: backends.Open}.startNode(t, "worker", twoShards)
		partitioned := nodeConfig{open: open}.startNode(t, "partitioned", twoShards)
		worker.applyShards(t, threeShards, 0)
		key := findKeyMovingFromBToC(worker.Ring().Table)
		testutil.RequireNoError(t, worker.Insert(t.Context(), newRow(key, "old", 0, 0)))
		testutil.RequireNoError(t, worker.CommitRing(t.Context(), worker.Ring().WithPhase(ring.Copy)))
		testutil.WaitUntil(t, "the other node reads the source and the target", func() bool {
			return partitioned.Ring().Phase() == ring.Copy && partitioned.IsHealthy(key)
		})
		controlConnection.Fail(storetest.Match{})
		worker.runResharder(t.Context(), t).waitForBlockedMove(t, "node partitioned did not acknowledge")
		testutil.RequireNoError(t, worker.Delete(t.Context(), key, ""))
		expectValue(t, partitioned, key, "")
	})
}
