package keygen

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/embedded"
	"terse/shard/storetest"
)

func openGenerator(t testing.TB, store shard.Store) *Generator {
	t.Helper()
	g, err := Open(t.Context(), store, Options{})
	testutil.RequireNoError(t, err)
	t.Cleanup(g.Close)
	return g
}

func allocateIDs(t testing.TB, g *Generator, n int) []ID {
	t.Helper()
	ids, err := g.AllocateIDs(t.Context(), n, nil)
	if err != nil || len(ids) != n {
		t.Fatalf("AllocateIDs(%d) = %d IDs, %v", n, len(ids), err)
	}
	return ids
}

func expectReserve(t *testing.T, g *Generator, id ID, expected bool) {
	t.Helper()
	if free, err := g.ReserveID(t.Context(), id); err != nil || free != expected {
		t.Fatalf("ReserveID(%d) = %v, %v; expected %v", id, free, err, expected)
	}
}

func setCounter(t *testing.T, store shard.Store, next ID) {
	t.Helper()
	_, err := updateAllocatorState(t.Context(), store, nil, func(state *allocatorState) error {
		state.Next = next
		return nil
	})
	testutil.RequireNoError(t, err)
}

func expectIDs(t *testing.T, actual []ID, expected ...ID) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Fatalf("the IDs are %v, expected %v", actual, expected)
	}
}

func TestConcurrentOpenSharesSecretAndLeasesDistinctIDs(t *testing.T) {
	store := storetest.NewEmbedded(t)
	nodes := make([]*Generator, 16)
	errs := make([]error, len(nodes))
	var group sync.WaitGroup
	for i := range nodes {
		group.Go(func() { nodes[i], errs[i] = Open(t.Context(), store, Options{}) })
	}
	group.Wait()
	testutil.RequireNoError(t, errors.Join(errs...))
	seen := map[ID]bool{}
	for _, g := range nodes {
		t.Cleanup(g.Close)
		id := allocateIDs(t, g, 1)[0]
		if parsed, ok := nodes[0].ParseKey(g.FormatKey(id)); !ok || parsed != id || seen[id] {
			t.Errorf("ID %d: parsed as %d, %v; seen before: %v", id, parsed, ok, seen[id])
		}
		seen[id] = true
	}
	if other := openGenerator(t, storetest.NewEmbedded(t)); other.FormatKey(0) == nodes[0].FormatKey(0) {
		t.Error("two clusters have the same secret")
	}
}

func TestAllocateIDsSkipsUnusableBlocks(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	g := openGenerator(t, store)
	calls := store.CountCalls()
	allocateIDs(t, g, 62)
	for range 10_000 {
		_, err := g.AllocateIDs(t.Context(), 3, func(block uint64) bool { return block == 0 })
		if !errors.Is(err, shard.ErrUnavailable) {
			t.Fatalf("AllocateIDs with too few usable IDs returned %v, expected ErrUnavailable", err)
		}
	}
	ids, err := g.AllocateIDs(t.Context(), 3, func(block uint64) bool { return block%3 == 0 })
	testutil.RequireNoError(t, err)
	expectIDs(t, ids, 62, 63, 192)
	expectIDs(t, allocateIDs(t, g, 1), 193)
	if store.CountCalls() != calls {
		t.Error("AllocateIDs called the store")
	}
}

func TestOpenDiscardsLeaseWithUnknownOutcome(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	store.DropResponse(storetest.Match{Op: storetest.CompareAndSwap, Times: 1})
	store.Fail(storetest.Match{Op: storetest.Range, Times: 1})
	expectIDs(t, allocateIDs(t, openGenerator(t, store), 1), 2*minLeaseSize)
}

func TestAllocateIDsDuringControlShardOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perSecond = 20_000
		store := storetest.NewFaulty(storetest.NewEmbedded(t))
		g := openGenerator(t, store)
		var outageDuration time.Duration
		for second := 0; ; second++ {
			if second == 3 {
				store.Fail(storetest.Match{})
			}
			if _, err := g.AllocateIDs(t.Context(), perSecond, nil); errors.Is(err, shard.ErrUnavailable) {
				outageDuration = time.Duration(second-3) * time.Second
				break
			}
			time.Sleep(time.Second)
			synctest.Wait()
		}
		if outageDuration < leaseHorizon || outageDuration > 3*leaseHorizon {
			t.Errorf("the pool lasted %v, expected 1 to 3 times %v", outageDuration, leaseHorizon)
		}
		store.ClearFaults()
		allocateIDs(t, g, perSecond)
	})
}

