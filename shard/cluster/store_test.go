package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	promtestutil "github.com/prometheus/client_golang/prometheus/testutil"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/cluster/clustertest"
	"terse/shard/control"
	"terse/shard/ring"
	"terse/shard/storetest"
)

func TestStoreConformance(t *testing.T) {
	t.Parallel()
	storetest.RunBackend(t, func(t *testing.T) shard.Backend {
		backends := clustertest.NewFakeBackends(t)
		return openStore(t, clustertest.Specs("a", "b", "c"), cluster.Options{Open: backends.Open})
	})
}

func findKeyOnShard(store *cluster.Store, name string) string {
	for i := 0; ; i++ {
		key := fmt.Sprint("k", i)
		if store.Ring().Table.GetAssignment(ring.GetPartition(key)).Shard == name {
			return key
		}
	}
}

func expectUnavailable(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, shard.ErrUnavailable) {
		t.Fatalf("got %v, expected ErrUnavailable", err)
	}
}

func TestShardOutageAffectsOnlyItsKeys(t *testing.T) {
	t.Parallel()
	backends := clustertest.NewFakeBackends(t)
	metrics := prometheus.NewPedanticRegistry()
	bootstrapCluster(t, clustertest.Specs("a", "b"), cluster.Options{Open: backends.Open})
	backends.Store("b").Fail(storetest.Match{})
	store := openStore(t, clustertest.Specs("a", "b"), cluster.Options{Open: backends.Open, Metrics: metrics})
	availableKey, unavailableKey := findKeyOnShard(store, "a"), findKeyOnShard(store, "b")
	for range 2 {
		testutil.WaitUntil(t, "b is down", func() bool { return !store.IsHealthy(unavailableKey) })
		expectUnavailable(t, store.Insert(t.Context(), shard.Row{Key: unavailableKey, ClusteringKey: "new"}))
		testutil.RequireNoError(t, store.Insert(t.Context(), shard.Row{Key: availableKey, ClusteringKey: "new"}))
		expectedMetrics := strings.NewReader(`# HELP terse_shard_up Whether this node can reach a shard.
# TYPE terse_shard_up gauge
terse_shard_up{shard="a"} 1
terse_shard_up{shard="b"} 0
`)
		testutil.RequireNoError(t, promtestutil.GatherAndCompare(metrics, expectedMetrics, "terse_shard_up"))
		backends.Store("b").ClearFaults()
		testutil.WaitUntil(t, "b is up", func() bool { return store.IsHealthy(unavailableKey) })
		expectSampleRows(t, store)
		backends.Store("b").Fail(storetest.Match{})
	}
	if calls := backends.Store("b").CountCalls(storetest.Insert); calls != 1 {
		t.Errorf("b had %d inserts, expected only that of the sample rows", calls)
	}
}

func TestEmptiedShardStaysDown(t *testing.T) {
	t.Parallel()
	backends := clustertest.NewFakeBackends(t)
	bootstrapCluster(t, clustertest.Specs("a", "b"), cluster.Options{Open: backends.Open})
	backends.Store("b").Fail(storetest.Match{})
	store := openStore(t, clustertest.Specs("a", "b"), cluster.Options{Open: backends.Open})
	backends.Drop("b")
	backends.Store("b")
	testutil.WaitUntil(t, "b is reported as empty", func() bool {
		return strings.Contains(fmt.Sprint(store.GetHealth("b").Err), "missing or empty")
	})
	_, err := store.Get(t.Context(), findKeyOnShard(store, "b"), "")
	expectUnavailable(t, err)
}

func TestConcurrentReadsAreLimitedPerShard(t *testing.T) {
	t.Parallel()
	backends := clustertest.NewFakeBackends(t)
	store := openStore(t, clustertest.Specs("a", "b"), cluster.Options{Open: backends.Open})
	slowKey := findKeyOnShard(store, "b")
	release := make(chan struct{})
	var inFlightCount, rejectedCount atomic.Int32
	backends.Store("b").Inject(storetest.Match{Op: storetest.Range}, func(context.Context, func() error) error {
		inFlightCount.Add(1)
		<-release
		return nil
	})
	const readerCount = 6000
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(release)
	for range readerCount {
		readers.Go(func() {
			if _, err := store.Range(t.Context(), slowKey, shard.Span{}); errors.Is(err, shard.ErrUnavailable) {
				rejectedCount.Add(1)
			}
		})
	}
	testutil.WaitUntil(t, "each read is in flight or rejected", func() bool {
		return inFlightCount.Load()+rejectedCount.Load() == readerCount
	})
	if inFlightCount.Load() != 512 {
		t.Errorf("%d reads are in flight, expected 512", inFlightCount.Load())
	}
	testutil.RequireNoError(t, store.Insert(t.Context(), shard.Row{Key: slowKey}))
	_, err := store.Range(t.Context(), findKeyOnShard(store, "a"), shard.Span{})
	testutil.RequireNoError(t, err)
}

func TestCallFailsIfLeaseExpiresInFlight(t *testing.T) {
	t.Parallel()
	backends := clustertest.NewFakeBackends(t)
	store := openStore(t, clustertest.Specs("a", "b"), cluster.Options{Open: backends.Open})
	node := control.New(store, control.Options{})
	store.Join(node)
	testutil.RequireNoError(t, node.Start(t.Context()))
	key := findKeyOnShard(store, "b")
	var errs [2]error
	var calls sync.WaitGroup
	reading, resumeRead := backends.Store("b").Pause(storetest.Match{Op: storetest.Range})
	writing, resumeWrite := backends.Store("b").Pause(storetest.Match{Op: storetest.Insert})
	calls.Go(func() { _, errs[0] = store.Range(t.Context(), key, shard.Span{}) })
	calls.Go(func() { errs[1] = store.Insert(t.Context(), shard.Row{Key: key}) })
	<-reading
	<-writing
	testutil.RequireNoError(t, node.Stop(t.Context()))
	resumeRead()
	resumeWrite()
	calls.Wait()
	expectUnavailable(t, errs[0])
	expectUnavailable(t, errs[1])
	expectUnavailable(t, store.CompareAndSwap(t.Context(), shard.Row{Key: key, ClusteringKey: "late"}))
	testutil.RequireNoError(t, store.CompareAndSwap(t.Context(), shard.Row{Key: "!control"}))
}

func BenchmarkGet(b *testing.B) {
	direct := storetest.NewEmbedded(b)
	routed := openStore(b, clustertest.Specs("a"), cluster.Options{
		Open: func(context.Context, shard.Spec, bool) (shard.Backend, error) { return storetest.NewEmbedded(b), nil },
	})
	for name, store := range map[string]shard.Store{"direct": direct, "routed": routed} {
		testutil.RequireNoError(b, store.Insert(b.Context(), newSampleRows()...))
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = store.Get(context.Background(), "k7", "")
			}
		})
	}
}
