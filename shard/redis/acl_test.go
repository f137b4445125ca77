package redis_test

import (
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/redis"
)

// applyDocumentedACL runs the ACL SETUSER command of docs/cluster.md, followed by
// extraRules, on every node. It returns server with that user's credentials.
func applyDocumentedACL(t *testing.T, server *local.Redis, extraRules ...string) *local.Redis {
	t.Helper()
	document, err := os.ReadFile("../../docs/cluster.md")
	testutil.RequireNoError(t, err)
	command := strings.Fields(regexp.MustCompile(`(?m)^ACL SETUSER .*$`).FindString(string(document)))
	for _, node := range server.Nodes {
		_, err := server.Do(t.Context(), node, slices.Concat(command, extraRules)...)
		testutil.RequireNoError(t, err)
	}
	return &local.Redis{Addrs: server.Addrs, Access: shard.Access{Username: "terse", Password: "PASSWORD"}}
}

func TestDocumentedACLIsSufficient(t *testing.T) {
	t.Parallel()
	for name, isCluster := range map[string]bool{"single server": false, "cluster": true} {
		t.Run(name, func(t *testing.T) {
			server := localtest.StartRedis(t, local.RedisOptions{Cluster: isCluster, Password: "admin"})
			checkAllFeatures(t, applyDocumentedACL(t, server))
			for _, node := range server.Nodes {
				errorStats, err := server.Do(t.Context(), node, "INFO", "errorstats")
				testutil.RequireNoError(t, err)
				if strings.Contains(errorStats, "NOPERM") {
					t.Errorf("%s denied a command:\n%s", node.Addr, errorStats)
				}
			}
		})
	}
}

func TestDeniedSubscriptionIsLogged(t *testing.T) {
	t.Parallel()
	server := applyDocumentedACL(t, localtest.StartRedis(t, local.RedisOptions{}), "resetchannels")
	var log testutil.LogBuffer
	connectClient(t, server, redis.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	testutil.WaitUntil(t, "the denial is logged", func() bool {
		return strings.Contains(log.String(), "terse:bell") && strings.Contains(log.String(), "NOPERM")
	})
}
