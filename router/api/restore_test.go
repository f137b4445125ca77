package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"terse/internal/link"
	"terse/internal/testutil"
	"terse/keygen"
	"terse/router/routertest"
	"terse/shard"
)

func TestRestoreRejectsInvalidRequests(t *testing.T) {
	original, target := routertest.Start(t, options{}), routertest.Start(t, options{})
	key := original.Shorten(`{"url":"https://example.com/"}`)
	file := createBackup(original)

	original.AsOwner("ann").Do("POST /v1/backup", nil).ExpectStatus(http.StatusForbidden)
	original.Do("POST /v1/restore", file).ExpectStatus(http.StatusConflict, "not empty")
	original.Visit(key).ExpectStatus(http.StatusFound)

	bob := target.AsOwner("bob")
	bob.Do("POST /v1/restore", file).ExpectStatus(http.StatusForbidden)
	target.Do("POST /v1/restore", "key,url\n").ExpectStatus(http.StatusBadRequest, "not a Terse backup")
	target.Do("POST /v1/restore", "terse backup 2\n").ExpectStatus(http.StatusBadRequest, "format 2")
	target.Do("POST /v1/restore", file).ExpectStatus(http.StatusOK)
	target.Do("POST /v1/restore", file).ExpectStatus(http.StatusConflict, "already been restored")
	bob.Shorten(`{"url":"https://example.com/"}`)
}

func TestInterruptedRestoreBlocksClusterUntilRetried(t *testing.T) {
	original := routertest.Start(t, options{})
	key := createLinkBatches(t, original, 3)[0]
	id := createPasteOfSize(original.Client, 1000)
	ann := original.AsOwner("ann")
	original.Do("POST /v1/domains", `{"host":"go.example"}`).ExpectStatus(http.StatusCreated)
	branded := original.Shorten(`{"url":"https://example.com/branded","domain":"go.example"}`)
	blocked := original.Shorten(`{"url":"https://bad.example/"}`)
	original.Do("PUT /v1/blocklist/feed", "bad.example\n").ExpectStatus(http.StatusOK)
	file := createBackup(original)

	start, _ := newSingleShardCluster(t)
	first, second := start(), start()
	first.Do("POST /v1/restore", file[:len(file)/2]).ExpectStatus(http.StatusBadRequest, "truncated")
	nodes := []*routertest.Node{first, second, start()}
	for _, node := range nodes {
		node.Visit(key).ExpectStatus(http.StatusServiceUnavailable, "being restored").ExpectHeader("Retry-After", "60")
		node.Visit("pastes/" + id).ExpectStatus(http.StatusServiceUnavailable)
		node.Do("GET /v1/links/"+key, nil).ExpectStatus(http.StatusServiceUnavailable)
		node.Do("POST /v1/links", `{"url":"https://example.com/"}`).ExpectStatus(http.StatusServiceUnavailable)
		node.Do("POST /v1/backup", nil).ExpectStatus(http.StatusServiceUnavailable)
	}
	first.Do("POST /v1/restore", createBackup(original)).ExpectStatus(http.StatusConflict, "another backup")

	second.Do("POST /v1/restore", file).ExpectStatus(http.StatusOK)
	for _, node := range append(nodes, start()) {
		node.Visit(key).ExpectStatus(http.StatusFound)
		node.Visit(branded, "Host: go.example").ExpectRedirect("https://example.com/branded")
		node.Visit(blocked).ExpectStatus(http.StatusGone, "blocked")
		node.Visit("pastes/" + id).ExpectStatus(http.StatusOK)
		first.Visit(node.WithToken(ann.Token).Shorten(`{"url":"https://example.com/"}`)).ExpectStatus(http.StatusFound)
	}
	first.Do("GET /v1/audit", nil).ExpectStatus(http.StatusOK, "backup.restore", "backup.create", "go.example", `"ann"`)
	const expectedCount = 3*link.MaxBatchSize + 2 + 4 // the batches, two more links, and one for each node
	if count := len(readServiceState(t, first).Links); count != expectedCount {
		t.Errorf("%d links are listed, expected %d", count, expectedCount)
	}
}

func TestRestoreSubtractsElapsedTimeFromTTLs(t *testing.T) {
	original := routertest.Start(t, options{Config: "[pastes]\nmax_size = \"40MiB\""})
	rows := []shard.Row{{Key: "short", TTL: time.Hour}, {Key: "long", TTL: 3 * time.Hour}}
	testutil.RequireNoError(t, original.Server.Store.Insert(t.Context(), rows...))
	expiringID := original.Do("POST /pastes", `{"text":"brief","expiresIn":"1h"}`, routertest.JSONContentType).
		ExpectStatus(http.StatusCreated).GetField("id")
	text := strings.Repeat("0123456789a", 3<<20) // large enough to need a second store key
	_, large, _ := strings.Cut(string(original.Do("POST /pastes", text).
		ExpectStatus(http.StatusCreated).Body), "/pastes/")
	original.Shorten(map[string]string{"url": "https://example.com/", "alias": "soon", "expiresIn": "1h"})

	var clock testutil.Clock
	clock.Set(time.Now().Add(2 * time.Hour))
	target := routertest.Start(t, options{Clock: &clock})
	target.Do("POST /v1/restore", createBackup(original)).ExpectStatus(http.StatusOK)
	short, _ := target.Server.Store.Get(t.Context(), "short", "")
	long, _ := target.Server.Store.Get(t.Context(), "long", "")
	if short.Exists() || (long.TTL-time.Hour).Abs() > time.Minute {
		t.Errorf("rows are %+v and %+v, expected the first to be absent and the second to have a TTL of 1h",
			short, long)
	}
	target.Visit("soon").ExpectStatus(http.StatusGone)
	target.Visit("pastes/" + expiringID).ExpectStatus(http.StatusGone)

	clock.Set(time.Now().Add(3 * time.Hour))
	if _, err := target.Server.Pastes.Sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	remainingRows, _ := target.Server.Store.Range(t.Context(), "p/"+expiringID, shard.Span{})
	usedBytes, _ := target.Server.Pastes.GetUsedBytes(t.Context(), adminPrincipal.Owner)
	if len(remainingRows) != 1 || usedBytes != int64(len(text)) {
		t.Errorf("the expired paste has %d rows and usage is %d bytes, expected 1 and %d",
			len(remainingRows), usedBytes, len(text))
	}
	if actual := target.Visit("pastes/" +
		strings.TrimSpace(large)).ExpectStatus(http.StatusOK).Body; string(actual) != text {
		t.Errorf("the large paste has %d bytes, expected the %d uploaded", len(actual), len(text))
	}
}

func TestRestoreReservesAliasesInUnallocatedKeySpace(t *testing.T) {
	original, target := routertest.Start(t, options{}), routertest.Start(t, options{})
	const ahead keygen.ID = 1 << 39
	original.Shorten(map[string]string{"url": "https://example.com/", "alias": original.Server.Keys.FormatKey(ahead)})
	target.Do("POST /v1/restore", createBackup(original)).ExpectStatus(http.StatusOK)
	expected := keygen.NewReservationRow(ahead)
	actual, err := target.Server.Store.Get(t.Context(), expected.Key, expected.ClusteringKey)
	if err != nil || actual.Version != expected.Version {
		t.Errorf("the reservation is %+v (%v), expected %+v", actual, err, expected)
	}
}
