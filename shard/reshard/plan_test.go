package reshard_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	promtestutil "github.com/prometheus/client_golang/prometheus/testutil"

	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster/clustertest"
	"terse/shard/reshard"
	"terse/shard/ring"
	"terse/shard/storetest"
)

func expectProblem(t *testing.T, err error, expectedText string) {
	t.Helper()
	if problem.KindOf(err) == 0 || !strings.Contains(err.Error(), expectedText) {
		t.Errorf("got %v, expected a problem containing %q", err, expectedText)
	}
}

// expectRejectedLists checks that Plan and Apply reject each list with its key's text, and change nothing.
func expectRejectedLists(t *testing.T, n *testNode, cases map[string][]shard.Spec) {
	t.Helper()
	expectedEpoch := n.Ring().Epoch
	for expectedText, specs := range cases {
		_, err := n.resharder.Plan(t.Context(), specs)
		expectProblem(t, err, expectedText)
		_, err = n.resharder.Apply(t.Context(), specs, new(0))
		expectProblem(t, err, expectedText)
	}
	if epoch := n.resharder.GetStatus(t.Context()).Epoch; epoch != expectedEpoch {
		t.Errorf("the epoch is %d, expected %d", epoch, expectedEpoch)
	}
}

func TestApplyRejectsInvalidRequestsWithoutChange(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		spec := clustertest.Spec
		config := nodeConfig{open: backends.Open}
		n := config.startNode(t, "first", twoShards)
		config.startNode(t, "second", twoShards)
		config.startNode(t, "other-cluster", clustertest.Specs("foreign"))
		backends.Store("down").Fail(storetest.Match{})
		backends.Store("readonly").Fail(storetest.Match{Op: storetest.CompareAndSwap})
		inlinePassword := spec("c", "c")
		inlinePassword.Cassandra.Access = shard.Access{Username: "terse", Password: "hunter2"}
		addShards := func(specs ...shard.Spec) []shard.Spec { return slices.Concat(twoShards, specs) }
		expectRejectedLists(t, n, map[string][]shard.Spec{
			"is empty":                  nil,
			"listed twice":              addShards(spec("b", "c")),
			"missing or empty":          {twoShards[0], spec("b", "typo")},
			"cannot be renamed":         {twoShards[0], spec("c", "b")},
			"have two names":            addShards(spec("c", "b")),
			"another cluster":           addShards(spec("c", "foreign")),
			"keyspace down":             addShards(spec("c", "down")),
			"keyspace readonly":         addShards(spec("c", "readonly")),
			"use password_file":         addShards(inlinePassword),
			"must be absolute":          addShards(shard.Spec{Name: "c", Path: "c"}),
			"but second is running too": threeShards[1:],
		})
		plan, err := n.resharder.Plan(t.Context(), threeShards)
		testutil.RequireNoError(t, err)
		if added := plan.Shards[2]; added.Action != reshard.Add || added.After != plan.Partitions {
			t.Errorf("Plan = %+v, expected every moved partition to go to the added shard", plan)
		}
		if backends.Has("c") || backends.Has("typo") {
			t.Error("a keyspace was created, expected none")
		}
		_, err = n.resharder.Apply(t.Context(), addShards(spec("c", "same"), spec("d", "same")), new(0))
		expectProblem(t, err, "two names")
		_, err = n.resharder.Apply(t.Context(), threeShards, new(-1))
		expectProblem(t, err, "rate")
		expectProblem(t, n.resharder.Cancel(t.Context()), "no move")
		if plan := n.applyShards(t, twoShards, 0); plan.HasChanges() || n.Ring().Epoch != 2 {
			t.Errorf("Apply = %+v at epoch %d, expected no changes at epoch 2", plan, n.Ring().Epoch)
		}
	})
}

func TestApplyWithEmbeddedShards(t *testing.T) {
	t.Parallel()
	config := nodeConfig{dataDir: t.TempDir()}
	newSpec := func(name, directory string) shard.Spec {
		return shard.Spec{Name: name, Path: filepath.Join(config.dataDir, directory)}
	}
	local := newSpec("local", "local")
	config.startNode(t, "only", nil).stop()
	testutil.RequireNoError(t, os.CopyFS(filepath.Join(config.dataDir, "copy"), os.DirFS(local.Path)))
	n := config.startNode(t, "only", nil).runResharder(t.Context(), t)
	expectRejectedLists(t, n, map[string][]shard.Spec{
		"cannot be renamed": {newSpec("other", "local")},
		"is a copy":         {newSpec("local", "copy")},
		"missing or empty":  {newSpec("local", "typo")},
		"not a directory":   {local, newSpec("b", "cluster.json/b")},
	})
	insertSeedRows(t, n)
	both := []shard.Spec{local, newSpec("b", "new/b")}
	_, err := n.resharder.Plan(t.Context(), both)
	testutil.RequireNoError(t, err)
	if files, _ := os.ReadDir(config.dataDir); len(files) != 3 {
		t.Fatalf("the data directory has %v after Plan, expected its 3 original entries", files)
	}
	for _, specs := range [][]shard.Spec{both, both[:1], both} {
		n.applyShards(t, specs, 0)
		expectCompletedMove(t, n, specs)
	}
	n.stop()
	expectSeedRows(t, config.startNode(t, "only", nil))
}

