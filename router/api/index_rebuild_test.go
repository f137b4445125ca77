package api_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/internal/reindex"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/cluster/clustertest"
	"terse/shard/ring"
	"terse/shard/storetest"
)

const rebuildRoute = "POST /v1/index/rebuild"

// startWithEmptyIndex stops node, empties its index manifest, and starts a node on the same stores.
func startWithEmptyIndex(t *testing.T, node *routertest.Node, settings options) *routertest.Node {
	t.Helper()
	if node.Server.Config.ShardsListed {
		settings.Shards = node.Server.Config.Shards
	}
	settings.Data = node.Server.Config.Data
	node.Stop()
	// Unlike the first node, the intermediate one has no index entries to flush back into the manifest.
	intermediate := routertest.Start(t, settings)
	_, err := shard.Update(t.Context(), intermediate.Server.Store, "!ix/manifest", "", func(row *shard.Row) error {
		row.Value = []byte("{}")
		return nil
	})
	testutil.RequireNoError(t, err)
	intermediate.Stop()
	restarted := routertest.Start(t, settings)
	expectListedKeys(t, restarted.Client, "owner=*")
	return restarted
}

func requestRebuildPage(client routertest.Client, cursor string) (progress reindex.Progress) {
	client.Do(rebuildRoute, object{"cursor": cursor, "rate": 0}).ExpectStatus(http.StatusOK).Decode(&progress)
	return progress
}

func finishRebuild(client routertest.Client, cursor string) reindex.Progress {
	for {
		progress := requestRebuildPage(client, cursor)
		if progress.Next == "" {
			return progress
		}
		cursor = progress.Next
	}
}

func createExampleLinks(client routertest.Client, linkCount int) []string {
	return shortenMany(client, linkCount, func(int) object { return object{"url": exampleURL} })
}

func TestRebuildIndexRestoresListsExportAndSweep(t *testing.T) {
	var clock testutil.Clock
	settings := options{Clock: &clock}
	routertest.EachBackend(t, settings, func(t *testing.T, node *routertest.Node) {
		clock.Set(time.Time{}) // follow the system clock again
		keys := createExampleLinks(node.Client, 1500)
		node.Shorten(object{"url": exampleURL, "alias": "expiring", "expiresIn": "1h"})
		node.Shorten(object{"url": exampleURL, "alias": "edited", "tags": []string{"old"}})
		node.Do("PATCH /v1/links/edited", object{"tags": []string{"new"}}).ExpectStatus(http.StatusOK)
		node.Shorten(object{"url": exampleURL, "alias": "deleted"})
		node.Do("DELETE /v1/links/deleted", nil).ExpectStatus(http.StatusNoContent)
		node = startWithEmptyIndex(t, node, settings)

		for range 2 { // a repeated rebuild lists no link twice
			result := finishRebuild(node.Client, "")
			if result.LinkCount != 1502 || result.RowCount <= result.LinkCount {
				t.Errorf("the counts are %+v, expected 1502 links and more rows", result.Counts)
			}
			expectListedKeys(t, node.Client, "limit=1000", append([]string{"edited", "expiring"}, keys...)...)
			node.Do("GET /v1/audit?target="+result.ID, nil).
				ExpectStatus(http.StatusOK, `"index.rebuild"`, `"index.complete"`, `"links":1502`)
		}
		expectListedKeys(t, node.Client, "tag=new", "edited")
		expectListedKeys(t, node.Client, "tag=old")
		cursor := node.Do("GET /v1/export", nil).ExpectStatus(http.StatusOK, `"key":"edited"`).GetField("next")
		node.Do("GET /v1/export?cursor="+cursor, nil).ExpectStatus(http.StatusOK, `"key":"deleted"`)
		sweepAt(t, node, &clock, 2*time.Hour)
		expectSoftDeleted(t, node, "expiring", true)
	})
}

func TestRebuildIndexWithWritesBetweenScanAndAppend(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	settings := newClusterOptions(backends, "x")
	node := routertest.Start(t, settings)
	for _, alias := range []string{"deleted", "recreated", "retagged", "retitled"} {
		node.Shorten(object{"url": exampleURL, "alias": alias, "tags": []string{"old"}})
	}
	node = startWithEmptyIndex(t, node, settings)

	firstScan := storetest.Match{Op: storetest.Scan, Times: 1}
	backends.Store("x").Inject(firstScan, func(_ context.Context, scan func() error) error {
		err := scan()
		node.Do("DELETE /v1/links/deleted", nil).ExpectStatus(http.StatusNoContent)
		node.Do("DELETE /v1/links/recreated", nil).ExpectStatus(http.StatusNoContent)
		node.Shorten(object{"url": exampleURL, "alias": "recreated"})
		node.Do("PATCH /v1/links/retagged", object{"tags": []string{"new"}}).ExpectStatus(http.StatusOK)
		node.Do("PATCH /v1/links/retitled", object{"title": "New"}).ExpectStatus(http.StatusOK)
		node.Shorten(object{"url": exampleURL, "alias": "created"})
		return err
	})
	finishRebuild(node.Client, "")
	expectListedKeys(t, node.Client, "", "created", "recreated", "retitled", "retagged")
	expectListedKeys(t, node.Client, "tag=old", "retitled")
	expectListedKeys(t, node.Client, "tag=new", "retagged")
}

