package redis_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/redis"
)

// testTimeout is long enough that a busy machine is not mistaken for a failed server.
const testTimeout = 3 * time.Second

func openClient(t testing.TB, server *local.Redis, options redis.Options) *redis.Client {
	t.Helper()
	if options.Timeout == 0 {
		options.Timeout = testTimeout
	}
	c, err := redis.Open(redis.Settings{Addrs: server.Addrs, Access: server.Access}, options)
	testutil.RequireNoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func connectClient(t testing.TB, server *local.Redis, options redis.Options) *redis.Client {
	t.Helper()
	c := openClient(t, server, options)
	testutil.WaitUntil(t, "Redis is up", c.IsUp)
	return c
}

const keyCount = 60

func getTestKey(i int) string { return fmt.Sprint("key\x00", i) }

// countHits returns the number of test keys that have value.
func countHits(t testing.TB, c *redis.Client, value string) (hitCount int) {
	for i := range keyCount {
		if actual, found := c.Get(t.Context(), getTestKey(i)); found && string(actual) == value {
			hitCount++
		}
	}
	return hitCount
}

// fillKeys writes value to every test key until all of them can be read back.
func fillKeys(t testing.TB, c *redis.Client, value string) {
	t.Helper()
	testutil.WaitUntil(t, "every key has the value "+value, func() bool {
		for i := range keyCount {
			c.SetAsync(getTestKey(i), []byte(value), time.Hour)
		}
		return countHits(t, c, value) == keyCount
	})
}

func notifyUntilReceived(t testing.TB, sender, receiver *redis.Client) {
	t.Helper()
	select {
	case <-receiver.Notifications(): // discard an earlier notification
	case <-time.After(50 * time.Millisecond):
	}
	testutil.WaitUntil(t, "a notification is received", func() bool {
		sender.Notify()
		return len(receiver.Notifications()) > 0
	})
}

func getCounterValue(t testing.TB, registry *prometheus.Registry, name, result string) float64 {
	families, err := registry.Gather()
	testutil.RequireNoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == name && metric.GetLabel()[0].GetValue() == result {
				return metric.GetCounter().GetValue()
			}
		}
	}
	t.Fatalf("metric %s{result=%q} is missing", name, result)
	return 0
}

// checkAllFeatures connects two clients, and checks that they share entries, notifications and token buckets.
func checkAllFeatures(t *testing.T, server *local.Redis) (a, b *redis.Client) {
	a = connectClient(t, server, redis.Options{})
	b = connectClient(t, server, redis.Options{})
	fillKeys(t, a, "\x00\xff\r\n")
	if hitCount := countHits(t, b, "\x00\xff\r\n"); hitCount != keyCount {
		t.Errorf("the second client read %d keys, expected %d", hitCount, keyCount)
	}
	notifyUntilReceived(t, a, b)
	retryAfter, err := a.TakeTokens(t.Context(), "bucket", 5, 0.01, 5)
	if retryAfter != 0 || err != nil {
		t.Errorf("TakeTokens on a full bucket = %v, %v; expected 0", retryAfter, err)
	}
	retryAfter, err = b.TakeTokens(t.Context(), "bucket", 1, 0.01, 5)
	if retryAfter < 80*time.Second || retryAfter > 100*time.Second || err != nil {
		t.Errorf("TakeTokens on an empty bucket = %v, %v; expected about 100s", retryAfter, err)
	}
	return a, b
}

func TestClientWithSingleServer(t *testing.T) {
	t.Parallel()
	checkAllFeatures(t, localtest.StartRedis(t, local.RedisOptions{}))
	checkAllFeatures(t, localtest.StartRedis(t, local.RedisOptions{Password: "pw", TLS: true}))
}

// The failures share one cluster, because forming a cluster takes seconds.
func TestClientSurvivesClusterFailovers(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server := localtest.StartRedis(t, local.RedisOptions{Cluster: true, Password: `a "pass" word`, TLS: true})
	for _, node := range server.Nodes {
		_, err := server.Do(ctx, node, "CONFIG", "SET", "cluster-replica-no-failover", "yes")
		testutil.RequireNoError(t, err)
	}
	server.Addrs = server.Addrs[:1] // the client discovers the other servers
	a, b := checkAllFeatures(t, server)

	testutil.RequireNoError(t, server.Failover(ctx))
	fillKeys(t, a, "failed over")
	notifyUntilReceived(t, a, b)
	testutil.RequireNoError(t, server.WaitUntilReady(ctx))

	replicas, primaries := server.Nodes[:3], server.Nodes[3:]
	for i, injectFault := range []func(*local.Process) error{(*local.Process).Kill, (*local.Process).Pause} {
		value := fmt.Sprint("before fault ", i)
		fillKeys(t, a, value)
		testutil.RequireNoError(t, injectFault(primaries[i]))
		hitCount := countHits(t, a, value)
		if hitCount < keyCount/2 || hitCount == keyCount || a.IsUp() {
			t.Errorf("fault %d: %d of %d keys hit and IsUp = %t, expected about two thirds and false",
				i, hitCount, keyCount, a.IsUp())
		}
		notifyUntilReceived(t, a, b)

		_, err := server.Do(ctx, replicas[i], "CLUSTER", "FAILOVER", "TAKEOVER")
		testutil.RequireNoError(t, err)
		fillKeys(t, a, "after")
		testutil.WaitUntil(t, "the cluster is up", a.IsUp)
		notifyUntilReceived(t, b, a)
	}
}

