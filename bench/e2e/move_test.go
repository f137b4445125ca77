package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/reshard"
	"terse/shard/ring"
)

// moveTo runs a whole move that adds or removes one shard, and checks the share of partitions moved.
func (c *testCluster) moveTo(specs []shard.Spec) {
	c.t.Helper()
	const maxOverhead = 1.15
	startTime := time.Now()
	oldShardCount := len(c.nodes[0].getShardStatus().Shards)
	plan, waitForMove := c.startMove(specs, unlimitedRate)
	waitForMove()
	idealShare := 1 / float64(max(oldShardCount, len(specs)))
	c.t.Logf("%d to %d shards in %v: %.1f%% of the partitions moved, %.3f times the ideal", oldShardCount, len(specs),
		time.Since(startTime).Round(time.Millisecond), 100*plan.Share, plan.Share/idealShare)
	if plan.Share == 0 || plan.Share > maxOverhead*idealShare {
		c.t.Errorf("share of partitions moved = %v, expected about %v", plan.Share, idealShare)
	}
}

func TestRepeatedMovesLoseNothing(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := startTestCluster(t)
	traffic := c.startTraffic()
	for range 3 {
		c.moveTo(c.getOtherLayout())
	}
	traffic.stopAndVerify(noLoss)
}

// waitUntilBlocked polls n until the move reports a reason for waiting that contains fragment.
func (c *testCluster) waitUntilBlocked(n node, fragment string) reshard.Progress {
	c.t.Helper()
	return c.waitForProgress(n, "blocked by "+fragment, func(p reshard.Progress) bool {
		return strings.Contains(p.WaitReason, fragment)
	})
}

// killInAnnounceAndPrepare kills the worker of a move in its first two phases. It starts
// further moves until the second kill has happened while writes were blocked.
func (c *testCluster) killInAnnounceAndPrepare() (waitForMove func()) {
	for {
		_, waitForMove := c.startMove(c.getOtherLayout(), stalledRate)
		worker, _ := c.stallInPhase(ring.Announce)
		testutil.RequireNoError(c.t, worker.process.Restart(c.t.Context())) // which kills it first

		copyCounts := c.countPhaseEntries(ring.Copy)
		worker, survivor := c.advanceToPrepare()
		testutil.RequireNoError(c.t, worker.process.Kill())
		c.setRate(survivor, stalledRate)
		wasInPrepare := slices.Equal(c.countPhaseEntries(ring.Copy), copyCounts)
		if wasInPrepare { // the blocked writes must be released although the worker is dead
			progress := c.waitForProgress(survivor, "after prepare", func(p reshard.Progress) bool {
				return p.Phase != ring.Prepare
			})
			wasInPrepare = progress.Phase == ring.Announce
		}
		testutil.RequireNoError(c.t, worker.process.Restart(c.t.Context()))
		if wasInPrepare {
			return waitForMove
		}
		c.t.Log("the kill came after the prepare phase, retrying")
		c.setRate(survivor, unlimitedRate)
		waitForMove()
	}
}

func TestMoveSurvivesWorkerKillInEveryPhase(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := startTestCluster(t)
	traffic := c.startTraffic()
	waitForMove := c.killInAnnounceAndPrepare()
	for _, phase := range []ring.Phase{ring.Copy, ring.Verify, ring.Clear} {
		worker, survivor := c.stallInPhase(phase)
		testutil.RequireNoError(t, worker.process.Kill())
		killTime := time.Now()
		if phase == ring.Copy || *isFullSize { // otherwise the restarted worker resumes, which is faster
			progress := c.waitForProgress(survivor, "on the other node", func(p reshard.Progress) bool {
				return survivor.hasName(p.WorkerNode)
			})
			t.Logf("%s: taken over after %v, at row %d of %d",
				phase, time.Since(killTime).Round(time.Millisecond), progress.Rows, progress.Total)
		}
		testutil.RequireNoError(t, worker.process.Restart(t.Context()))
	}
	c.setRate(c.nodes[0], unlimitedRate)
	waitForMove()
	traffic.stopAndVerify(lostClicks)
}

// Routing changes twice: writes go to the new shard after prepare, and reads leave the old shard after verify.
func TestMoveWaitsForPausedNodeAtRoutingChanges(t *testing.T) {
	testutil.RequireSlowSuite(t)
	const unacknowledgedFragment = "did not acknowledge"
	c := startTestCluster(t)
	traffic := c.startTraffic()
	_, waitForMove := c.startMove(c.getOtherLayout(), stalledRate)
	worker, other := c.advanceToPrepare()
	testutil.RequireNoError(t, other.process.Pause())
	progress := c.waitUntilBlocked(worker, unacknowledgedFragment)
	t.Logf("a node paused in prepare blocks the move in %s", progress.Phase)
	c.setRate(worker, stalledRate)
	testutil.RequireNoError(t, other.process.Resume())
	if progress.Phase != ring.Verify { // it is already there if the node acknowledged just before its pause
		worker, other = c.stallInPhase(ring.Verify)
		testutil.RequireNoError(t, other.process.Pause())
		c.setRate(worker, unlimitedRate)
		progress = c.waitUntilBlocked(worker, unacknowledgedFragment)
		c.setRate(worker, stalledRate)
		testutil.RequireNoError(t, other.process.Resume())
	}
	if progress.Phase != ring.Verify {
		t.Errorf("progress = %+v, expected the move to stay in verify while a node may read the old rows", progress)
	}
	c.setRate(worker, unlimitedRate)
	waitForMove()
	traffic.stopAndVerify(failedRequests)
}

