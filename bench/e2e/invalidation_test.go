package e2e

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/internal/client"
	"terse/internal/testutil"
)

// changesPerAlias keeps each alias's history short, because the checker's memory is quadratic in its length.
const changesPerAlias = 8

// changeAliasUnderLoad edits, deletes and recreates a new alias while both nodes serve visits to it.
func changeAliasUnderLoad(t *testing.T, cluster workload.Cluster) {
	ctx := t.Context()
	alias := generateName()
	createAlias := func(c workload.Client) {
		c.CreateLink(ctx, client.CreateLinkRequest{Alias: alias, URL: generateURL()}, nil)
	}
	createAlias(cluster.NewClient(0))
	stopReaders := startWorkers(t, len(cluster.Nodes), func(ctx context.Context, reader, _ int) {
		cluster.NewClient(reader).VisitLink(ctx, alias)
	})
	defer stopReaders()
	for i := range changesPerAlias {
		writer := cluster.NewClient(i / 3) // changes node after every third change
		if i%4 == 3 {
			writer.DeleteLink(ctx, alias)
			writer.OnNextNode().VisitLink(ctx, alias)
			createAlias(writer)
		} else {
			writer.EditLink(ctx, alias, generateURL())
		}
		writer.OnNextNode().VisitLink(ctx, alias)
	}
}

// testInvalidation changes aliases, concurrency of them at a time. The history check fails it if
// a visit returns a version older than the last confirmed change.
func testInvalidation(t *testing.T, nodes []node, concurrency int) {
	t.Helper()
	changeCount := selectSize(32, 1024)
	recorder := newRecorder(t)
	cluster := newWorkloadCluster(t, recorder, nodes...)
	for range changeCount / changesPerAlias / concurrency {
		runConcurrently(concurrency, func(int) { changeAliasUnderLoad(t, cluster) })
	}
	expectNoFailures(t, recorder, 0)
	// An overloaded machine may cause a few.
	if count := len(findOps(recorder, history.Op.IsUnconfirmed)); count > changeCount/10 {
		t.Errorf("%d of %d changes returned 202, expected at most a tenth", count, changeCount)
	}

	var latencies []time.Duration
	for _, op := range findOps(recorder, func(op history.Op) bool { return op.Kind == history.Edit }) {
		latencies = append(latencies, (op.Return - op.Call).Round(100*time.Microsecond))
	}
	slices.Sort(latencies)
	t.Logf("%s; edit latency: median %v, p99 %v",
		summarizeHistory(recorder), latencies[len(latencies)/2], latencies[len(latencies)*99/100])
}

func TestChangesInvalidateEveryCache(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	t.Run("healthy", func(t *testing.T) { testInvalidation(t, nodes, 1) })
	// Without notifications through Redis each change waits for a poll, so several run concurrently.
	const concurrency = 4
	for name, fault := range map[string]redisFault{"Redis killed": killRedis, "Redis failed over": failOverRedis} {
		t.Run(name, func(t *testing.T) {
			runWithRedisFault(t, fault, func() { testInvalidation(t, nodes, concurrency) })
			waitForRedis(t, nodes)
		})
	}
	t.Run("Redis paused", func(t *testing.T) {
		oldURL, newURL := generateURL(), generateURL()
		keys := make([]string, len(nodes)) // each node finds one of them stale in Redis
		for i := range keys {
			keys[i] = nodes[0].Shorten(fields{"url": oldURL})
			waitForRedisEntry(t, keys[i])
		}
		runWithRedisFault(t, pauseRedis, func() {
			for _, key := range keys {
				nodes[0].Do("PATCH /v1/links/"+key, fields{"url": newURL}).ExpectStatus(http.StatusOK)
			}
			testInvalidation(t, nodes, concurrency)
		})
		// The first node applied the invalidations live. The second must replay them from the control log.
		testutil.RequireNoError(t, nodes[1].process.Restart(t.Context()))
		waitForRedis(t, nodes)
		for i, key := range keys {
			if value := waitForRedisEntry(t, key).value; !strings.Contains(value, path.Base(oldURL)) {
				t.Fatalf("Redis holds %q after the pause, expected the stale value", value)
			}
			nodes[i].Visit(key).ExpectRedirect(newURL)
		}
	})
}

func TestChangeReturns202WhileNodeIsPaused(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	oldURL, newURL := generateURL(), generateURL()
	editedKey := nodes[0].Shorten(fields{"url": oldURL})
	deletedKey := nodes[0].Shorten(fields{"url": oldURL})
	nodes[1].Visit(editedKey).ExpectRedirect(oldURL)
	nodes[1].Visit(deletedKey).ExpectRedirect(oldURL)

	testutil.RequireNoError(t, nodes[1].process.Pause())
	for request, body := range map[string]any{
		"PATCH /v1/links/" + editedKey:   fields{"url": newURL},
		"DELETE /v1/links/" + deletedKey: nil,
	} {
		response := nodes[0].Do(request, body).ExpectStatus(http.StatusAccepted, nodes[1].process.Addr)
		staleUntil, err := time.Parse(time.RFC3339, response.GetField("staleUntil"))
		if err != nil || (time.Until(staleUntil)-time.Hour).Abs() > 5*time.Minute {
			t.Errorf("response = %s, expected staleUntil at the end of a one-hour lease", response.Body)
		}
	}
	nodes[0].Visit(editedKey).ExpectRedirect(newURL)

	testutil.RequireNoError(t, nodes[1].process.Resume())
	testutil.WaitUntil(t, "a retry is confirmed", func() bool {
		return nodes[0].Do("DELETE /v1/links/"+deletedKey, nil).Status == http.StatusNoContent
	})
	nodes[1].Visit(editedKey).ExpectRedirect(newURL)
	nodes[1].Visit(deletedKey).ExpectStatus(http.StatusGone)
}

func TestTokenRevocationReachesEveryNode(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	for round := range selectSize(6, 200) {
		issuer, other := nodes[round%2], nodes[1-round%2]
		issued := issuer.Do("POST /v1/tokens", fields{"owner": generateName()}).ExpectStatus(http.StatusCreated)
		holder := other.WithToken(issued.GetField("token"))
		holder.Do("GET /v1/me", nil).ExpectStatus(http.StatusOK)
		issuer.Do("DELETE /v1/tokens/"+issued.GetField("id"), nil).ExpectStatus(http.StatusNoContent)
		holder.Do("GET /v1/me", nil).ExpectStatus(http.StatusUnauthorized, "revoked")
	}
}
