package api_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/router/routertest"
	"terse/shard/cluster/clustertest"
	"terse/shard/storetest"
)

type (
	object  = map[string]any
	options = routertest.Options
)

const (
	exampleURL = "https://example.com/"
	// secretURL is the destination of links that must not disclose it.
	secretURL = exampleURL + "the-secret-destination"
)

var adminPrincipal = auth.Principal{Owner: auth.AdminOwner, Role: auth.Admin}

// newRateLimitedOwner returns a client of a new owner whose token bucket holds one full
// batch of links, and refills too slowly for a second batch during any test.
func newRateLimitedOwner(node *routertest.Node, owner string) routertest.Client {
	node.Do("PATCH /v1/owners/"+owner, object{"linksPerSecond": 0.01}).ExpectStatus(http.StatusOK)
	return node.AsOwner(owner)
}

// newClusterOptions returns options for nodes that share one in-memory store per keyspace.
func newClusterOptions(backends *clustertest.FakeBackends, shardNames ...string) options {
	settings := options{Shards: clustertest.Specs(shardNames...)}
	settings.Node.Cluster.Open = backends.Open
	return settings
}

func startClusterNode(t *testing.T, backends *clustertest.FakeBackends, shards ...string) *routertest.Node {
	return routertest.Start(t, newClusterOptions(backends, shards...))
}

// newSingleShardCluster returns a function that starts a node of a one-shard cluster, and that shard's store.
func newSingleShardCluster(t *testing.T) (start func() *routertest.Node, store *storetest.Faulty) {
	backends := clustertest.NewFakeBackends(t)
	start = func() *routertest.Node { return routertest.Start(t, newClusterOptions(backends, "a")) }
	return start, backends.Store("a")
}

type batchResponse struct {
	Results []struct {
		Status int       `json:"status"`
		Link   link.Link `json:"link"`
	} `json:"results"`
}

// shortenMany creates links in batches, and returns their keys, newest first.
func shortenMany(client routertest.Client, count int, body func(i int) object) (keys []string) {
	for len(keys) < count {
		batch := make([]object, min(link.MaxBatchSize, count-len(keys)))
		for i := range batch {
			batch[i] = body(len(keys) + i)
		}
		var response batchResponse
		client.Do("POST /v1/links/batch", object{"links": batch}).ExpectStatus(http.StatusOK).Decode(&response)
		for i := range batch {
			keys = append(keys, response.Results[i].Link.Key)
		}
	}
	slices.Reverse(keys)
	return keys
}

// listLinks reads every page of a list.
func listLinks(client routertest.Client, query string) (links []link.Link) {
	for cursor := ""; ; {
		var page link.Page
		client.Do("GET /v1/links?"+query+"&cursor="+cursor, nil).ExpectStatus(http.StatusOK).Decode(&page)
		links = append(links, page.Links...)
		if page.Next == "" {
			return links
		}
		cursor = page.Next
	}
}

func expectListedKeys(t testing.TB, client routertest.Client, query string, expected ...string) {
	t.Helper()
	var keys []string
	for _, listedLink := range listLinks(client, query) {
		keys = append(keys, listedLink.Key)
	}
	if !slices.Equal(keys, expected) {
		t.Errorf("list %s has keys %.300s, expected %.300s", query, fmt.Sprint(keys), fmt.Sprint(expected))
	}
}

func createBackup(node *routertest.Node) []byte {
	return node.Do("POST /v1/backup", nil).ExpectStatus(http.StatusOK).Body
}

func generateRandomBytes(size int) []byte {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	return text
}

func expectPasteText(t *testing.T, response routertest.Response, status int, text []byte) {
	t.Helper()
	response.ExpectStatus(status).ExpectHeader("Content-Type", "text/plain; charset=utf-8").
		ExpectHeader("X-Content-Type-Options", "nosniff").ExpectHeader("Cache-Control", "private, no-store")
	if !bytes.Equal(response.Body, text) {
		t.Errorf("body has %d bytes, %.40q, expected %d, %.40q", len(response.Body), response.Body, len(text), text)
	}
}

// runCurl runs curl with the client's token, and returns its standard output.
func runCurl(t *testing.T, client routertest.Client, stdin []byte, arguments ...string) ([]byte, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "curl", "--disable", "--silent", "--noproxy", "*", "--fail-with-body",
		"-H", "Authorization: Bearer "+client.Token, "-H", "Accept: application/json")
	command.Args = append(command.Args, arguments...)
	command.Stdin = bytes.NewReader(stdin)
	return command.Output()
}