func TestLeaseSkipsReservedIDs(t *testing.T) {
	store := storetest.NewEmbedded(t)
	g := openGenerator(t, store)
	expectReserve(t, g, minLeaseSize-1, false)
	reserved := []ID{minLeaseSize, minLeaseSize + 2, minLeaseSize + 3}
	for _, id := range reserved {
		expectReserve(t, g, id, true)
	}
	expectIDs(t, allocateIDs(t, openGenerator(t, store), 3), minLeaseSize+1, minLeaseSize+4, minLeaseSize+5)
	for _, id := range reserved {
		expectReserve(t, g, id, true)
	}
	expectReserve(t, g, minLeaseSize+6, false)
	expectReserve(t, g, idLimit-1, true)
}

func TestLeaseReadsReservationsAcrossBuckets(t *testing.T) {
	store := storetest.NewEmbedded(t)
	g := openGenerator(t, store)
	setCounter(t, store, bucketSize-2)
	expectReserve(t, g, bucketSize-1, true)
	expectReserve(t, g, bucketSize, true)
	testutil.RequireNoError(t, g.Reload(t.Context()))
	expectIDs(t, allocateIDs(t, g, 2), bucketSize-2, bucketSize+1)
}

// A complete lease runs before each of ReserveID's four store calls in turn.
func TestLeaseDuringReserve(t *testing.T) {
	for call, expectedFree := range []bool{false, false, false, true} {
		inner := storetest.NewEmbedded(t)
		store := storetest.NewFaulty(inner)
		g := openGenerator(t, store)
		var first ID
		store.Inject(storetest.Match{Skip: call, Times: 1}, func(_ context.Context, apply func() error) error {
			first = allocateIDs(t, openGenerator(t, inner), 1)[0]
			return apply()
		})
		expectReserve(t, g, minLeaseSize, expectedFree)
		expectReserve(t, g, minLeaseSize, expectedFree)
		if expectedFree && first == minLeaseSize {
			t.Errorf("call %d: the ID was both reserved and issued", call)
		}
	}
}

// A complete ReserveID runs before each of a lease's three store calls in turn.
func TestReserveDuringLease(t *testing.T) {
	for call, expectedFree := range []bool{true, true, false} {
		inner := storetest.NewEmbedded(t)
		g := openGenerator(t, inner)
		store := storetest.NewFaulty(inner)
		store.Inject(storetest.Match{Skip: call, Times: 1}, func(_ context.Context, apply func() error) error {
			expectReserve(t, g, minLeaseSize, expectedFree)
			return apply()
		})
		if issued := allocateIDs(t, openGenerator(t, store), 1)[0] == minLeaseSize; issued == expectedFree {
			t.Errorf("call %d: reserved %v, issued %v", call, expectedFree, issued)
		}
	}
}

func TestAdvanceAllocatorSkipsOriginalIDs(t *testing.T) {
	source, target := storetest.NewEmbedded(t), storetest.NewEmbedded(t)
	original, restored := openGenerator(t, source), openGenerator(t, target)
	backup, err := source.Get(t.Context(), AllocatorKey, "")
	testutil.RequireNoError(t, err)
	before := allocateIDs(t, original, 1)[0]
	after := allocateIDs(t, openGenerator(t, source), 1)[0]

	_, err = AdvanceAllocator(t.Context(), target, backup.Value)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, restored.Reload(t.Context()))

	if restored.FormatKey(before) != original.FormatKey(before) {
		t.Error("the secret was not reloaded")
	}
	first := allocateIDs(t, restored, 1)[0]
	if first < minRestoreGap || first.Slot() != 0 {
		t.Errorf("the first ID after the restore is %d", first)
	}
	expectReserve(t, restored, before, true) // from a lease that the backup records
	expectReserve(t, restored, after, true)
	expectReserve(t, restored, first, false)

	reservedID := first + minLeaseSize
	testutil.RequireNoError(t, target.Insert(t.Context(), NewReservationRow(reservedID)))
	if next := allocateIDs(t, openGenerator(t, target), 1)[0]; next != reservedID+1 {
		t.Errorf("the lease that starts at the reserved ID %d issued %d", reservedID, next)
	}
	expectReserve(t, restored, reservedID, true)
}

