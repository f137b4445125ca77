package reshard_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terse/internal/retry"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/cluster/clustertest"
	"terse/shard/control"
	"terse/shard/reshard"
	"terse/shard/ring"
	"terse/shard/storetest"
)

var seedRowCount = flag.Int("rows", 3000, "rows that a cluster holds before it is moved")

var (
	twoShards   = clustertest.Specs("a", "b")
	threeShards = clustertest.Specs("a", "b", "c")
)

// The tests mostly wait for timeouts, so more of them run in parallel than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // the command line still overrides it
	m.Run()
}

// runWithFakeClock runs test in parallel and under synctest, so that timeouts and leases
// do not depend on the machine's speed. Tests that race requests against copying
// use the real clock, because the fake one does not advance while rows are copied.
func runWithFakeClock(t *testing.T, test func(*testing.T, *clustertest.FakeBackends)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, clustertest.NewFakeBackends(t)) })
}

// A testNode is one process's store, control node and resharder.
type testNode struct {
	*cluster.Store
	control   *control.Node
	resharder *reshard.Resharder
	metrics   *prometheus.Registry
	stop      func()
}

type nodeConfig struct {
	open     cluster.Opener
	dataDir  string
	lease    time.Duration
	isPaused func() bool
}

// startNode starts a node, but does not run its Resharder.
func (c nodeConfig) startNode(t testing.TB, name string, specs []shard.Spec) *testNode {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil)).With("node", name)
	metrics := prometheus.NewPedanticRegistry()
	storeOptions := cluster.Options{Open: c.open, DataDir: c.dataDir, Log: log, Metrics: metrics}
	store, err := cluster.Open(t.Context(), specs, storeOptions)
	testutil.RequireNoError(t, err)
	n := &testNode{Store: store, metrics: metrics}
	n.control = control.New(store, control.Options{Name: name, Lease: c.lease, IsSingleNode: n.IsEmbedded, Log: log})
	n.Join(n.control)
	n.stop = sync.OnceFunc(func() {
		_ = n.control.Stop(context.Background()) // a test may have broken the control shard
		testutil.RequireNoError(t, n.Close())
	})
	t.Cleanup(n.stop)
	testutil.RequireNoError(t, n.control.Start(t.Context()))
	n.resharder = reshard.New(store, n.control, reshard.Options{IsPaused: c.isPaused, Log: log, Metrics: metrics})
	return n
}

// runResharder runs the Resharder in the background until ctx ends or the node stops.
func (n *testNode) runResharder(ctx context.Context, t testing.TB) *testNode {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { n.resharder.Run(ctx) })
	stopNode := n.stop
	n.stop = func() {
		cancel()
		running.Wait()
		stopNode()
	}
	t.Cleanup(n.stop)
	return n
}

func (n *testNode) applyShards(t testing.TB, specs []shard.Spec, rate int) reshard.Plan {
	t.Helper()
	plan, err := n.resharder.Apply(t.Context(), specs, &rate)
	testutil.RequireNoError(t, err)
	return plan
}

// getThrottledRate returns a rate at which each source shard takes several pages.
func getThrottledRate() int { return *seedRowCount * 2 }

// minProgressTimeout allows for the race detector, under which a move takes over a minute on busy cores.
const minProgressTimeout = 4 * time.Minute

// waitForProgress polls until condition is true. Without a move, it is passed the zero Progress.
// The timeout grows with the -rows flag.
func (n *testNode) waitForProgress(t testing.TB, description string, condition func(reshard.Progress) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), minProgressTimeout+time.Duration(*seedRowCount)*time.Millisecond)
	defer cancel()
	err := retry.Poll(ctx, 20*time.Millisecond, func() error {
		var progress reshard.Progress
		if move := n.resharder.GetStatus(t.Context()).Move; move != nil {
			progress = *move
		}
		if condition(progress) {
			return nil
		}
		return fmt.Errorf("the progress is %+v", progress)
	})
	if err != nil {
		t.Fatalf("timed out waiting until %s: %v", description, err)
	}
}

func (n *testNode) waitForMoveEnd(t testing.TB) {
	t.Helper()
	n.waitForProgress(t, "the move ends", func(p reshard.Progress) bool { return p.Phase == "" })
}

func (n *testNode) waitForBlockedMove(t testing.TB, reason string) {
	t.Helper()
	n.waitForProgress(t, "the move is blocked by: "+reason, func(p reshard.Progress) bool {
		return strings.Contains(p.WaitReason, reason)
	})
}

