package rate

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard/redis"
)

// countAdmitted returns how many of n single requests pass.
func countAdmitted(t *testing.T, l *Limiter, key string, n int, limit Limit) (passed int) {
	for range n {
		if l.Take(t.Context(), key, 1, limit) == nil {
			passed++
		}
	}
	return passed
}

func TestTakeReportsLimitAndRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, limit := New(nil, Options{}), Limit{PerSecond: 100, Burst: 1000, Subject: "links", Setting: "links.rate"}
		if err := l.Take(t.Context(), "k", 1000, limit); err != nil {
			t.Fatal(err)
		}
		rejection, _ := errors.AsType[*problem.Error](l.Take(t.Context(), "k", 200, limit))
		expected := problem.Error{Kind: problem.Throttled, RetryAfter: 2 * time.Second,
			Detail: "too many links: the limit is 100 a second, and 1000 at once (links.rate)"}
		if rejection == nil || *rejection != expected {
			t.Fatalf("got %#v", rejection)
		}
		time.Sleep(rejection.RetryAfter)
		if n := countAdmitted(t, l, "k", 300, limit); n != 200 {
			t.Errorf("admitted %d after the wait, expected 200", n)
		}
		if err := l.Take(t.Context(), "other", 1001, limit); problem.KindOf(err) != problem.TooLarge {
			t.Errorf("more than a burst: %v", err)
		}
	})
}

func TestTakeAppliesChangedLimitImmediately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(nil, Options{})
		countAdmitted(t, l, "k", 10, Limit{PerSecond: 1, Burst: 10})
		if n := countAdmitted(t, l, "k", 200, Limit{PerSecond: 1, Burst: 100}); n != 90 {
			t.Errorf("a raised burst admitted %d, expected 90", n)
		}
		time.Sleep(2 * time.Second)
		if n := countAdmitted(t, l, "k", 10, Limit{PerSecond: 1, Burst: 5}); n != 2 {
			t.Errorf("a lowered burst admitted %d after 2s, expected 2", n)
		}
	})
}

func TestTokenBucketNeverExceedsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			limit := Limit{
				PerSecond: rapid.Float64Range(0.1, 500).Draw(t, "rate"),
				Burst:     rapid.IntRange(1, 50).Draw(t, "burst"),
			}
			var b tokenBucket
			start, total := time.Now(), 0
			for range 50 {
				n := rapid.IntRange(1, limit.Burst).Draw(t, "n")
				if wait := b.takeTokens(n, limit); wait > 0 {
					time.Sleep(wait + time.Microsecond)
					if b.takeTokens(n, limit) > 0 {
						t.Fatal("rejected after the wait")
					}
				}
				total += n
				if float64(total) > float64(limit.Burst)+time.Since(start).Seconds()*limit.PerSecond+1e-6 {
					t.Fatalf("admitted %d in %v", total, time.Since(start))
				}
			}
		})
	})
}

func TestEvictionBoundsMemoryAndKeepsHotKey(t *testing.T) {
	l, limit := New(nil, Options{MaxKeys: 500}), Limit{PerSecond: 0.001, Burst: 3}
	passed := 0
	for i := range 20_000 {
		countAdmitted(t, l, strconv.Itoa(i), 1, limit)
		if i%10 == 0 {
			passed += countAdmitted(t, l, "busy", 1, limit)
			l.buckets.CleanUp()
		}
	}
	l.buckets.CleanUp()
	if size := l.buckets.EstimatedSize(); size > 500 || passed != 3 {
		t.Errorf("%d buckets, and the busy key passed %d times", size, passed)
	}
}

func TestLimitsHoldAcrossNodesAndOutages(t *testing.T) {
	server := localtest.StartRedis(t, local.RedisOptions{})
	shared, err := redis.Open(redis.Settings{Addrs: server.Addrs}, redis.Options{Timeout: 5 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	a, b := New(shared, Options{}), New(shared, Options{})
	expectAdmitted := func(when, key string, expectedA, expectedB int) {
		t.Helper()
		limit := Limit{PerSecond: 0.001, Burst: 10}
		actualA, actualB := countAdmitted(t, a, key, 20, limit), countAdmitted(t, b, key, 20, limit)
		if actualA != expectedA || actualB != expectedB {
			t.Errorf("%s: the nodes admitted %d and %d, expected %d and %d",
				when, actualA, actualB, expectedA, expectedB)
		}
	}
	testutil.WaitUntil(t, "Redis is up", shared.IsUp)
	expectAdmitted("with Redis", "first", 10, 0)

	if err := server.Kill(); err != nil {
		t.Fatal(err)
	}
	expectAdmitted("once Redis is gone", "first", 0, 0)
	expectAdmitted("without Redis", "second", 10, 10)

	if err := server.Nodes[0].Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	testutil.WaitUntil(t, "Redis is up", shared.IsUp)
	expectAdmitted("once Redis is back empty", "first", 0, 0)
	expectAdmitted("once Redis is back empty", "second", 0, 0)
	expectAdmitted("with Redis again", "third", 10, 0)
}

func BenchmarkTake(b *testing.B) {
	l := New(nil, Options{})
	for b.Loop() {
		if err := l.Take(b.Context(), "links/alice", 1, Limit{PerSecond: 1e9, Burst: 1e9}); err != nil {
			b.Fatal(err)
		}
	}
}
