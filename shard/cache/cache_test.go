package cache

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/control"
	"terse/shard/storetest"
)

const keyPrefix = "r/"

type identitySource struct{}

func (identitySource) LocateRow(name string) (key, clusteringKey string) { return keyPrefix + name, "" }
func (identitySource) ExtractValue(value []byte) Value                   { return Value{Bytes: value} }

// staleSharedCache is the worst case of Redis: it never replaces a key's first value.
type staleSharedCache struct{ sync.Map }

func (s *staleSharedCache) Get(_ context.Context, key string) ([]byte, bool) {
	value, found := s.Load(key)
	bytes, _ := value.([]byte)
	return bytes, found
}

func (s *staleSharedCache) SetAsync(key string, value []byte, _ time.Duration) {
	s.LoadOrStore(key, value)
}

// A fixture is the store and the shared cache of a cluster. The record "k" starts with the value "old".
type fixture struct {
	t      *testing.T
	store  shard.Store
	shared *staleSharedCache
}

func newFixture(t *testing.T) fixture {
	store := storetest.NewEmbedded(t)
	testutil.RequireNoError(t, store.Insert(t.Context(), shard.Row{Key: keyPrefix + "k", Value: []byte("old")}))
	return fixture{t: t, store: store, shared: &staleSharedCache{}}
}

type testNode struct {
	*Cache
	t *testing.T
	// faultyStore receives the cache's own calls, and not those of the control log.
	faultyStore *storetest.Faulty
}

func (f fixture) startNode(name string) testNode {
	faultyStore := storetest.NewFaulty(f.store)
	node := control.New(f.store, control.Options{Name: name})
	c, err := New(faultyStore, node, identitySource{}, Options{Size: 1 << 20, Shared: f.shared})
	testutil.RequireNoError(f.t, err)
	testutil.RequireNoError(f.t, node.Start(f.t.Context()))
	f.t.Cleanup(func() { _ = node.Stop(context.Background()) })
	return testNode{Cache: c, t: f.t, faultyStore: faultyStore}
}

// setValue updates "k" and waits until every node has acknowledged the update.
func (n testNode) setValue(value string) error {
	_, position, err := n.Update(n.t.Context(), "k", func(row *shard.Row) error {
		row.Value = []byte(value)
		return nil
	})
	if err != nil {
		return err
	}
	testutil.WaitUntil(n.t, "the barrier is confirmed", func() bool {
		return n.node.AwaitBarrier(n.t.Context(), position).IsConfirmed()
	})
	return nil
}

func (n testNode) expectValue(name, expected string) {
	n.t.Helper()
	if actual, err := n.Load(n.t.Context(), name); err != nil || string(actual) != expected {
		n.t.Errorf("Load(%q) = %q, %v; expected %q", name, actual, err, expected)
	}
}

// pauseAfterNextGet lets the next Get read the store, and delays its return until resume is called.
func (n testNode) pauseAfterNextGet() (paused <-chan struct{}, resume func()) {
	hasRead, resumed := make(chan struct{}), make(chan struct{})
	n.faultyStore.Inject(storetest.Match{Op: storetest.Get, Times: 1}, func(_ context.Context, get func() error) error {
		err := get()
		close(hasRead)
		<-resumed
		return err
	})
	return hasRead, func() { close(resumed) }
}

func TestLoadNeverReturnsReplacedValue(t *testing.T) {
	f := newFixture(t)
	a, b := f.startNode("a"), f.startNode("b")
	a.expectValue("k", "old")
	b.expectValue("k", "old")
	if callCount := b.faultyStore.CountCalls(); callCount != 0 {
		t.Errorf("node b made %d store calls, expected 0 with the value in Redis", callCount)
	}
	testutil.RequireNoError(t, a.setValue("new"))
	b.expectValue("k", "new")
	f.startNode("started later").expectValue("k", "new")
}

