package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func TestStartRejectsDuplicateNodeName(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		first := startNode(t, store, Options{Name: "a"})
		if err := New(store, Options{Name: "a"}).Start(t.Context()); err == nil {
			t.Fatal(`Start(Name: "a") returned nil, expected a duplicate node name error`)
		}
		members, err := first.ListMembers(t.Context())
		if err != nil || len(members) != 1 || members[0].instanceKey != first.getInstanceKey() {
			t.Errorf("ListMembers returned %v and error %v, expected only the first process", members, err)
		}
	})
}

func TestStartWithDuplicateNameAppliesNothing(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		startNode(t, store, Options{Name: "a"}).publishMessage(t, "message")
		duplicate, follower := New(store, Options{Name: "a"}), &recordingFollower{}
		duplicate.Follow(testTopic, follower)
		if err := duplicate.Start(t.Context()); err == nil {
			t.Fatal(`Start(Name: "a") returned nil, expected a duplicate node name error`)
		}
		if applied, _ := follower.getApplied(); len(applied) > 0 {
			t.Errorf("the rejected process applied %q, expected nothing", applied)
		}
	})
}

func TestStartAfterCrashAppliesEachMessageOnce(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		other := startNode(t, store, Options{Name: "b"})
		other.publishMessage(t, "before the probe")
		// This leaves the same row as a crash.
		testutil.RequireNoError(t, New(store, Options{Name: "a"}).registerNode(t.Context()))

		faulty := storetest.NewFaulty(store)
		firstAppend := storetest.Match{Op: storetest.CompareAndSwap, Times: 1}
		faulty.Inject(firstAppend, func(_ context.Context, apply func() error) error {
			other.publishMessage(t, "during the probe")
			return apply()
		})
		applied, _ := startNode(t, faulty, Options{Name: "a"}).getApplied()
		if expected := []string{"before the probe", "during the probe"}; !slices.Equal(applied, expected) {
			t.Errorf("the restarted node applied %q, expected %q", applied, expected)
		}
	})
}

func TestFailedStartRemovesMembershipRow(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	store.Fail(storetest.Match{Prefix: logKey})
	n := New(store, Options{Name: "a"})
	if err := n.Start(t.Context()); !errors.Is(err, storetest.ErrInjected) {
		t.Fatalf("Start returned %v, expected the injected error", err)
	}
	if members, err := n.ListMembers(t.Context()); err != nil || len(members) > 0 {
		t.Errorf("ListMembers returned %v and error %v, expected no member", members, err)
	}
}

func TestConcurrentStartsWithOneNameAdmitOneProcess(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		faulty := storetest.NewFaulty(store)
		probeReached, resumeProbe := faulty.Pause(storetest.Match{Op: storetest.CompareAndSwap, Prefix: logKey})
		slow := New(faulty, Options{Name: "a"})
		testutil.RequireNoError(t, New(store, Options{Name: "a"}).registerNode(t.Context()))
		started := make(chan error)
		go func() { started <- slow.Start(t.Context()) }()
		<-probeReached

		fast := startNode(t, store, Options{Name: "a"})
		fast.faultyStore.Fail(storetest.Match{Prefix: logKey}) // unresponsive, like a process that is still starting
		resumeProbe()
		if err := <-started; err == nil || !strings.Contains(err.Error(), "node_name") {
			t.Errorf("the second Start returned %v, expected a duplicate node name error", err)
		}
		testutil.RequireNoError(t, slow.Stop(t.Context()))
		members, err := fast.ListMembers(t.Context())
		if err != nil || len(members) != 1 || members[0].instanceKey != fast.getInstanceKey() {
			t.Errorf("ListMembers returned %v and error %v, expected only the first process", members, err)
		}
	})
}

func TestStartKeepsUnresponsiveMemberOnAnotherEndpoint(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		partitioned := startNode(t, store, Options{Name: "a", Endpoint: "host-1/:80"})
		partitioned.faultyStore.Fail(storetest.Match{Prefix: logKey})
		duplicate := startNode(t, store, Options{Name: "a", Endpoint: "host-2/:80"})

		position := duplicate.publishMessage(t, "revocation")
		if outcome := duplicate.AwaitBarrier(t.Context(), position); outcome.IsConfirmed() {
			t.Fatal("AwaitBarrier confirmed a message that a running node has not applied")
		}

		testutil.WaitUntil(t, "the duplicate reports its position", func() bool {
			members, _ := duplicate.ListMembers(t.Context())
			return slices.ContainsFunc(members, func(member Member) bool { return member.Position >= position })
		})
		testutil.RequireNoError(t, duplicate.RemoveMember(t.Context(), "a", position))
		members, err := duplicate.ListMembers(t.Context())
		if err != nil || len(members) != 1 || members[0].instanceKey != duplicate.getInstanceKey() {
			t.Errorf("ListMembers returned %v and error %v, expected the responsive process", members, err)
		}
	})
}

func TestStartReplacesCrashedMemberOnSameEndpoint(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T, store shard.Store) {
		options := Options{Name: "a", Endpoint: "host-1/:80"}
		startNode(t, store, options).faultyStore.Fail(storetest.Match{Prefix: shard.ControlPrefix})
		restarted := startNode(t, store, options)
		outcome := restarted.AwaitBarrier(t.Context(), restarted.publishMessage(t, "revocation"))
		if !outcome.IsConfirmed() {
			t.Errorf("AwaitBarrier returned %v, expected a confirmed outcome", outcome)
		}
	})
}
