package reshard_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster/clustertest"
	"terse/shard/reshard"
	"terse/shard/ring"
	"terse/shard/storetest"
)

func TestMoveAddsAndRemovesShardUnderLoad(t *testing.T) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		testAddAndRemoveShard(t, nodeConfig{open: clustertest.NewFakeBackends(t).Open}, threeShards)
	})
	t.Run("cassandra", func(t *testing.T) {
		testutil.RequireSlowSuite(t)
		t.Parallel()
		var specs []shard.Spec
		for _, name := range []string{"a", "b", "c"} {
			specs = append(specs, shard.Spec{Name: name, Cassandra: new(storetest.NewCassandraSpec(t))})
		}
		testAddAndRemoveShard(t, nodeConfig{}, specs)
	})
}

func testAddAndRemoveShard(t *testing.T, config nodeConfig, specs []shard.Spec) {
	first := config.startNode(t, "first", specs[:2]).runResharder(t.Context(), t)
	second := config.startNode(t, "second", specs[:2]).runResharder(t.Context(), t)
	insertSeedRows(t, first)
	load := startWorkload(t, first, second)
	for _, shardCount := range []int{3, 2, 3} {
		if plan := first.applyShards(t, specs[:shardCount], 0); plan.Share > 1.15/3 || plan.Control != "" {
			t.Errorf("Apply = %+v, expected about a third of the keys and no control move", plan)
		}
		expectCompletedMove(t, second, specs[:shardCount])
		first, second = second, first
	}
	load.stopAndExpectNoFailures()
	expectSeedRows(t, config.startNode(t, "outdated", specs[1:2]))
}

func TestMoveRelocatesControlPartition(t *testing.T) {
	t.Parallel()
	backends := clustertest.NewFakeBackends(t)
	config := nodeConfig{open: backends.Open}
	n := config.startNode(t, "only", twoShards).runResharder(t.Context(), t)
	insertSeedRows(t, n)
	load := startWorkload(t, n)
	for _, specs := range [][]shard.Spec{threeShards[1:], threeShards[:1], threeShards[2:]} {
		n.applyShards(t, specs, 0)
		expectCompletedMove(t, n, specs)
	}
	load.stopAndExpectNoFailures()
	for _, retired := range twoShards {
		expectOnlyOwnedRows(t, n.Ring(), retired.Name, backends.Store(retired.Name))
		expectSeedRows(t, config.startNode(t, "outdated-"+retired.Name, []shard.Spec{retired}))
	}
}

func TestMoveResumesOnAnotherNodeInEveryPhase(t *testing.T) {
	t.Parallel()
	for _, phase := range ring.Phases {
		t.Run(string(phase), func(t *testing.T) {
			t.Parallel()
			backends := clustertest.NewFakeBackends(t)
			config := nodeConfig{open: backends.Open}
			first, second := config.startNode(t, "first", twoShards), config.startNode(t, "second", twoShards)
			insertSeedRows(t, second)
			load := startWorkload(t, first, second)
			workerCtx, stopWorker := context.WithCancel(t.Context())
			defer stopWorker()
			stopped := addPhaseHook(first, phase, backends.Store("a"), stopWorker)
			first.runResharder(workerCtx, t).applyShards(t, threeShards, getThrottledRate())
			<-stopped
			expectCompletedMove(t, second.runResharder(t.Context(), t), threeShards)
			load.stopAndExpectNoFailures()
		})
	}
}

func TestControlMoveResumesAfterRestartInEveryPhase(t *testing.T) {
	t.Parallel()
	for _, phase := range ring.Phases {
		t.Run(string(phase), func(t *testing.T) {
			runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
				config := nodeConfig{open: backends.Open}
				source, target := threeShards[:1], threeShards[1:2]
				crashed := config.startNode(t, "only", source)
				insertSeedRows(t, crashed)
				crashed.applyShards(t, target, getThrottledRate())
				if phase == ring.Prepare {
					testutil.RequireNoError(t, crashed.CommitRing(t.Context(), crashed.Ring().WithPhase(phase)))
				} else {
					reached := addPhaseHook(crashed, phase, backends.Store("a"), func() {})
					crashed.runResharder(t.Context(), t)
					<-reached
				}
				testutil.RequireNoError(t, crashed.Close())
				restarted := config.startNode(t, "only", source).runResharder(t.Context(), t)
				restarted.applyShards(t, target, 0)
				expectCompletedMove(t, restarted, target)
			})
		})
	}
}

func TestMoveToleratesConcurrentWorkers(t *testing.T) {
	t.Parallel()
	config := nodeConfig{open: clustertest.NewFakeBackends(t).Open}
	first, second := config.startNode(t, "first", twoShards), config.startNode(t, "second", twoShards)
	insertSeedRows(t, first)
	load := startWorkload(t, first, second)
	// Two Resharders with the same node name each treat the other's checkpoint as their own.
	duplicate := &testNode{resharder: reshard.New(first.Store, first.control, reshard.Options{}), stop: func() {}}
	duplicate.runResharder(t.Context(), t)
	first.runResharder(t.Context(), t)
	for _, specs := range [][]shard.Spec{threeShards, twoShards} {
		second.applyShards(t, specs, getThrottledRate()/2)
		expectCompletedMove(t, first, specs)
	}
	load.stopAndExpectNoFailures()
}