func TestLoadDoesNotReuseReadStartedBeforeWrite(t *testing.T) {
	for name, write := range map[string]func(testNode) error{
		"k": func(a testNode) error { return a.setValue("new") },
		"absent": func(a testNode) error {
			return a.store.Insert(a.t.Context(), shard.Row{Key: keyPrefix + "absent", Value: []byte("new")})
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			a, b := f.startNode("a"), f.startNode("b")
			paused, resume := b.pauseAfterNextGet()
			var readers sync.WaitGroup
			readers.Go(func() { _, _ = b.Load(t.Context(), name) })
			<-paused
			testutil.RequireNoError(t, write(a))
			readers.Go(func() { b.expectValue(name, "new") })
			synctest.Wait() // the second reader has joined the first one's load
			resume()
			readers.Wait()
			b.expectValue(name, "new")
		})
	}
}

func TestConcurrentLoadsReadStoreOnce(t *testing.T) {
	a := newFixture(t).startNode("a")
	paused, resume := a.pauseAfterNextGet()
	var readers sync.WaitGroup
	for range 10_000 {
		readers.Go(func() { a.expectValue("k", "old") })
	}
	<-paused
	resume()
	readers.Wait()
	if getCount := a.faultyStore.CountCalls(storetest.Get); getCount != 1 {
		t.Errorf("the store had %d reads, expected 1", getCount)
	}
}

func TestUpdateWithLostReplyInvalidatesCache(t *testing.T) {
	a := newFixture(t).startNode("a")
	a.expectValue("k", "old")
	a.faultyStore.DropResponse(storetest.Match{Op: storetest.CompareAndSwap})
	if err := a.setValue("new"); !errors.Is(err, shard.ErrUnavailable) {
		t.Fatalf("Update returned %v, expected ErrUnavailable", err)
	}
	a.expectValue("k", "new")
}

func TestLoadRepairsAbandonedUpdate(t *testing.T) {
	a := newFixture(t).startNode("a")
	a.faultyStore.Fail(storetest.Match{Op: storetest.CompareAndSwap, Times: 1})
	if a.setValue("never stored") == nil {
		t.Fatal("Update returned nil, expected the injected error")
	}
	isCachedAfterLoads := func() bool {
		a.expectValue("k", "old")
		a.expectValue("k", "old")
		_, found := a.Peek(nil, []byte("k"), time.Now())
		return found
	}
	if isCachedAfterLoads() {
		t.Fatal("a value below its minimum version was cached")
	}
	for nameHash, minimum := range a.minVersions.byNameHash {
		minimum.appliedAt -= 2 * abandonedAfter
		a.minVersions.byNameHash[nameHash] = minimum
	}
	if !isCachedAfterLoads() {
		t.Error("the value is still not cached after abandonedAfter")
	}
}

// The hit count matters because alerts treat a hit as a redirect that was served.
func TestPeekMissesAfterLeaseExpires(t *testing.T) {
	a := newFixture(t).startNode("a")
	a.expectValue("k", "old")
	_, foundAfterLease := a.Peek(nil, []byte("k"), time.Now().Add(control.DefaultLease))
	_, foundWithinLease := a.Peek(nil, []byte("k"), time.Now())
	if hitCount, _ := a.local.getStats(); foundAfterLease || !foundWithinLease || hitCount != 1 {
		t.Errorf("found after the lease: %t, within it: %t, hit count: %d; expected false, true, 1",
			foundAfterLease, foundWithinLease, hitCount)
	}
}

func TestDiscardThroughKeepsLaterMinVersions(t *testing.T) {
	table := minVersionTable{byNameHash: map[uint64]minVersion{}}
	table.raise([]byte("once"), 2, 1)
	table.raise([]byte("twice"), 3, 1)
	table.raise([]byte("twice"), 2, 2)
	table.discardThrough(1)
	if table.get("once").version != 0 || table.get("twice").version != 3 || len(table.expiryQueue) != 1 {
		t.Errorf(`the table has %+v, expected only version 3 of "twice"`, table.byNameHash)
	}
}
