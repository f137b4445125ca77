package control

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

const testTopic = "t"

// A recordingFollower records the messages since its last reset.
type recordingFollower struct {
	mu         sync.Mutex
	bodies     []string
	resetCount int
}

func (f *recordingFollower) Reset(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bodies = nil
	f.resetCount++
	return nil
}

func (f *recordingFollower) Apply(_ context.Context, _ Position, body []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bodies = append(f.bodies, string(body))
	return nil
}

func (f *recordingFollower) getApplied() (bodies []string, resetCount int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.bodies), f.resetCount
}

type testNode struct {
	*Node
	*recordingFollower
	faultyStore *storetest.Faulty
	table       *Table[string]
}

func startNode(t *testing.T, store shard.Store, options Options) testNode {
	t.Helper()
	n := testNode{recordingFollower: &recordingFollower{}, faultyStore: storetest.NewFaulty(store)}
	n.Node = New(n.faultyStore, options)
	n.Follow(testTopic, n.recordingFollower)
	n.table = NewTable[string](n.Node, "words")
	testutil.RequireNoError(t, n.Start(t.Context()))
	t.Cleanup(func() { _ = n.Stop(context.Background()) })
	return n
}

func (n testNode) publishMessage(t *testing.T, body string) Position {
	t.Helper()
	position, err := n.Publish(t.Context(), testTopic, []byte(body))
	if err != nil {
		t.Error(err)
	}
	return position
}

// runWithFakeClock runs test with an embedded store under synctest, so that
// barrier timeouts and leases do not depend on the machine's speed.
func runWithFakeClock(t *testing.T, test func(t *testing.T, store shard.Store)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, storetest.NewEmbedded(t)) })
}

func TestPublishOrdersMessagesIdenticallyOnEveryNode(t *testing.T) {
	storetest.ForEachBackend(t, func(t *testing.T, store shard.Backend) {
		const messageCount = 60
		nodes := []testNode{startNode(t, store, Options{Name: "a"}), startNode(t, store, Options{Name: "b"})}
		var writers sync.WaitGroup
		for i := range messageCount {
			writers.Go(func() { nodes[i%2].publishMessage(t, fmt.Sprint(i)) })
		}
		writers.Wait()
		late := startNode(t, store, Options{Name: "late"})
		expected, _ := late.getApplied()
		for _, n := range append(nodes, late) {
			testutil.RequireNoError(t, n.Sync(t.Context()))
			if applied, _ := n.getApplied(); len(applied) != messageCount || !slices.Equal(applied, expected) {
				t.Errorf("node %s applied %v, expected %d messages in order %v",
					n.Name(), applied, messageCount, expected)
			}
		}
	})
}

func TestAwaitBarrierReportsUnresponsiveNodeUntilRemoved(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		a, b := startNode(t, store, Options{Name: "a"}), startNode(t, store, Options{Name: "b"})
		isConfirmed := func() bool { return a.AwaitBarrier(t.Context(), a.publishMessage(t, "x")).IsConfirmed() }
		testutil.WaitUntil(t, "a barrier is confirmed", isConfirmed)

		b.faultyStore.Fail(storetest.Match{})
		outcome := a.AwaitBarrier(t.Context(), a.publishMessage(t, "missed"))
		if !slices.Equal(outcome.UnacknowledgedNodes, []string{"b"}) || b.HasValidLease(outcome.StaleUntil) {
			t.Fatalf("AwaitBarrier = %+v, expected node b and a StaleUntil after its lease", outcome)
		}

		restarted := startNode(t, store, Options{Name: "b"})
		testutil.WaitUntil(t, "the restart removes the old row", isConfirmed)

		restarted.faultyStore.Fail(storetest.Match{})
		testutil.RequireNoError(t, a.RemoveMember(t.Context(), "b", a.Position()+1))
		if !isConfirmed() {
			t.Error("the barrier still waits for a removed node")
		}
	})
}

func TestExpiredLeaseIsRenewedAfterReplay(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		a := startNode(t, store, Options{Name: "a"})
		b := startNode(t, store, Options{Name: "b", Lease: time.Second})
		b.faultyStore.Fail(storetest.Match{})
		testutil.WaitUntil(t, "the lease expires", func() bool { return !b.HasValidLease(time.Now()) })
		testutil.RequireNoError(t, a.RemoveMember(t.Context(), "b", a.Position()+1))
		a.publishMessage(t, "missed")

		b.faultyStore.ClearFaults()
		testutil.WaitUntil(t, "the lease is renewed", func() bool { return b.HasValidLease(time.Now()) })
		members, err := a.ListMembers(t.Context())
		testutil.RequireNoError(t, err)
		if applied, _ := b.getApplied(); len(members) != 2 || !slices.Equal(applied, []string{"missed"}) {
			t.Errorf("renewed with members %v and messages %q, expected 2 members and 1 message", members, applied)
		}
	})
}

func TestSyncResetsFollowersAfterEntriesAreOverwritten(t *testing.T) {
	store := storetest.NewEmbedded(t)
	lagging := startNode(t, store, Options{Name: "lagging"})
	lagging.faultyStore.Fail(storetest.Match{})
	const head = 2*slotCount - 3
	var rows []shard.Row
	for position := Position(head - slotCount + 1); position <= head; position++ {
		row := position.getSlotRow()
		row.Version++
		rows = append(rows, row)
	}
	testutil.RequireNoError(t, store.Insert(t.Context(), rows...))

	const messageCount = 6 // enough to wrap around
	writer := startNode(t, store, Options{Name: "writer"})
	for i := range Position(messageCount) {
		if position := writer.publishMessage(t, "x"); position != head+i+1 {
			t.Fatalf("Publish returned position %d, expected %d", position, head+i+1)
		}
	}
	lagging.faultyStore.ClearFaults()
	testutil.RequireNoError(t, lagging.Sync(t.Context()))
	const expectedHorizon = head + messageCount - retainedEntryCount
	applied, resetCount := lagging.getApplied()
	if len(applied) != messageCount || resetCount != 2 || lagging.Horizon() != expectedHorizon {
		t.Errorf("got %d messages, %d resets and horizon %d; expected %d, 2 and %d",
			len(applied), resetCount, lagging.Horizon(), messageCount, expectedHorizon)
	}
}

func TestTableWriteReachesEveryNodeAfterRetry(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		a, b := startNode(t, store, Options{Name: "a"}), startNode(t, store, Options{Name: "b"})
		_, outcome, err := a.table.Update(t.Context(), "k", func(word *string, _ bool) error {
			*word = "one"
			return nil
		})
		testutil.RequireNoError(t, err)
		if word, _ := b.table.Get("k"); !outcome.IsConfirmed() || word != "one" {
			t.Fatalf(`node b has %q after outcome %+v, expected "one" after a confirmed one`, word, outcome)
		}

		a.faultyStore.DropResponse(storetest.Match{Op: storetest.CompareAndSwap, Times: 1})
		if _, err := a.table.Remove(t.Context(), "k"); err == nil {
			t.Fatal("Remove returned nil, expected the injected error")
		}
		testutil.WaitUntil(t, "the retry is confirmed", func() bool {
			outcome, err := a.table.Remove(t.Context(), "k")
			return err == nil && outcome.IsConfirmed()
		})
		if _, exists := b.table.Get("k"); exists {
			t.Error("node b still has the removed record")
		}
	})
}