func TestApplyUpdatesConnectionSettingsWithoutMove(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := nodeConfig{open: backends.Open}.startNode(t, "only", twoShards)
		specs := clustertest.Specs("a", "b")
		specs[1].Cassandra.Hosts = []string{"new-host"}
		plan := n.applyShards(t, specs, 0)
		status := n.resharder.GetStatus(t.Context())
		hasNewHost := strings.Contains(status.Shards[1].Location, "new-host")
		if plan.Shards[1].Action != reshard.Update || status.Move != nil || !hasNewHost {
			t.Fatalf("got plan %+v and status %+v, expected an updated location and no move", plan, status)
		}
	})
}

func TestRunningMoveReportsProgressAndAcceptsOnlyRateChanges(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := nodeConfig{open: backends.Open}.startNode(t, "only", threeShards).runResharder(t.Context(), t)
		insertSeedRows(t, n)
		n.applyShards(t, twoShards, *seedRowCount/8)
		n.waitForProgress(t, "the Copy phase reports its rate", func(p reshard.Progress) bool {
			isCopying := p.Phase == ring.Copy && p.Rows > 0 && p.Rows < p.Total
			return isCopying && p.Rate > 0 && p.SecondsLeft > 0 && p.WorkerNode == "only"
		})
		_, err := n.resharder.Apply(t.Context(), clustertest.Specs("a", "b", "d"), new(0))
		expectProblem(t, err, "only one runs at a time")
		expectProblem(t, n.resharder.Cancel(t.Context()), "let it finish")
		if !n.applyShards(t, twoShards, 0).Running {
			t.Error("Apply with the same list returned Running = false, expected true")
		}
		if limit := n.resharder.GetStatus(t.Context()).Move.Limit; limit != 0 {
			t.Errorf("the rate limit is %d, expected 0", limit)
		}
		expectCompletedMove(t, n, twoShards)
	})
}

func TestBackupPausesMove(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		var isBackupRunning atomic.Bool
		config := nodeConfig{open: backends.Open, isPaused: isBackupRunning.Load}
		n := config.startNode(t, "only", threeShards).runResharder(t.Context(), t)
		insertSeedRows(t, n)
		isBackupRunning.Store(true)
		_, err := n.resharder.Apply(t.Context(), twoShards, new(0))
		expectProblem(t, err, "backup")

		isBackupRunning.Store(false)
		addPhaseHook(n, ring.Copy, backends.Store("c"), func() { isBackupRunning.Store(true) })
		n.applyShards(t, twoShards, getThrottledRate())
		n.waitForBlockedMove(t, "backup")
		status := n.resharder.GetStatus(t.Context())
		_, err = json.Marshal(status)
		testutil.RequireNoError(t, err)
		if status.Move.Rows != status.Move.Total {
			t.Errorf("the progress is %+v, expected every row to be copied", status.Move)
		}
		if len(status.Nodes) != 1 || status.Shards[2].Target != 0 || !status.Shards[0].Control {
			t.Errorf("the status is %+v, expected one node, control on a, and a target of 0 for c", status)
		}
		expectedMetrics := strings.NewReader(`# HELP terse_move_waiting Whether the current move is blocked.
# TYPE terse_move_waiting gauge
terse_move_waiting 1
`)
		testutil.RequireNoError(t, promtestutil.GatherAndCompare(n.metrics, expectedMetrics, "terse_move_waiting"))
		expectSeedRows(t, n)
		isBackupRunning.Store(false)
		expectCompletedMove(t, n, twoShards)
		expectOnlyOwnedRows(t, n.Ring(), "c", backends.Store("c"))
	})
}

func TestCancelEndsClearPhaseIfRemovedShardIsDown(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, backends *clustertest.FakeBackends) {
		n := nodeConfig{open: backends.Open}.startNode(t, "only", threeShards).runResharder(t.Context(), t)
		insertSeedRows(t, n)
		addPhaseHook(n, ring.Clear, backends.Store("c"), func() { backends.Store("c").Fail(storetest.Match{}) })
		n.applyShards(t, twoShards, getThrottledRate())
		n.waitForProgress(t, "the Clear phase is cancellable", func(p reshard.Progress) bool {
			return p.Phase == ring.Clear && p.Cancellable
		})
		testutil.RequireNoError(t, n.resharder.Cancel(t.Context()))
		expectCompletedMove(t, n, twoShards)
	})
}