func TestMoveWaitsForLeaseOfNodePartitionedInPrepare(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		open, controlConnection := newFaultyOpener(backends, "a")
		worker := nodeConfig{open: backends.Open}.startNode(t, "worker", twoShards)
		partitioned := nodeConfig{open: open, lease: 3 * time.Second}.startNode(t, "partitioned", twoShards)
		insertSeedRows(t, worker)
		load := startWorkload(t, worker, partitioned)
		// The node can still reach shard b, and would keep writing there under the old ring.
		addPhaseHook(worker, ring.Prepare, backends.Store("a"), func() { controlConnection.Fail(storetest.Match{}) })
		worker.runResharder(t.Context(), t).applyShards(t, threeShards, 0)
		worker.waitForBlockedMove(t, "node partitioned did not acknowledge")
		expectCompletedMove(t, worker, threeShards)
		controlConnection.ClearFaults()
		testutil.WaitUntil(t, "the lease is renewed", func() bool {
			return partitioned.control.HasValidLease(time.Now())
		})
		expectSeedRows(t, partitioned)
		if load.stopAndVerify() == 0 {
			t.Error("no call failed, expected the partitioned node to reject some")
		}
	})
}

func TestMoveResumesAfterTargetOutageInCopy(t *testing.T) {
	t.Parallel()
	backends := clustertest.NewFakeBackends(t)
	config := nodeConfig{open: backends.Open}
	first := config.startNode(t, "first", twoShards).runResharder(t.Context(), t)
	second := config.startNode(t, "second", twoShards)
	insertSeedRows(t, first)
	load := startWorkload(t, first, second)
	addPhaseHook(first, ring.Copy, backends.Store("a"), func() {
		backends.Store("c").DropResponse(storetest.Match{Times: 5})
		backends.Store("c").Fail(storetest.Match{})
	})
	first.applyShards(t, threeShards, getThrottledRate())
	first.waitForBlockedMove(t, `shard "c"`)
	testutil.WaitUntil(t, "c is down", func() bool { return !first.resharder.GetStatus(t.Context()).Shards[2].Up })
	backends.Store("c").ClearFaults()
	expectCompletedMove(t, first, threeShards)
	load.stopAndVerify()
}

func TestAnnounceWaitsForNodeThatCannotReachTarget(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		open, targetConnection := newFaultyOpener(backends, "c")
		targetConnection.Fail(storetest.Match{})
		worker := nodeConfig{open: backends.Open}.startNode(t, "worker", twoShards).runResharder(t.Context(), t)
		partitioned := nodeConfig{open: open}.startNode(t, "partitioned", twoShards)
		insertSeedRows(t, worker)
		worker.applyShards(t, threeShards, 0)
		worker.waitForBlockedMove(t, "node partitioned cannot reach")

		testutil.RequireNoError(t, partitioned.resharder.Cancel(t.Context()))
		expectCompletedMove(t, worker, twoShards)
		targetConnection.ClearFaults()
		worker.applyShards(t, threeShards, 0)
		expectCompletedMove(t, partitioned, threeShards)
	})
}

func TestAnnounceWaitsForConnectingNodeWithoutError(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		allowConnect := make(chan struct{})
		openSlowly := func(ctx context.Context, spec shard.Spec, create bool) (shard.Backend, error) {
			if spec.Name == "c" {
				select {
				case <-allowConnect:
				case <-ctx.Done():
				}
			}
			return backends.Open(ctx, spec, create)
		}
		worker := nodeConfig{open: backends.Open}.startNode(t, "worker", twoShards).runResharder(t.Context(), t)
		slow := nodeConfig{open: openSlowly}.startNode(t, "slow", twoShards)
		insertSeedRows(t, worker)
		worker.applyShards(t, threeShards, 0)
		worker.waitForProgress(t, "the move has been announced several times", func(p reshard.Progress) bool {
			if p.Phase != ring.Announce || strings.Contains(p.WaitReason, "cannot reach") {
				t.Fatalf("the progress is %+v, expected the Announce phase and no connection error", p)
			}
			return slow.control.Position() > 5
		})
		close(allowConnect)
		expectCompletedMove(t, worker, threeShards)
	})
}

func TestPrepareSucceedsWithSlowControlShard(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		config := nodeConfig{open: backends.Open}
		first := config.startNode(t, "first", twoShards).runResharder(t.Context(), t)
		config.startNode(t, "second", twoShards)
		insertSeedRows(t, first)
		delayResponse := func(_ context.Context, apply func() error) error {
			defer time.Sleep(250 * time.Millisecond)
			return apply()
		}
		backends.Store("a").Inject(storetest.Match{Op: storetest.CompareAndSwap}, delayResponse)
		first.applyShards(t, threeShards, 0)
		first.waitForProgress(t, "writes go to the new shard", func(p reshard.Progress) bool {
			return p.Phase != ring.Announce && p.Phase != ring.Prepare
		})
		backends.Store("a").ClearFaults()
		expectCompletedMove(t, first, threeShards)
	})
}

// dropWrite is a storetest.Fault that acknowledges a write without applying it.
func dropWrite(context.Context, func() error) error { return nil }

func TestVerifyRepairsLostCopies(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := nodeConfig{open: backends.Open}.startNode(t, "only", twoShards).runResharder(t.Context(), t)
		insertSeedRows(t, n)
		backends.Store("c").Inject(storetest.Match{Op: storetest.Insert, Times: 1}, dropWrite)
		n.applyShards(t, threeShards, 0)
		expectCompletedMove(t, n, threeShards)
	})
}

func TestVerifyBlocksClearWhileTargetLosesRows(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := nodeConfig{open: backends.Open}.startNode(t, "only", twoShards).runResharder(t.Context(), t)
		insertSeedRows(t, n)
		backends.Store("c").Inject(storetest.Match{Op: storetest.Insert}, dropWrite)
		n.applyShards(t, threeShards, 0)
		n.waitForBlockedMove(t, "did not retain a row")
		expectSeedRows(t, n)
		backends.Store("c").ClearFaults()
		expectCompletedMove(t, n, threeShards)
	})
}
