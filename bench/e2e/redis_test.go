package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
)

// A redisFault disturbs the shared Redis Cluster until restore is called.
type redisFault func(t *testing.T, redis *local.Redis) (restore func())

func killRedis(t *testing.T, redis *local.Redis) func() {
	testutil.RequireNoError(t, redis.Kill())
	return func() { restartRedisServers(t, redis, redis.Nodes) }
}

func pauseRedis(t *testing.T, redis *local.Redis) func() {
	for _, server := range redis.Nodes {
		testutil.RequireNoError(t, server.Pause())
	}
	return func() {
		for _, server := range redis.Nodes {
			testutil.RequireNoError(t, server.Resume())
		}
		testutil.RequireNoError(t, redis.WaitUntilReady(t.Context()))
	}
}

func failOverRedis(t *testing.T, redis *local.Redis) func() {
	var primaries []*local.Process
	for _, server := range redis.Nodes {
		info, err := redis.Do(t.Context(), server, "INFO", "replication")
		testutil.RequireNoError(t, err)
		if strings.Contains(info, "role:master") {
			testutil.RequireNoError(t, server.Kill())
			primaries = append(primaries, server)
		}
	}
	testutil.RequireNoError(t, redis.Failover(t.Context()))
	return func() { restartRedisServers(t, redis, primaries) }
}

func restartRedisServers(t *testing.T, redis *local.Redis, servers []*local.Process) {
	for _, server := range servers {
		testutil.RequireNoError(t, server.Restart(t.Context()))
	}
	testutil.RequireNoError(t, redis.WaitUntilReady(t.Context()))
}

// runWithRedisFault restores Redis however test ends.
func runWithRedisFault(t *testing.T, fault redisFault, test func()) {
	restore := fault(t, localtest.SharedRedis(t))
	defer restore()
	test()
}

// A redisEntry is a link's cache entry in Redis.
type redisEntry struct {
	value string
	ttl   time.Duration
}

func findRedisEntry(t *testing.T, key string) (entry redisEntry, exists bool) {
	t.Helper()
	ctx := t.Context()
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress:       localtest.SharedRedis(t).Addrs,
		DisableCache:      true,
		RingScaleEachConn: 1,
	})
	testutil.RequireNoError(t, err)
	defer client.Close()
	for _, server := range client.Nodes() {
		names, err := server.Do(ctx, server.B().Keys().Pattern("*:"+key).Build()).AsStrSlice()
		testutil.RequireNoError(t, err)
		if len(names) == 0 {
			continue
		}
		value, err := client.Do(ctx, client.B().Get().Key(names[0]).Build()).ToString()
		testutil.RequireNoError(t, err)
		ttlMillis, err := client.Do(ctx, client.B().Pttl().Key(names[0]).Build()).AsInt64()
		testutil.RequireNoError(t, err)
		return redisEntry{value: value, ttl: time.Duration(ttlMillis) * time.Millisecond}, true
	}
	return redisEntry{}, false
}

func waitForRedisEntry(t *testing.T, key string) (entry redisEntry) {
	t.Helper()
	testutil.WaitUntil(t, key+" is in Redis", func() (exists bool) {
		entry, exists = findRedisEntry(t, key)
		return exists
	})
	return entry
}

func TestRedisCachesOnlyPublicLinksUntilExpiry(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	url := generateURL()
	var protectedKeys []string
	for field, value := range (fields{"password": "open sesame", "visibility": "token", "maxClicks": 5}) {
		key := nodes[0].Shorten(fields{"url": url, field: value})
		for _, n := range nodes {
			n.Do("GET /"+key, nil)
		}
		protectedKeys = append(protectedKeys, key)
	}

	const maxTTL = 72 * time.Hour
	for expiresIn, expected := range map[any]time.Duration{nil: maxTTL, "30d": maxTTL, "1h": time.Hour} {
		key := nodes[0].Shorten(fields{"url": url, "expiresIn": expiresIn})
		// The TTL counts from its arrival in Redis, which is slightly later than its computation.
		if ttl := waitForRedisEntry(t, key).ttl; ttl > expected+time.Second || ttl < expected-time.Minute {
			t.Errorf("TTL of a link that expires in %v = %v, expected %v", expiresIn, ttl, expected)
		}
		nodes[1].Visit(key).ExpectRedirect(url)
	}
	if nodes[1].getCacheHitCount(t, "redis") == 0 {
		t.Error("the second node had no Redis hit")
	}
	for _, key := range protectedKeys {
		if _, exists := findRedisEntry(t, key); exists {
			t.Errorf("Redis holds the protected link %s", nodes[0].Do("GET /v1/links/"+key, nil).Body)
		}
	}
}

func TestNodesStartWithoutRedis(t *testing.T) {
	testutil.RequireSlowSuite(t)
	for name, fault := range map[string]redisFault{"killed": killRedis, "paused": pauseRedis} {
		t.Run(name, func(t *testing.T) {
			config := getSharedConfig(t)
			var nodes []node
			runWithRedisFault(t, fault, func() {
				nodes = startNodes(t, 2, config)
				url := generateURL()
				nodes[1].Visit(nodes[0].Shorten(fields{"url": url})).ExpectRedirect(url)
				nodes[1].Visit(generateName()).ExpectStatus(http.StatusNotFound)
				if linkCount := countAdmittedLinks(t, nodes); linkCount != 2*linkBurstSize {
					t.Errorf("two nodes admitted %d links, expected %d each", linkCount, linkBurstSize)
				}
			})
			waitForRedis(t, nodes)
		})
	}
}
