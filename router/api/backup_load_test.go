package api_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/internal/paste"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/storetest"
)

const backupConfig = `base_url = "https://sho.example"`

// A serviceState is the stored data of a service, as its API reports it.
type serviceState struct {
	Links      map[string]link.Link
	Pastes     map[string]paste.Paste
	PasteBytes int64
	Tokens     map[string]auth.Token
}

// readServiceState also reads every paste and verifies its text.
func readServiceState(t *testing.T, node *routertest.Node) serviceState {
	t.Helper()
	state := serviceState{
		Links:  map[string]link.Link{},
		Pastes: map[string]paste.Paste{},
		Tokens: map[string]auth.Token{},
	}
	query := link.Query{Filter: link.Filter{Owner: link.AllOwners}, Limit: link.MaxPageSize, Clicks: true}
	for {
		page, err := node.Server.Links.List(t.Context(), adminPrincipal, query)
		testutil.RequireNoError(t, err)
		for _, listedLink := range page.Links {
			state.Links[listedLink.Key] = listedLink
		}
		if page.Next == "" {
			break
		}
		query.Cursor = page.Next
	}
	pastes, err := node.Server.Pastes.List(t.Context(), adminPrincipal, paste.Query{Limit: paste.MaxLimit})
	if err != nil || pastes.Next != "" {
		t.Fatalf("List returned error %v and cursor %q, expected one page of pastes", err, pastes.Next)
	}
	for _, listedPaste := range pastes.Pastes {
		state.Pastes[listedPaste.ID] = listedPaste
		text := node.Visit("pastes/" + listedPaste.ID).ExpectStatus(http.StatusOK).Body
		if string(text) != generateText(int(listedPaste.Size)) {
			t.Errorf("the text of paste %s differs from the upload", listedPaste.ID)
		}
	}
	state.PasteBytes, err = node.Server.Pastes.GetUsedBytes(t.Context(), auth.AdminOwner)
	testutil.RequireNoError(t, err)
	tokens, err := node.Server.Tokens.List(t.Context(), adminPrincipal)
	testutil.RequireNoError(t, err)
	for _, token := range tokens {
		if token.Owner != auth.AdminOwner { // each service adds its own
			state.Tokens[token.ID] = token
		}
	}
	return state
}

func generateText(size int) string { return strings.Repeat(fmt.Sprint(size, " "), size)[:size] }

func createPasteOfSize(client routertest.Client, size int) string {
	return client.Do("POST /pastes", map[string]string{"text": generateText(size)}, routertest.JSONContentType).
		ExpectStatus(http.StatusCreated).GetField("id")
}

func createLinkBatches(t testing.TB, node *routertest.Node, batchCount int) (lastKeys []string) {
	t.Helper()
	for batch := range batchCount {
		requests := make([]link.Request, link.MaxBatchSize)
		for i := range requests {
			requests[i].URL = fmt.Sprintf("https://example.com/%d/%x?utm_source=newsletter&id=%x",
				batch, rand.Uint64(), rand.Uint64())
		}
		results, err := node.Server.Links.CreateBatch(t.Context(), adminPrincipal, requests, "")
		testutil.RequireNoError(t, err)
		lastKeys = lastKeys[:0]
		for _, result := range results {
			testutil.RequireNoError(t, result.Err)
			lastKeys = append(lastKeys, result.Link.Key)
		}
	}
	return lastKeys
}

// A workload creates, edits, deletes and visits links, and creates and deletes pastes, in the background.
type workload struct {
	cancel          context.CancelFunc
	workers         sync.WaitGroup
	stepCount       atomic.Int64
	maxStepCount    int64
	createdPasteIDs []string
}