func TestMoveSurvivesTargetShardOutage(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := startTestCluster(t)
	target := localtest.StartCassandra(t, local.CassandraOptions{Tuned: *isFullSize})
	var originalSpecs []shard.Spec
	for _, status := range c.nodes[0].getShardStatus().Shards {
		originalSpecs = append(originalSpecs, c.getSpecs(status.Name)...)
	}
	traffic := c.startTraffic()
	_, waitForMove := c.startMove(append(slices.Clone(originalSpecs), newShardSpec("d", target)), stalledRate)
	worker, _ := c.stallInPhase(ring.Copy)
	testutil.RequireNoError(t, target.Kill())
	c.setRate(worker, unlimitedRate)
	progress := c.waitUntilBlocked(worker, `shard "d"`)
	t.Logf("the move is blocked in %s, at row %d of %d", progress.Phase, progress.Rows, progress.Total)
	testutil.RequireNoError(t, target.Nodes[0].Restart(t.Context()))
	waitForMove()
	c.moveTo(originalSpecs) // because target ends with this test
	traffic.stopAndVerify(failedRequests)
}

func TestMoveFromEmbeddedToCassandra(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := &testCluster{t: t}
	if *isFullSize { // the shared JVM is too small for a million rows with no rate limit
		c.cassandra = localtest.StartCassandra(t, local.CassandraOptions{Tuned: true, Disposable: true})
	} else {
		c.cassandra = getCassandra(t)
	}
	c.nodes = startNodes(t, 1, "")
	first := c.nodes[0]
	validToken := first.AsOwner("user").Token
	revoked := first.Do("POST /v1/tokens", fields{"owner": "user"})
	first.Do("DELETE /v1/tokens/"+revoked.GetField("id"), nil).ExpectStatus(http.StatusNoContent)
	c.seedLinks()
	specs := []shard.Spec{newShardSpec("a", c.cassandra), newShardSpec("b", c.cassandra)}

	traffic := c.startTraffic()
	startTime := time.Now()
	_, waitForMove := c.startMove(specs, unlimitedRate)
	waitForMove()
	t.Logf("moved in %v", time.Since(startTime).Round(time.Millisecond))
	c.nodes = append(c.nodes, startNodes(t, 1, formatShardConfig(specs...))...)
	traffic.stopAndVerify(noLoss)

	// With its old config and no cluster.json, the first node finds the cluster through the emptied shard.
	testutil.RequireNoError(t, first.process.Stop())
	testutil.RequireNoError(t, os.Remove(filepath.Join(first.process.DataDir, "cluster.json")))
	testutil.RequireNoError(t, first.process.Restart(t.Context()))
	for _, n := range c.nodes {
		n.WithToken(validToken).Do("GET /v1/me", nil).ExpectStatus(http.StatusOK, `"user"`)
		n.WithToken(revoked.GetField("token")).Do("GET /v1/me", nil).ExpectStatus(http.StatusUnauthorized)
	}

	load := startWriteLoad(t, traffic.recorder, c.nodes, 2, newBatchStep(100))
	load.waitForLinks(1000)
	load.stop()
	expectNone(t, "reissued keys of seeded links", findOps(traffic.recorder, func(op history.Op) bool {
		return op.IsCreate() && c.seededLinks[op.Subject] != ""
	}))
	if status := first.getShardStatus(); len(status.Nodes) != 2 || len(status.Shards) != 2 {
		t.Errorf("status = %+v, expected 2 nodes and 2 shards", status)
	}
}

func TestMoveRejectsTwoNamesForOneKeyspace(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := startTestCluster(t)
	epochBefore := c.nodes[0].getShardStatus().Epoch
	duplicate := c.getSpecs("b")[0]
	duplicate.Name = "z"
	duplicate.Cassandra.Hosts = []string{strings.Replace(duplicate.Cassandra.Hosts[0], "127.0.0.1", "localhost", 1)}
	output, err := c.newApplyCommand(append(c.getSpecs("a", "b"), duplicate)).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "two names") {
		t.Errorf("shards apply returned %v and printed %q, expected a duplicate keyspace error", err, output)
	}
	if epoch := c.nodes[0].getShardStatus().Epoch; epoch != epochBefore {
		t.Errorf("epoch = %d, expected %d", epoch, epochBefore)
	}
}