func hasKey(t testing.TB, c *redis.Client, key string) bool {
	_, found := c.Get(t.Context(), key)
	return found
}

func TestSetAsyncAppliesTTL(t *testing.T) {
	t.Parallel()
	registry := prometheus.NewRegistry()
	c := connectClient(t, localtest.StartRedis(t, local.RedisOptions{}), redis.Options{Metrics: registry})
	c.SetAsync("short TTL", []byte("x"), 100*time.Millisecond)
	c.SetAsync("last", nil, time.Hour)
	testutil.WaitUntil(t, "the last write is applied", func() bool { return hasKey(t, c, "last") })
	testutil.WaitUntil(t, "the entry expires", func() bool { return !hasKey(t, c, "short TTL") })
	if droppedCount := getCounterValue(t, registry, "terse_redis_writes_total", "dropped"); droppedCount != 0 {
		t.Errorf("%v writes were dropped, expected 0", droppedCount)
	}
}

func TestSetAsyncDropsInvalidEntries(t *testing.T) {
	t.Parallel()
	registry := prometheus.NewRegistry()
	c := connectClient(t, localtest.StartRedis(t, local.RedisOptions{}), redis.Options{Metrics: registry})
	c.SetAsync("zero TTL", []byte("x"), 0)
	c.SetAsync("too large", make([]byte, 1<<20), time.Hour)
	c.SetAsync("last", nil, time.Hour)
	testutil.WaitUntil(t, "the last write is applied", func() bool { return hasKey(t, c, "last") })
	for _, key := range []string{"zero TTL", "too large", "never written"} {
		if hasKey(t, c, key) {
			t.Errorf("Get(%q) hit, expected a miss", key)
		}
	}
	if droppedCount := getCounterValue(t, registry, "terse_redis_writes_total", "dropped"); droppedCount != 2 {
		t.Errorf("%v writes were dropped, expected 2", droppedCount)
	}
	hitCount := getCounterValue(t, registry, "terse_redis_gets_total", "hit")
	missCount := getCounterValue(t, registry, "terse_redis_gets_total", "miss")
	if hitCount < 1 || missCount < 3 {
		t.Errorf("counted %v hits and %v misses, expected at least 1 and 3", hitCount, missCount)
	}
}

func TestNamespacesAreIsolated(t *testing.T) {
	t.Parallel()
	server := localtest.StartRedis(t, local.RedisOptions{})
	a := connectClient(t, server, redis.Options{Namespace: "a"})
	b := connectClient(t, server, redis.Options{Namespace: "b"})
	fillKeys(t, a, "from a")
	notifyUntilReceived(t, b, b)
	// Redis has already sent b's message to a, ahead of the responses to these reads.
	if hitCount := countHits(t, a, "from a"); hitCount != keyCount {
		t.Errorf("namespace a has %d keys, expected %d", hitCount, keyCount)
	}
	if countHits(t, b, "from a") != 0 || len(a.Notifications()) != 0 {
		t.Error("an entry or a notification reached another namespace")
	}
	b.SetNamespace("a")
	if hitCount := countHits(t, b, "from a"); hitCount != keyCount {
		t.Errorf("%d keys hit after SetNamespace, expected %d", hitCount, keyCount)
	}
	notifyUntilReceived(t, b, a)
}

func TestTakeTokensIsAtomicAndAppliesNewLimits(t *testing.T) {
	t.Parallel()
	c := connectClient(t, localtest.StartRedis(t, local.RedisOptions{}), redis.Options{Timeout: 5 * time.Second})
	tryTake := func(tokenCount int, perSecond float64, burst int) bool {
		retryAfter, err := c.TakeTokens(t.Context(), "k", tokenCount, perSecond, burst)
		if err != nil {
			t.Error(err)
		}
		return retryAfter == 0
	}
	var admittedCount atomic.Int32
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			if tryTake(3, 0.001, 100) {
				admittedCount.Add(1)
			}
		})
	}
	callers.Wait()
	if admittedCount.Load() != 33 || !tryTake(1, 0.001, 100) || tryTake(1, 0.001, 100) {
		t.Errorf("admitted %d calls of 3 tokens, expected 33 and exactly 1 token left", admittedCount.Load())
	}
	if !tryTake(50, 0.001, 150) {
		t.Error("50 tokens were rejected after the burst was raised by 50")
	}
	testutil.WaitUntil(t, "the bucket refills", func() bool { return tryTake(10, 1000, 10) })
}