func startWorkload(t *testing.T, node *routertest.Node, keys, pastes []string) *workload {
	const (
		// stepsPerWorker is also the size of the disjoint ranges of keys that are edited and deleted.
		stepsPerWorker = 300
		// stepInterval leaves the backup some CPU time.
		stepInterval = 5 * time.Millisecond
	)
	ctx, cancel := context.WithCancel(t.Context())
	load := &workload{cancel: cancel}
	steps := []func(i int){
		func(i int) {
			node.Shorten(map[string]any{"url": "https://example.com/new", "tags": []string{fmt.Sprint(i)}})
		},
		func(i int) {
			node.Shorten(map[string]any{"url": "https://example.com/named", "alias": fmt.Sprint("named-", i)})
		},
		func(i int) {
			node.Do("PATCH /v1/links/"+keys[i], map[string]string{"url": "https://example.org/edited"}).
				ExpectStatus(http.StatusOK)
		},
		func(i int) {
			node.Do("DELETE /v1/links/"+keys[stepsPerWorker+i], nil).ExpectStatus(http.StatusNoContent)
		},
		func(i int) { node.Visit(keys[2*stepsPerWorker+i%10]).ExpectStatus(http.StatusFound) },
		func(i int) {
			size := []int{300, 1000, 300_000}[i%3] + i
			load.createdPasteIDs = append(load.createdPasteIDs, createPasteOfSize(node.Client, size))
			if i < len(pastes) {
				node.Do("DELETE /pastes/"+pastes[i], nil).ExpectStatus(http.StatusNoContent)
			}
		},
	}
	load.maxStepCount = int64(len(steps) * stepsPerWorker)
	for _, step := range steps {
		load.workers.Go(func() {
			for i := 0; i < stepsPerWorker && ctx.Err() == nil; i++ {
				step(i)
				load.stepCount.Add(1)
				time.Sleep(stepInterval)
			}
		})
	}
	return load
}

func (w *workload) stop() {
	w.cancel()
	w.workers.Wait()
}

// A pacedWriter delays each write until the workload has advanced, so that data
// changes between the pages of a backup's scan on a machine of any speed.
type pacedWriter struct {
	bytes.Buffer
	t    *testing.T
	load *workload
}

func (w *pacedWriter) Write(data []byte) (int, error) {
	const stepsPerWrite = 30 // about five for each worker
	targetCount := min(w.load.stepCount.Load()+stepsPerWrite, w.load.maxStepCount)
	testutil.WaitUntil(w.t, "the workload advances", func() bool { return w.load.stepCount.Load() >= targetCount })
	return w.Buffer.Write(data)
}

func TestBackupUnderLoad(t *testing.T) {
	t.Run("embedded", func(t *testing.T) {
		testBackupUnderLoad(t, 1, []shard.Spec{{Name: "a", Path: t.TempDir()}, {Name: "b", Path: t.TempDir()}})
	})
	t.Run("cassandra", func(t *testing.T) {
		testBackupUnderLoad(t, 2, []shard.Spec{
			{Name: "a", Cassandra: new(storetest.NewCassandraSpec(t))},
			{Name: "b", Cassandra: new(storetest.NewCassandraSpec(t))},
		})
	})
}

func testBackupUnderLoad(t *testing.T, nodeCount int, layout []shard.Spec) {
	original := routertest.Start(t, options{Config: backupConfig})
	keys := createLinkBatches(t, original, 4)
	ann := original.AsOwner("ann")
	oneTimeKey := ann.Shorten(map[string]any{"url": "https://example.com/once", "maxClicks": 1})
	original.Visit(oneTimeKey).ExpectStatus(http.StatusFound)
	original.Visit(keys[999]).ExpectStatus(http.StatusFound)
	var pastes []string
	for i := range 20 {
		pastes = append(pastes, createPasteOfSize(original.Client, []int{500, 600_000}[i%2]+i))
	}
	before := readServiceState(t, original)

	load := startWorkload(t, original, keys, pastes[:10])
	defer load.stop()
	original.Shorten(object{"url": exampleURL + "before-scan"})
	save, err := original.Server.Backups.Begin(t.Context(), adminPrincipal)
	testutil.RequireNoError(t, err)
	file := &pacedWriter{t: t, load: load}
	testutil.RequireNoError(t, save(file))
	original.Shorten(object{"url": exampleURL + "after-scan"})
	load.stop()
	pastes = append(pastes, load.createdPasteIDs...)
	laterKeys := createLinkBatches(t, original, 1)
	after := readServiceState(t, original)

	var targets []*routertest.Node
	for range nodeCount {
		targets = append(targets, routertest.Start(t, options{Config: backupConfig, Shards: layout}))
	}
	targets[0].Do("POST /v1/restore", file.Bytes()).ExpectStatus(http.StatusOK)
	target := targets[nodeCount-1]
	restored := readServiceState(t, target)
	checkRestoredLinks(t, target, before, restored, after)
	checkRestoredPastes(t, target, pastes, before, restored, after)
	if diff := cmp.Diff(before.Tokens, restored.Tokens); diff != "" {
		t.Errorf("tokens differ (-before +restored):\n%s", diff)
	}
	target.WithToken(ann.Token).Do("GET /v1/links/"+oneTimeKey, nil).ExpectStatus(http.StatusOK)
	target.Visit(oneTimeKey).ExpectStatus(http.StatusGone)

	secondTarget := routertest.Start(t, options{Config: backupConfig})
	secondTarget.Do("POST /v1/restore", createBackup(target)).ExpectStatus(http.StatusOK)
	if diff := cmp.Diff(restored, readServiceState(t, secondTarget)); diff != "" {
		t.Errorf("a second backup and restore changed the data (-first +second):\n%.2000s", diff)
	}

	for _, node := range append(targets, secondTarget) {
		for _, key := range createLinkBatches(t, node, 1) {
			if _, isValid := original.Server.Keys.ParseKey(key); !isValid || after.Links[key].Key != "" {
				t.Fatalf("key %s uses another permutation secret, or was already issued by the original", key)
			}
		}
	}
	target.Shorten(map[string]string{"url": "https://example.com/imported", "alias": laterKeys[0]})
	target.Do("POST /v1/links", map[string]string{"url": "https://example.com", "alias": keys[999]}).
		ExpectStatus(http.StatusConflict)
}

