package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"terse/bench/chaos/workload"
	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/ring"
)

// An outageFixture is a cluster with the control shard "a" and the shard "b", some of which will fail.
type outageFixture struct {
	name          string
	failingShards []string
	nodes         []node
	recorder      *workload.Recorder
	load          *writeLoad
	url           string
	cachedKeys    []string // visited on every node
	uncachedKeys  []string
}

var initialTable = ring.Table{}.Rebalance([]string{"a", "b"}, 1)

func (f *outageFixture) isOnFailingShard(alias string) bool {
	return slices.Contains(f.failingShards, initialTable.GetAssignment(ring.GetPartition("a/"+alias)).Shard)
}

// getExpectedStatus returns the status of a request for alias during the outage.
func (f *outageFixture) getExpectedStatus(alias string, healthyStatus int) int {
	if f.isOnFailingShard(alias) {
		return http.StatusServiceUnavailable
	}
	return healthyStatus
}

func (f *outageFixture) start(t *testing.T, failing, healthy *local.Cassandra) {
	var specs []shard.Spec
	for _, name := range []string{"a", "b"} {
		cassandra := healthy
		if slices.Contains(f.failingShards, name) {
			cassandra = failing
		}
		specs = append(specs, newShardSpec(name, cassandra))
	}
	f.nodes = startNodes(t, 2, formatShardConfig(specs...)+getRedisConfig(t))
	f.recorder = newRecorder(t)
	f.url = generateURL()
	for range 20 {
		key := f.nodes[0].Shorten(fields{"url": f.url, "alias": generateName()})
		for _, n := range f.nodes {
			n.Visit(key).ExpectRedirect(f.url)
		}
		f.cachedKeys = append(f.cachedKeys, key)
		f.uncachedKeys = append(f.uncachedKeys, f.nodes[0].Shorten(fields{"url": f.url, "alias": generateName()}))
	}
}

func (f *outageFixture) checkOutage(t *testing.T) {
	waitForShards(t, f.nodes, f.failingShards, 0)
	for _, n := range f.nodes {
		n.Do("GET /-/ready", nil).ExpectStatus(http.StatusOK)
		for _, key := range f.cachedKeys {
			n.Visit(key).ExpectRedirect(f.url)
		}
		for _, key := range f.uncachedKeys {
			response := n.Visit(key).ExpectStatus(f.getExpectedStatus(key, http.StatusFound))
			if f.isOnFailingShard(key) {
				response.ExpectHeader("Retry-After", "60")
			}
			alias := generateName()
			n.Visit(alias).ExpectStatus(f.getExpectedStatus(alias, http.StatusNotFound))
			n.Do("POST /v1/links", fields{"url": f.url, "alias": alias}).
				ExpectStatus(f.getExpectedStatus(alias, http.StatusCreated))
		}
	}
	if len(f.failingShards) == 1 { // generated keys must avoid the failed shard
		startTime := f.recorder.Now()
		load := startWriteLoad(t, f.recorder, f.nodes, 4, (*writeLoad).createLink, newBatchStep(100))
		load.waitForLinks(2000)
		load.stop()
		expectNoFailures(t, f.recorder, startTime)
	}
	hasControlShard := !slices.Contains(f.failingShards, "a")
	for _, key := range f.cachedKeys {
		expectedStatus := http.StatusServiceUnavailable
		if hasControlShard {
			expectedStatus = f.getExpectedStatus(key, http.StatusOK)
			newToken := f.nodes[0].AsOwner(generateName()).Token
			f.nodes[1].WithToken(newToken).Do("GET /v1/me", nil).ExpectStatus(http.StatusOK)
		}
		f.nodes[0].Do("PATCH /v1/links/"+key, fields{"title": "edited"}).ExpectStatus(expectedStatus)
	}
}

func (f *outageFixture) checkRecovery(t *testing.T) {
	readBackLinks(t, f.recorder, allLinks, f.nodes...)
	for _, key := range f.uncachedKeys {
		f.nodes[1].Visit(key).ExpectRedirect(f.url)
	}
	testutil.WaitUntil(t, "an edit is confirmed", func() bool {
		return f.nodes[0].Do("PATCH /v1/links/"+f.uncachedKeys[0], fields{"title": "edited"}).Status == http.StatusOK
	})
	t.Log(summarizeHistory(f.recorder))
}