func TestReloadRejectsMissingAllocatorState(t *testing.T) {
	store := storetest.NewEmbedded(t)
	g := openGenerator(t, store)
	testutil.RequireNoError(t, store.Delete(t.Context(), AllocatorKey, ""))
	if err := g.Reload(t.Context()); !errors.Is(err, errNoAllocatorState) {
		t.Errorf("Reload returned %v, expected errNoAllocatorState", err)
	}
}

func TestAllocateIDsReportsExhaustion(t *testing.T) {
	store := storetest.NewEmbedded(t)
	g := openGenerator(t, store)
	setCounter(t, store, idLimit-minLeaseSize)
	testutil.RequireNoError(t, g.Reload(t.Context()))
	expectIDs(t, allocateIDs(t, g, int(minLeaseSize))[minLeaseSize-1:], idLimit-1)
	if _, err := g.AllocateIDs(t.Context(), 1, nil); !errors.Is(err, errExhausted) {
		t.Errorf("AllocateIDs returned %v, expected errExhausted", err)
	}
}

// Nodes lease, allocate and reserve on a store that fails at random, with a
// simulated power loss after each round.
func TestIDsAreUniqueUnderRandomFaults(t *testing.T) {
	var mu sync.Mutex
	uses := map[ID]string{}
	recordUse := func(id ID, use string) {
		mu.Lock()
		defer mu.Unlock()
		if earlier := uses[id]; earlier == "issued" || earlier != "" && earlier != use {
			t.Errorf("ID %d was %s and then %s", id, earlier, use)
		}
		uses[id] = use
	}
	disk := vfs.NewCrashableMem()
	for range 10 {
		inner := storetest.NewEmbeddedWith(t, embedded.Options{FS: disk})
		store := storetest.NewFaulty(inner)
		nodes := []*Generator{openGenerator(t, store), openGenerator(t, store), openGenerator(t, store)}
		store.Inject(storetest.Match{}, failAtRandom)
		var group sync.WaitGroup
		for _, g := range slices.Concat(nodes, nodes) {
			group.Go(func() {
				for range 20 {
					contendForNextLease(t.Context(), g, inner, recordUse)
				}
			})
		}
		group.Wait()
		disk = disk.CrashClone(vfs.CrashCloneCfg{})
	}
	counts := map[string]int{}
	for _, use := range uses {
		counts[use]++
	}
	if counts["issued"] < 1000 || counts["reserved"] < 50 {
		t.Errorf("the counts are %v, expected at least 1000 issued and 50 reserved", counts)
	}
}

func failAtRandom(_ context.Context, apply func() error) error {
	switch rand.N(20) {
	case 0:
		_ = apply()
		fallthrough
	case 1:
		return storetest.ErrInjected
	}
	return apply()
}

// contendForNextLease tries both to reserve and to allocate the first IDs of the next lease.
func contendForNextLease(ctx context.Context, g *Generator, store shard.Store, recordUse func(ID, string)) {
	state, _ := readAllocatorState(ctx, store)
	alias := state.Next + rand.N[ID](4)
	if free, _ := g.ReserveID(ctx, alias); free {
		recordUse(alias, "reserved")
	}
	_ = g.Reload(ctx)
	ids, _ := g.AllocateIDs(ctx, 4, nil)
	for _, id := range ids {
		recordUse(id, "issued")
	}
}

func BenchmarkAllocateIDs(b *testing.B) {
	g := openGenerator(b, storetest.NewEmbedded(b))
	for b.Loop() {
		if _, err := g.AllocateIDs(b.Context(), 1, func(uint64) bool { return true }); err != nil {
			b.Fatal(err)
		}
	}
}