// checkRestoredLinks expects each restored link to be listed, in a state that it had during the backup.
func checkRestoredLinks(t *testing.T, node *routertest.Node, before, restored, after serviceState) {
	t.Helper()
	for key, initial := range before.Links {
		if _, isRestored := restored.Links[key]; !isRestored && after.Links[key].Key != "" {
			t.Errorf("link %s was lost", key)
		} else if !isRestored {
			node.Visit(key).ExpectStatus(http.StatusGone)
		} else if clicks := *restored.Links[key].Clicks; clicks < *initial.Clicks {
			t.Errorf("link %s has %d clicks, expected at least %d", key, clicks, *initial.Clicks)
		}
	}
	for key, actual := range restored.Links {
		initial, final := before.Links[key], after.Links[key]
		if final.Clicks != nil && *actual.Clicks > *final.Clicks {
			t.Errorf("link %s has %d clicks, expected at most %d", key, *actual.Clicks, *final.Clicks)
		}
		actual.Clicks = nil
		initial.Clicks = nil
		final.Clicks = nil
		if !cmp.Equal(actual, initial) && !cmp.Equal(actual, final) {
			t.Errorf("link %s is %+v, expected its state before or after the backup", key, actual)
		}
	}
	var includedCount, omittedCount int
	for key, listedLink := range after.Links {
		switch {
		case before.Links[key].Key != "" || strings.Contains(listedLink.URL, "utm_source"):
			// The workload did not create this link.
		case restored.Links[key].Key != "":
			includedCount++
		default:
			omittedCount++
			node.Visit(key).ExpectStatus(http.StatusNotFound)
		}
	}
	if includedCount == 0 || omittedCount == 0 {
		t.Errorf("%d new links are in the backup and %d are not, expected some of each", includedCount, omittedCount)
	}
}

func checkRestoredPastes(t *testing.T, node *routertest.Node, ids []string, before, restored, after serviceState) {
	t.Helper()
	var size int64
	for _, id := range ids {
		actual, isListed := restored.Pastes[id]
		initial, final := before.Pastes[id], after.Pastes[id]
		size += actual.Size
		switch {
		case isListed && actual != initial && actual != final:
			t.Errorf("paste %s is %+v, expected its state before or after the backup", id, actual)
		case isListed:
		case initial.ID != "" && final.ID != "":
			t.Errorf("paste %s was lost", id)
		case initial.ID != "":
			node.Visit("pastes/" + id).ExpectStatus(http.StatusGone)
		default:
			node.Visit("pastes/" + id).ExpectStatus(http.StatusNotFound)
		}
	}
	if restored.PasteBytes != size {
		t.Errorf("paste usage is %d bytes, expected %d", restored.PasteBytes, size)
	}
}