func TestRebuildIndexResumesOnAnotherNodeDuringBackup(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	settings := newClusterOptions(backends, "x", "y")
	first := routertest.Start(t, settings)
	keys := createExampleLinks(first.Client, 3000)
	first = startWithEmptyIndex(t, first, settings)
	second := routertest.Start(t, settings)

	cursor := requestRebuildPage(first.Client, "").Next
	first.Stop()
	for _, name := range []string{"x", "y"} {
		backends.Store(name).Fail(storetest.Match{Op: storetest.Scan})
	}
	second.Do(rebuildRoute, object{"cursor": cursor}).ExpectStatus(http.StatusServiceUnavailable)
	backends.Store("x").ClearFaults()
	backends.Store("y").ClearFaults()

	scanReached, resumeScan := backends.Store("x").Pause(storetest.Match{Op: storetest.Scan, Times: 1})
	var backupRequest sync.WaitGroup
	var backupFile []byte
	backupRequest.Go(func() { backupFile = second.Do("POST /v1/backup", nil).ExpectStatus(http.StatusOK).Body })
	<-scanReached
	if result := finishRebuild(second.Client, cursor); result.LinkCount != int64(len(keys)) {
		t.Errorf("the rebuild counted %d links, expected %d", result.LinkCount, len(keys))
	}
	resumeScan()
	backupRequest.Wait()
	expectListedKeys(t, second.Client, "limit=1000", keys...)

	restored := routertest.Start(t, options{})
	restored.Do("POST /v1/restore", backupFile).ExpectStatus(http.StatusOK)
	expectListedKeys(t, restored.Client, "limit=1000", keys...)
}

func TestRebuildIndexAcrossShardMove(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	settings := newClusterOptions(backends, "x")
	node := routertest.Start(t, settings)
	keys := createExampleLinks(node.Client, 3000)
	node = startWithEmptyIndex(t, node, settings)
	cursor := requestRebuildPage(node.Client, "").Next

	// The move pauses at the first scan of its copy phase.
	copyPaused, resumeCopy := context.WithCancel(t.Context())
	defer resumeCopy()
	var copyStarted atomic.Bool
	backends.Store("x").Inject(storetest.Match{Op: storetest.Scan}, func(_ context.Context, scan func() error) error {
		if node.Server.Store.Ring().Phase() == ring.Copy && !copyStarted.Swap(true) {
			<-copyPaused.Done()
		}
		return scan()
	})
	node.Do("POST /v1/shards/apply", object{"shards": clustertest.Specs("x", "y"), "rate": 0}).
		ExpectStatus(http.StatusOK)
	testutil.WaitUntil(t, "the move is in its copy phase", copyStarted.Load)
	progress := requestRebuildPage(node.Client, cursor)
	if !progress.Restarted || progress.Next == "" || progress.Counts != (reindex.Counts{}) {
		t.Fatalf("the page after a ring change is %+v, expected a restart", progress)
	}
	finishRebuild(node.Client, progress.Next)
	expectListedKeys(t, node.Client, "limit=1000", keys...)

	resumeCopy()
	testutil.WaitUntil(t, "the move has finished", func() bool { return node.Server.Store.Ring().Move == nil })
	expectListedKeys(t, node.Client, "limit=1000", keys...)
}

func TestRebuildIndexValidatesRequest(t *testing.T) {
	node, other := routertest.Start(t, options{}), routertest.Start(t, options{})
	node.WithToken("").Do(rebuildRoute, nil).ExpectStatus(http.StatusUnauthorized)
	node.AsOwner("ann").Do(rebuildRoute, nil).ExpectStatus(http.StatusForbidden)
	node.Do(rebuildRoute, object{"rate": -1}).ExpectStatus(http.StatusBadRequest, `"field":"rate"`)
	node.Do(rebuildRoute, object{"cursor": "?"}).ExpectStatus(http.StatusBadRequest, `"field":"cursor"`)
	node.Do("GET /v1/audit?action=index.rebuild", nil).ExpectStatus(http.StatusOK, `"events":[]`)

	cursor := other.Do(rebuildRoute, object{"rate": 1}).ExpectStatus(http.StatusOK).GetField("next")
	node.Do(rebuildRoute, object{"cursor": cursor}).ExpectStatus(http.StatusBadRequest, `"field":"cursor"`)
	node.Do(rebuildRoute, nil).ExpectStatus(http.StatusOK, `"links":0`)
}

// readIndexControlRows returns the value of each index lease and of the manifest.
func readIndexControlRows(t *testing.T, node *routertest.Node) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, key := range []string{"!ix/writers", "!ix/manifest"} {
		rows, err := node.Server.Store.Range(t.Context(), key, shard.Span{})
		if err != nil || len(rows) == 0 {
			t.Fatalf("Range(%q) returned %d rows and error %v, expected rows", key, len(rows), err)
		}
		for _, row := range rows {
			values[key+" "+row.ClusteringKey] = string(row.Value)
		}
	}
	return values
}

func TestDuplicateNodeNameLeavesIndexUnchanged(t *testing.T) {
	settings := newClusterOptions(clustertest.NewFakeBackends(t), "x")
	settings.Config = "node_name = 'first'"
	first := routertest.Start(t, settings)
	before := readIndexControlRows(t, first)

	if _, err := routertest.TryStart(t, settings); err == nil || !strings.Contains(err.Error(), "node_name") {
		t.Fatalf("the second process started with error %v, expected a duplicate node_name error", err)
	}
	if diff := cmp.Diff(before, readIndexControlRows(t, first)); diff != "" {
		t.Errorf("the rejected process changed the index (-before +after):\n%s", diff)
	}

	// A node that starts flushes every journal whose writer has no lease.
	settings.Config = "node_name = 'second'"
	second := routertest.Start(t, settings)
	expectListedKeys(t, second.Client, "", first.Shorten(object{"url": exampleURL}))
}