// addPhaseHook calls hook once while n is in phase: before the second Scan of
// store or, in Prepare, which scans nothing, before its first CompareAndSwap.
func addPhaseHook(n *testNode, phase ring.Phase, store *storetest.Faulty, hook func()) (called <-chan struct{}) {
	done := make(chan struct{})
	callOnce := sync.OnceFunc(func() {
		hook()
		close(done)
	})
	match := storetest.Match{Op: storetest.Scan}
	if phase == ring.Prepare {
		match.Op = storetest.CompareAndSwap
	}
	var scanCount atomic.Int32
	store.Inject(match, func(_ context.Context, apply func() error) error {
		if n.Ring().Phase() == phase && (phase == ring.Prepare || scanCount.Add(1) > 1) {
			callOnce()
		}
		return apply()
	})
	return done
}

// newFaultyOpener returns an Opener with a private connection to keyspace, so that a test can fail it for one node.
func newFaultyOpener(backends *clustertest.FakeBackends, keyspace string) (cluster.Opener, *storetest.Faulty) {
	connection := storetest.NewFaulty(nopCloser{backends.Store(keyspace)})
	return func(ctx context.Context, spec shard.Spec, create bool) (shard.Backend, error) {
		if spec.Cassandra.Keyspace == keyspace {
			return connection, nil
		}
		return backends.Open(ctx, spec, create)
	}, connection
}

type nopCloser struct{ shard.Backend }

func (nopCloser) Close() error { return nil }

// newSeedRow returns the ith initial row. Most rows are in blocks of 64, like links.
func newSeedRow(i int) shard.Row {
	row := shard.Row{
		Key:           fmt.Sprint("block", i/64),
		ClusteringKey: fmt.Sprint(i % 64),
		Value:         fmt.Appendf(nil, "%0100d", i),
		Version:       1,
	}
	if i%50 == 0 {
		row.Key = fmt.Sprint("lone", i)
		row.Version = int64(1 + i%7)
		row.TTL = 24 * time.Hour
	}
	if i%1000 == 1 {
		row.Key = "!settings"
		row.ClusteringKey = fmt.Sprint(i)
	}
	return row
}

func insertSeedRows(t testing.TB, store shard.Store) {
	t.Helper()
	const batchSize = 4096
	var rows []shard.Row
	for i := range *seedRowCount {
		rows = append(rows, newSeedRow(i))
		if len(rows) == batchSize || i == *seedRowCount-1 {
			testutil.RequireNoError(t, store.Insert(t.Context(), rows...))
			rows = nil
		}
	}
}

func scanRows(t testing.TB, backend shard.Backend, visit func(shard.Row)) {
	t.Helper()
	var cursor []byte
	for {
		rows, next, err := backend.Scan(t.Context(), cursor, 2000)
		testutil.RequireNoError(t, err)
		for _, row := range rows {
			visit(row)
		}
		if len(next) == 0 {
			return
		}
		cursor = next
	}
}

// expectSeedRows checks the value, version and TTL of every seed row.
func expectSeedRows(t testing.TB, n *testNode) {
	t.Helper()
	missing := map[[2]string]int{}
	for i := range *seedRowCount {
		row := newSeedRow(i)
		missing[[2]string{row.Key, row.ClusteringKey}] = i
	}
	scanRows(t, n, func(row shard.Row) {
		address := [2]string{row.Key, row.ClusteringKey}
		i, ok := missing[address]
		if !ok {
			return
		}
		expected := newSeedRow(i)
		ttlError := (row.TTL - expected.TTL).Abs()
		if string(row.Value) != string(expected.Value) || row.Version != expected.Version || ttlError > time.Hour {
			t.Fatalf("got %+v, expected %+v", row, expected)
		}
		delete(missing, address)
	})
	if len(missing) > 0 {
		t.Fatalf("%d seed rows are missing", len(missing))
	}
}

// expectOnlyOwnedRows checks that a shard has nothing but its metadata and its partitions.
func expectOnlyOwnedRows(t testing.TB, r *ring.Ring, name string, backend shard.Backend) {
	t.Helper()
	scanRows(t, backend, func(row shard.Row) {
		epoch, _ := ring.SplitKey(row.Key)
		if _, _, isOwned := r.Table.ParseOwnedKey(name, row.Key); !isOwned && epoch > 0 {
			t.Fatalf("shard %s still has key %q, which it does not own", name, row.Key)
		}
	})
}

// expectCompletedMove waits for the move to end, and checks that the seed rows are on exactly the shards in specs.
func expectCompletedMove(t testing.TB, n *testNode, specs []shard.Spec) {
	t.Helper()
	n.waitForMoveEnd(t)
	if expected := cluster.GetShardNames(specs); !slices.Equal(n.Ring().ShardNames(), expected) {
		t.Fatalf("the shards are %v, expected %v", n.Ring().ShardNames(), expected)
	}
	for _, spec := range specs {
		expectOnlyOwnedRows(t, n.Ring(), spec.Name, n.GetBackend(spec.Name))
	}
	expectSeedRows(t, n)
}
