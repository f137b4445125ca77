package cassandra_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/storetest"
)

// TestServerFaults runs its phases in order on one server, because a JVM takes seconds to start.
func TestServerFaults(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	server := localtest.StartCassandra(t, local.CassandraOptions{Password: "open sesame", TLS: true})
	ctx := t.Context()
	node := server.Nodes[0]
	spec := server.NewSpec("terse")
	store := openStore(t, spec)

	t.Run("paused server", func(t *testing.T) {
		testutil.RequireNoError(t, node.Pause())
		defer func() { testutil.RequireNoError(t, node.Resume()) }()
		for range 4 { // more than the socket buffer holds
			ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
			err := store.Insert(ctx, shard.Row{Key: "large", Value: make([]byte, shard.MaxValueSize)})
			cancel()
			requireError(t, err, shard.ErrUnavailable)
			requireError(t, err, context.DeadlineExceeded)
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if _, next, err := store.Scan(ctx, nil, 10); err != nil || len(next) == 0 {
			t.Errorf("Scan returned the cursor %x, %v; expected a cursor with a smaller window", next, err)
		}
	})

	acknowledged := writeUntilKilled(t, store, node)
	_, err := store.Get(ctx, "key", "")
	requireError(t, err, shard.ErrUnavailable)

	testutil.RequireNoError(t, server.Configure(0, true))
	testutil.RequireNoError(t, node.Restart(ctx))
	testutil.WaitForSuccess(t, "the store has reconnected", func() error {
		_, err := store.Get(ctx, "key", "")
		return err
	})

	t.Run("acknowledged writes survive SIGKILL", func(t *testing.T) {
		for _, key := range acknowledged {
			checkValue(t, store, key, key)
		}
	})

	t.Run("unsynced server", func(t *testing.T) {
		row := shard.Row{Key: "key"}
		writeErrors := []error{store.Insert(ctx, row), store.CompareAndSwap(ctx, row), store.Delete(ctx, "key", "")}
		for _, err := range writeErrors {
			requireError(t, err, cassandra.ErrUnsynced)
			requireError(t, err, shard.ErrUnavailable)
		}
		err := openAndClose(ctx, spec, true)
		requireError(t, err, cassandra.ErrUnsynced, node.Addr, "commitlog_sync: batch", "allow_unsynced")
		requireError(t, err, cassandra.ErrRejected)
		spec.AllowUnsynced = true
		testutil.RequireNoError(t, openStore(t, spec).CompareAndSwap(ctx, row))
	})
}

// writeUntilKilled kills node under load, and returns the keys that it acknowledged.
func writeUntilKilled(t *testing.T, store shard.Store, node *local.Process) (acknowledged []string) {
	t.Helper()
	const writesBeforeKill = 300
	var (
		mu      sync.Mutex
		writers sync.WaitGroup
	)
	for writer := range 8 {
		write := store.CompareAndSwap
		if writer%2 == 0 {
			write = func(ctx context.Context, row shard.Row) error { return store.Insert(ctx, row) }
		}
		writers.Go(func() {
			for i := range 10 * writesBeforeKill {
				key := fmt.Sprint(writer, "/", i)
				if write(t.Context(), shard.Row{Key: key, Value: []byte(key)}) != nil {
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, key)
				if len(acknowledged) == writesBeforeKill {
					writers.Go(func() { _ = node.Kill() }) // the next Get shows that it worked
				}
				mu.Unlock()
			}
		})
	}
	writers.Wait()
	if len(acknowledged) < writesBeforeKill {
		t.Fatalf("%d writes were acknowledged, expected at least %d", len(acknowledged), writesBeforeKill)
	}
	return acknowledged
}

func TestThreeReplicas(t *testing.T) {
	requireFullFlag(t)
	cluster := localtest.StartCassandra(t, local.CassandraOptions{Nodes: 3})
	ctx := t.Context()
	spec := cluster.NewSpec("terse")
	lastNode := cluster.Nodes[2]
	spec.Hosts = spec.Hosts[:1] // the others must be discovered
	store := createConcurrently(t, spec)
	storetest.RunBackend(t, func(*testing.T) shard.Backend { return store })

	checkOperations := func(phase string) {
		for i := range 30 {
			ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
			row := shard.Row{Key: fmt.Sprint(phase, i), Version: 1}
			_, err := store.Get(ctx, row.Key, "")
			testutil.RequireNoError(t, errors.Join(err, store.Insert(ctx, row)))
			testutil.RequireNoError(t, store.CompareAndSwap(ctx, row))
			cancel()
		}
	}
	testutil.RequireNoError(t, lastNode.Pause())
	checkOperations("frozen")
	testutil.RequireNoError(t, lastNode.Kill())
	checkOperations("killed")
	testutil.RequireNoError(t, openAndClose(ctx, cluster.NewSpec("made_with_two"), true))

	write := func() error { return store.Insert(ctx, shard.Row{Key: "key"}) }
	testutil.RequireNoError(t, cluster.Configure(2, true))
	testutil.RequireNoError(t, lastNode.Restart(ctx))
	testutil.WaitUntil(t, "the unsynced host is detected", func() bool {
		return errors.Is(write(), cassandra.ErrUnsynced)
	})
	requireError(t, openAndClose(ctx, spec, true), cassandra.ErrUnsynced, lastNode.Addr)
	testutil.RequireNoError(t, lastNode.Kill())
	testutil.WaitForSuccess(t, "writes succeed", write)

	testutil.RequireNoError(t, cluster.Kill())
	requireError(t, write(), shard.ErrUnavailable)
	testutil.RequireNoError(t, cluster.Configure(2, false))
	var restarts errgroup.Group
	for _, node := range cluster.Nodes {
		restarts.Go(func() error { return node.Restart(ctx) })
	}
	testutil.RequireNoError(t, restarts.Wait())
	testutil.RequireNoError(t, cluster.WaitUntilReady(ctx))
	testutil.WaitForSuccess(t, "writes succeed", write)
}

// Cassandra aborts a query that reads 100,000 tombstones.
func TestScanCrossesTombstones(t *testing.T) {
	testutil.RequireSlowSuite(t)
	ctx := t.Context()
	// The tombstones would slow down the other users of the shared server.
	store := openStore(t, localtest.StartCassandra(t, local.CassandraOptions{Disposable: true}).NewSpec("terse"))
	clusteringKeys := make([]string, 250)
	for i := range clusteringKeys {
		clusteringKeys[i] = fmt.Sprint(i)
	}
	for i := range 1000 {
		testutil.RequireNoError(t, store.Delete(ctx, fmt.Sprint(i), clusteringKeys...))
	}
	testutil.RequireNoError(t, store.Insert(ctx, shard.Row{Key: "survivor"}))
	if pages, rowCount := scanAll(ctx, t, store, 100); rowCount != 1 || len(pages) < 2 {
		t.Errorf("found %d rows in %d pages, expected 1 in several", rowCount, len(pages))
	}
}
