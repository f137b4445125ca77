package password

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"terse/internal/concurrency"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func requireHash(t *testing.T, hasher *Hasher, password string) []byte {
	t.Helper()
	hash, err := hasher.Hash(t.Context(), password)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

func TestCheck(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	hasher := New(store)
	hash := requireHash(t, hasher, "right")
	if bytes.Equal(hash, requireHash(t, hasher, "right")) {
		t.Error("hashes are not salted")
	}
	if err := hasher.Check(t.Context(), "a", hash, Attempt{Password: "right"}); err != nil ||
		store.CountCalls(storetest.CompareAndSwap) != 0 {
		t.Errorf("the right password gave %v after %d writes", err, store.CountCalls(storetest.CompareAndSwap))
	}
	for guess, expected := range map[string]problem.Kind{
		"": problem.Unauthenticated, "Right": problem.Unauthenticated, strings.Repeat("a",
			MaxLength+1): problem.Invalid,
	} {
		if err := hasher.Check(t.Context(), "a", hash, Attempt{Password: guess}); problem.KindOf(err) != expected {
			t.Errorf("%.10q gave %v", guess, err)
		}
	}
	if hasher.Check(t.Context(), "a", nil, Attempt{Password: ""}) == nil {
		t.Error("an empty hash matched")
	}
}

func TestCheckLimitsFailuresAcrossNodes(t *testing.T) {
	storetest.ForEachBackend(t, func(t *testing.T, store shard.Backend) {
		nodes := []*Hasher{New(store), New(store)}
		hash := requireHash(t, nodes[0], "right")
		for i := range maxFailuresPerNetwork {
			err := nodes[i%2].Check(t.Context(), "a", hash, Attempt{Password: "wrong"})
			if problem.KindOf(err) != problem.Unauthenticated {
				t.Fatalf("guess %d gave %v", i, err)
			}
		}
		err := nodes[0].Check(t.Context(), "a", hash, Attempt{Password: "right"})
		if rejection, ok := errors.AsType[*problem.Error](err); !ok || rejection.Kind != problem.Throttled ||
			rejection.RetryAfter <= 0 || rejection.RetryAfter > time.Minute {
			t.Errorf("past the limit got %#v", err)
		}
		if err := nodes[0].Check(t.Context(), "b", hash, Attempt{Password: "right"}); err != nil {
			t.Errorf("another subject got %v", err)
		}
	})
}

func TestCheckFailsWhileFailuresCannotBeStored(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	hasher := New(store)
	hash := requireHash(t, hasher, "right")
	store.Fail(storetest.Match{Op: storetest.CompareAndSwap})
	for _, guess := range []string{"wrong", "right"} {
		if err := hasher.Check(t.Context(), "a", hash, Attempt{Password: guess}); !errors.Is(err,
			shard.ErrUnavailable) {
			t.Errorf("%q gave %v", guess, err)
		}
	}
}

func TestHashRejectsCallersWithoutSlot(t *testing.T) {
	hasher := New(storetest.NewEmbedded(t))
	hasher.slots = concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1, MaxQueued: 1})
	testutil.RequireNoError(t, hasher.slots.Acquire(t.Context()))
	ctx, cancel := context.WithCancel(t.Context())
	queuedResult := make(chan error)
	go func() {
		_, err := hasher.Hash(ctx, "a")
		queuedResult <- err
	}()
	testutil.WaitUntil(t, "the queue is full", func() bool { return hasher.slots.QueuedCount() == 1 })
	_, overflowErr := hasher.Hash(t.Context(), "a")
	cancel()
	cancelledErr := <-queuedResult
	if problem.KindOf(cancelledErr) != problem.Throttled || problem.KindOf(overflowErr) != problem.Throttled {
		t.Errorf("with every slot taken, got %v and %v", cancelledErr, overflowErr)
	}
}

func TestCheckHoldsNoSlotDuringFirstRead(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	hasher := New(store)
	hash, err := hasher.Hash(t.Context(), "right")
	if err != nil {
		t.Fatal(err)
	}
	reached, resume := store.Pause(storetest.Match{Op: storetest.Get, Times: 1})
	checked := make(chan error)
	go func() { checked <- hasher.Check(t.Context(), "paste/a", hash, Attempt{Password: "right"}) }()
	<-reached
	held := hasher.slots.InFlightCount()
	resume()
	if err := <-checked; held != 0 || err != nil {
		t.Fatalf("the check held %d slots while it waited, and ended with %v", held, err)
	}
}

func TestCheckThrottlesOnlyFailingNetworks(t *testing.T) {
	hasher := New(storetest.NewEmbedded(t))
	salt := make([]byte, saltSize)
	hash := computeHash("right", salt)
	recordFailures := func(from string, count int) {
		for range count {
			if err := hasher.failures.recordFailure(t.Context(),
				getCounterKeys("a", salt, netip.MustParseAddr(from))); err != nil {
				t.Fatal(err)
			}
		}
	}
	expectThrottled := func(from string, isThrottled bool) {
		t.Helper()
		err := hasher.Check(t.Context(), "a", hash, Attempt{"right", netip.MustParseAddr(from)})
		if isThrottled && problem.KindOf(err) != problem.Throttled || !isThrottled && err != nil {
			t.Errorf("%s got %v", from, err)
		}
	}
	recordFailures("2001:db8:1:1::1", maxFailuresPerNetwork)
	recordFailures("192.0.2.1", 1)
	expectThrottled("2001:db8:1:2::2", true)
	expectThrottled("2001:db8:2::1", false)
	expectThrottled("192.0.2.1", false)

	recordFailures("198.51.100.1", globalFailureThreshold)
	expectThrottled("::ffff:192.0.2.1", true)
	expectThrottled("192.0.2.2", false)
}