func TestClientConnectsAfterEachServerStart(t *testing.T) {
	t.Parallel()
	server := localtest.StartRedis(t, local.RedisOptions{})
	testutil.RequireNoError(t, server.Kill())
	c := openClient(t, server, redis.Options{})
	for round := range 2 {
		_, err := c.TakeTokens(t.Context(), "k", 1, 1, 1)
		if err == nil || c.IsUp() || countHits(t, c, "0") != 0 {
			t.Fatalf("round %d: the client reports a killed server as working", round)
		}
		testutil.RequireNoError(t, server.Nodes[0].Restart(t.Context()))
		fillKeys(t, c, fmt.Sprint(round))
		notifyUntilReceived(t, c, c)
		testutil.RequireNoError(t, server.Kill())
	}
}

func TestPausedServerDoesNotBlockCallers(t *testing.T) {
	t.Parallel()
	server := localtest.StartRedis(t, local.RedisOptions{})
	registry := prometheus.NewRegistry()
	c := connectClient(t, server, redis.Options{Metrics: registry, Timeout: 500 * time.Millisecond})
	fillKeys(t, c, "before")
	testutil.RequireNoError(t, server.Nodes[0].Pause())

	// More callers than fit in a pipeline, and more bytes than fit in the write queue.
	const callerCount = 3000
	var callers sync.WaitGroup
	value := make([]byte, 32<<10)
	for i := range callerCount {
		callers.Go(func() {
			c.SetAsync(fmt.Sprint(i), value, time.Hour)
			if hasKey(t, c, getTestKey(0)) {
				t.Error("Get hit on a paused server")
			}
		})
	}
	callers.Wait()
	if _, err := c.TakeTokens(t.Context(), "k", 1, 1, 1); !errors.Is(err, redis.ErrUnavailable) || c.IsUp() {
		t.Errorf("TakeTokens returned %v and IsUp = %t, expected ErrUnavailable and false", err, c.IsUp())
	}
	if errorCount := getCounterValue(t, registry, "terse_redis_gets_total", "error"); errorCount < callerCount {
		t.Errorf("counted %v failed reads, expected at least %d", errorCount, callerCount)
	}
	testutil.WaitUntil(t, "every write is dropped", func() bool {
		return getCounterValue(t, registry, "terse_redis_writes_total", "dropped") >= callerCount
	})

	testutil.RequireNoError(t, server.Nodes[0].Resume())
	fillKeys(t, c, "after")
	notifyUntilReceived(t, c, c)
}

func TestWrongPasswordIsLoggedWithoutItsValue(t *testing.T) {
	t.Parallel()
	server := *localtest.StartRedis(t, local.RedisOptions{Password: "right"})
	server.Access.Password = "mistyped"
	var log testutil.LogBuffer
	c := openClient(t, &server, redis.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	testutil.WaitUntil(t, "the cause is logged", func() bool { return strings.Contains(log.String(), "WRONGPASS") })
	if c.IsUp() {
		t.Error("IsUp = true, expected false")
	}
	if strings.Contains(log.String(), "mistyped") {
		t.Errorf("the log contains the password: %s", &log)
	}
}

func TestRejectedCommandIsLogged(t *testing.T) {
	t.Parallel()
	server := localtest.StartRedis(t, local.RedisOptions{})
	_, err := server.Do(t.Context(), server.Nodes[0], "ACL", "SETUSER", "default", "-eval")
	testutil.RequireNoError(t, err)
	var log testutil.LogBuffer
	c := connectClient(t, server, redis.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	testutil.WaitUntil(t, "the cause is logged", func() bool {
		_, err := c.TakeTokens(t.Context(), "k", 1, 1, 1)
		return err != nil && strings.Contains(log.String(), "NOPERM")
	})
	fillKeys(t, c, "the cache still works")
}

func TestValidateRejectsInvalidSettings(t *testing.T) {
	addrs := []string{"127.0.0.1:6379"}
	for expected, settings := range map[string]redis.Settings{
		"host:port":           {Addrs: []string{"localhost"}},
		"at least one":        {Access: shard.Access{Password: "pw"}},
		"redis.password_file": {Addrs: addrs, Access: shard.Access{PasswordFile: "absent"}},
		"redis.tls.ca_file":   {Addrs: addrs, Access: shard.Access{TLS: &shard.TLS{CAFile: "absent"}}},
	} {
		if err := settings.Validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Validate returned %v, expected an error containing %q", err, expected)
		}
	}
	testutil.RequireNoError(t, redis.DefaultSettings().Validate())
}
