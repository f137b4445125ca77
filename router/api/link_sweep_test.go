package api_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard/cluster/clustertest"
	"terse/shard/storetest"
)

// sweepAt sets clock ahead of the system clock by offset, and sweeps twice concurrently, as two nodes would.
func sweepAt(t *testing.T, node *routertest.Node, clock *testutil.Clock, offset time.Duration) {
	clock.Set(time.Now().Add(offset))
	var sweeps sync.WaitGroup
	for range 2 {
		sweeps.Go(func() {
			if err := node.Server.Links.Sweep(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	sweeps.Wait()
}

func expectSoftDeleted(t *testing.T, node *routertest.Node, key string, expected bool) {
	t.Helper()
	actual := node.Do("GET /v1/links/"+key, nil).ExpectStatus(http.StatusOK).GetField("softDeleted") == "true"
	if actual != expected {
		t.Errorf("%s: softDeleted is %v, expected %v", key, actual, expected)
	}
}

// countUseCounters returns the number of use counter rows in the store.
func countUseCounters(t *testing.T, node *routertest.Node) (count int) {
	for cursor := []byte(nil); ; {
		rows, next, err := node.Server.Store.Scan(t.Context(), cursor, 1000)
		testutil.RequireNoError(t, err)
		for _, row := range rows {
			if strings.HasPrefix(row.Key, "uses/") {
				count++
			}
		}
		if len(next) == 0 {
			return count
		}
		cursor = next
	}
}

func TestSweepSoftDeletesThenPurges(t *testing.T) {
	const day = 24 * time.Hour
	var clock testutil.Clock
	settings := options{Config: "links = { retention = '30d', expired_status = 404 }", Clock: &clock}
	routertest.EachBackend(t, settings, func(t *testing.T, node *routertest.Node) {
		clock.Set(time.Time{}) // follow the system clock again
		for _, alias := range []string{"again", "revived", "extended", "ended"} {
			node.Shorten(object{"url": exampleURL, "alias": alias, "expiresIn": "1h", "maxClicks": 5})
			node.Visit(alias).ExpectStatus(http.StatusFound)
		}
		generated := node.Shorten(object{"url": exampleURL, "expiresIn": "1h"})
		lasting := node.Shorten(object{"url": exampleURL})
		node.Do("PATCH /v1/links/extended", object{"expiresIn": "100d"}).ExpectStatus(http.StatusOK)
		sweepAt(t, node, &clock, time.Minute)
		expectSoftDeleted(t, node, generated, false)

		sweepAt(t, node, &clock, 3*day) // as after an outage
		for key, expected := range map[string]bool{
			generated:  true,
			"ended":    true,
			"revived":  true,
			"extended": false,
			lasting:    false,
		} {
			expectSoftDeleted(t, node, key, expected)
		}
		node.Visit("ended").ExpectStatus(http.StatusNotFound)
		node.Do("GET /v1/links/ended/stats", nil).ExpectStatus(http.StatusOK, `"clicks":1`)
		node.Do("PATCH /v1/links/revived", object{"expiresAt": nil}, "If-Match: 1").ExpectStatus(http.StatusOK)
		expectSoftDeleted(t, node, "revived", false)
		node.Shorten(object{"url": exampleURL, "alias": "again", "maxClicks": 5})
		node.Visit("again").ExpectStatus(http.StatusFound)
		expectListedKeys(t, node.Client, "", "again", lasting, generated, "ended", "extended", "revived")

		sweepAt(t, node, &clock, 31*day)
		expectListedKeys(t, node.Client, "", "again", lasting, "extended", "revived")
		node.Do("GET /v1/links/ended", nil).ExpectStatus(http.StatusGone)
		node.Visit("ended").ExpectStatus(http.StatusNotFound)
		node.AsOwner("other").Do("POST /v1/links", object{"url": exampleURL, "alias": "ended"}).
			ExpectStatus(http.StatusConflict)

		node.Do("DELETE /v1/links/extended", nil).ExpectStatus(http.StatusNoContent)
		if count := countUseCounters(t, node); count != 4 { // all but the first "again"
			t.Errorf("%d use counters exist within a day of the purge, expected 4", count)
		}
		sweepAt(t, node, &clock, 33*day)
		if count := countUseCounters(t, node); count != 2 {
			t.Errorf("%d use counters exist, expected one for each of the 2 limited links", count)
		}
		node.Do("GET /v1/links/again/stats", nil).ExpectStatus(http.StatusOK, `"clicks":1`)
		node.Visit("revived").ExpectRedirect(exampleURL)
	})
}

func TestSweepSkipsUnexpiredAndConcurrentlyEditedLinks(t *testing.T) {
	var clock testutil.Clock
	backends := clustertest.NewFakeBackends(t)
	settings := newClusterOptions(backends, "x")
	settings.Clock = &clock
	node := routertest.Start(t, settings)
	store := backends.Store("x")
	shortenMany(node.Client, 2000, func(int) object { return object{"url": exampleURL, "expiresIn": "9d"} })
	node.Shorten(object{"url": exampleURL, "alias": "failing", "expiresIn": "1h"})
	node.Shorten(object{"url": exampleURL, "alias": "edited", "expiresIn": "1h"})
	clock.Set(time.Now().Add(2 * time.Hour))

	prefix := node.Server.Store.Ring().Table.GetAssignment(0).Prefix()
	store.Fail(storetest.Match{Op: storetest.CompareAndSwap, Prefix: prefix + "a/failing", Times: 1})
	reached, resume := store.Pause(storetest.Match{Op: storetest.CompareAndSwap, Prefix: prefix + "a/edited", Times: 1})
	before := store.CountCalls()
	swept := make(chan error)
	go func() { swept <- node.Server.Links.Sweep(t.Context()) }()
	select {
	case <-reached:
	case err := <-swept:
		t.Fatalf("Sweep returned %v before any CompareAndSwap", err)
	}
	node.Do("PATCH /v1/links/edited", object{"expiresIn": "1d"}).ExpectStatus(http.StatusOK)
	resume()
	const maxCallCount = 500 // far fewer than the 2,000 links that are not due
	err := <-swept
	callCount := store.CountCalls() - before
	if err == nil || callCount > maxCallCount {
		t.Errorf("Sweep returned %v after %d calls, expected an error and at most %d", err, callCount, maxCallCount)
	}
	expectSoftDeleted(t, node, "edited", false)
	node.Visit("edited").ExpectRedirect(exampleURL)

	expectSoftDeleted(t, node, "failing", false)
	sweepAt(t, node, &clock, 3*time.Hour)
	expectSoftDeleted(t, node, "failing", true)
}
