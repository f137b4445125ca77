package idempotency_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terse/internal/idempotency"
	"terse/internal/problem"
	"terse/shard"
	"terse/shard/storetest"
)

var request = idempotency.Request{Scope: "link", Owner: "ann", Key: "k"}

func proposePlan(text string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(text), nil }
}

// expectPlan proposes a plan, and expects a replay unless that is the one in force.
func expectPlan(t *testing.T, store shard.Store, request idempotency.Request, proposed, expected string) {
	t.Helper()
	actual, replay, err := idempotency.GetOrCreate(t.Context(), store, request, proposePlan(proposed))
	if err != nil || string(actual) != expected || replay != (proposed != expected) {
		t.Errorf("proposing %q: got %q, replay %v, %v; expected %q", proposed, actual, replay, err, expected)
	}
}

func TestGetOrCreateReplaysPlanForLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := storetest.NewEmbedded(t)
		expectPlan(t, store, request, "first", "first")
		time.Sleep(idempotency.Lifetime - time.Second)
		expectPlan(t, store, request, "second", "first")
		time.Sleep(time.Second)
		expectPlan(t, store, request, "third", "third")
	})
}

func TestGetOrCreateSeparatesScopesAndOwners(t *testing.T) {
	store := storetest.NewEmbedded(t)
	expectPlan(t, store, request, "first", "first")
	for _, other := range []idempotency.Request{
		{Scope: "paste", Owner: "ann", Key: "k"},
		{Scope: "link", Owner: "bob", Key: "k"},
		{Scope: "link", Owner: "an", Key: "nk"},
	} {
		expectPlan(t, store, other, "own", "own")
	}
}

func TestGetOrCreateRejectsReusedOrLongKey(t *testing.T) {
	store := storetest.NewEmbedded(t)
	expectPlan(t, store, request, "first", "first")
	different, long := request, request
	different.Fingerprint[0]++
	long.Key = strings.Repeat("k", idempotency.MaxKeyLength+1)
	for rejected, expected := range map[idempotency.Request]problem.Kind{
		different: problem.Conflict,
		long:      problem.Invalid,
	} {
		_, _, err := idempotency.GetOrCreate(t.Context(), store, rejected, proposePlan("second"))
		if rejection, ok := errors.AsType[*problem.Error](err); !ok || rejection.Kind != expected {
			t.Errorf("got %v, expected %v", err, expected)
		}
	}
}

func TestFailedProposalStoresNoPlan(t *testing.T) {
	store, failure := storetest.NewEmbedded(t), errors.New("no plan")
	_, _, err := idempotency.GetOrCreate(t.Context(), store, request, func() ([]byte, error) { return nil, failure })
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	expectPlan(t, store, request, "second", "second")
}

func TestPlanSurvivesLostResponse(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	store.DropResponse(storetest.Match{Op: storetest.CompareAndSwap, Times: 1})
	_, _, err := idempotency.GetOrCreate(t.Context(), store, request, proposePlan("first"))
	if !errors.Is(err, shard.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	expectPlan(t, store, request, "second", "first")
}

func TestConcurrentCallsGetOnePlan(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	reached, resume := store.Pause(storetest.Match{Op: storetest.CompareAndSwap, Times: 1})
	go func() {
		defer resume()
		<-reached
		expectPlan(t, store, request, "fast", "fast")
	}()
	expectPlan(t, store, request, "slow", "fast")
}