// Three clusters share one kill, because each start of a JVM takes seconds.
func TestCassandraOutageAffectsOnlyItsShards(t *testing.T) {
	testutil.RequireSlowSuite(t)
	healthy := getCassandra(t)
	failing := localtest.StartCassandra(t, local.CassandraOptions{})
	fixtures := []*outageFixture{
		{name: "every shard", failingShards: []string{"a", "b"}},
		{name: "the control shard", failingShards: []string{"a"}},
		{name: "a data shard", failingShards: []string{"b"}},
	}
	for _, f := range fixtures {
		f.start(t, failing, healthy)
	}
	for _, f := range fixtures {
		f.load = startWriteLoad(t, f.recorder, f.nodes, selectSize(8, 16), allWriteSteps...)
	}
	fixtures[0].load.waitForLinks(selectSize(300, 5000))
	testutil.RequireNoError(t, failing.Kill())
	runConcurrently(len(fixtures), func(i int) { fixtures[i].load.stop() })
	testutil.RequireNoError(t, localtest.SharedRedis(t).Flush(t.Context()))
	for _, f := range fixtures {
		t.Run("outage of "+f.name, f.checkOutage)
	}

	testutil.RequireNoError(t, failing.Nodes[0].Restart(t.Context()))
	restartTime := time.Now()
	for _, f := range fixtures {
		waitForShards(t, f.nodes, f.failingShards, 1)
	}
	t.Logf("every node reconnected within %v of Cassandra's restart", time.Since(restartTime).Round(time.Millisecond))
	for _, f := range fixtures {
		t.Run("recovery of "+f.name, f.checkRecovery)
	}
}

func TestServeRejectsUnsyncedCassandra(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	cassandra := localtest.StartCassandra(t, local.CassandraOptions{Unsynced: true, Disposable: true})
	config := formatShardConfig(newShardSpec("a", cassandra))
	_, err := local.StartNode(t.Context(), newNodeOptions(t, config))
	for _, fragment := range []string{"exited", "commitlog_sync: batch", "allow_unsynced = true"} {
		if !strings.Contains(fmt.Sprint(err), fragment) {
			t.Errorf("StartNode returned %v, expected an error containing %q", err, fragment)
		}
	}
	n := startNodes(t, 1, strings.Replace(config, " }", ", allow_unsynced = true }", 1))[0]
	url := generateURL()
	n.Visit(n.Shorten(fields{"url": url})).ExpectRedirect(url)
}

func TestRequestsSucceedWithOneOfThreeReplicasDown(t *testing.T) {
	testutil.RequireSlowSuite(t)
	cassandra := localtest.StartCassandra(t, local.CassandraOptions{Nodes: 3, Disposable: true})
	nodes := startNodes(t, 2, formatShardConfig(newShardSpec("a", cassandra))+getRedisConfig(t))
	replica := cassandra.Nodes[2]
	recorder := newRecorder(t)
	for _, fault := range []struct {
		name   string
		inject func() error
		// detectionTime is how long a paused host looks merely slow, and still receives requests.
		detectionTime time.Duration
	}{
		{"paused", replica.Pause, time.Second},
		{"killed", replica.Kill, 0},
	} {
		load := startWriteLoad(t, recorder, nodes, 8, allWriteSteps...)
		load.waitForLinks(selectSize(100, 1000))
		testutil.RequireNoError(t, fault.inject())
		faultTime := recorder.Now()
		time.Sleep(selectSize(time.Second, 15*time.Second)) // at least detectionTime
		load.waitForLinks(selectSize(100, 1000))
		load.stop()
		t.Logf("replica %s at %v: %s", fault.name, faultTime, summarizeHistory(recorder))
		expectNoFailures(t, recorder, faultTime+fault.detectionTime)
		_ = replica.Resume() // fails for a killed replica, which stays down
	}
	readBackLinks(t, recorder, allLinks, nodes...)
}
