package redis_test

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard/redis"
)

// startEndpoint returns an address that behaves like a DNS name: a new connection
// goes to the current target, and an established one stays with its server.
func startEndpoint(t *testing.T, target *atomic.Pointer[string]) string {
	t.Helper()
	return testutil.StartTCPServer(t, func(client net.Conn) { forwardConnection(client, *target.Load()) })
}

func forwardConnection(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

func TestClientReconnectsAfterPrimaryBecomesReadOnly(t *testing.T) {
	t.Parallel()
	oldPrimary := localtest.StartRedis(t, local.RedisOptions{})
	newPrimary := localtest.StartRedis(t, local.RedisOptions{})
	var target atomic.Pointer[string]
	target.Store(&oldPrimary.Addrs[0])
	endpoint := &local.Redis{Addrs: []string{startEndpoint(t, &target)}}
	var log testutil.LogBuffer
	client := connectClient(t, endpoint, redis.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	fillKeys(t, client, "before")

	host, port, err := net.SplitHostPort(newPrimary.Addrs[0])
	testutil.RequireNoError(t, err)
	_, err = oldPrimary.Do(t.Context(), oldPrimary.Nodes[0], "REPLICAOF", host, port)
	testutil.RequireNoError(t, err)
	// The client is idle, so only its health probe can detect the demotion.
	testutil.WaitUntil(t, "the replica is reported as down", func() bool {
		return strings.Contains(log.String(), "READONLY") && !client.IsUp()
	})

	target.Store(&newPrimary.Addrs[0])
	fillKeys(t, client, "after")
	direct := connectClient(t, newPrimary, redis.Options{})
	if hitCount := countHits(t, direct, "after"); hitCount != keyCount {
		t.Errorf("the new primary has %d keys, expected %d", hitCount, keyCount)
	}
	if _, err := client.TakeTokens(t.Context(), "bucket", 1, 1, 1); err != nil {
		t.Errorf("TakeTokens after the failover: %v", err)
	}
	// A replica does not forward messages to its primary.
	notifyUntilReceived(t, client, direct)
	notifyUntilReceived(t, direct, client)
}

func TestClientStaysUpWhenWritesFailForLackOfMemory(t *testing.T) {
	t.Parallel()
	server := localtest.StartRedis(t, local.RedisOptions{})
	fillKeys(t, connectClient(t, server, redis.Options{}), "stored")
	command := []string{"CONFIG", "SET", "maxmemory-policy", "noeviction", "maxmemory", "1"}
	_, err := server.Do(t.Context(), server.Nodes[0], command...)
	testutil.RequireNoError(t, err)
	if hitCount := countHits(t, connectClient(t, server, redis.Options{}), "stored"); hitCount != keyCount {
		t.Errorf("%d keys are readable, expected %d", hitCount, keyCount)
	}
}
