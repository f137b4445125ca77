package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/deploy/local/localtest"
	"terse/internal/client"
	"terse/internal/testutil"
)

func TestKeysAreUniqueAcrossNodesAndRestarts(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	recorder := newRecorder(t)
	const restartCount = 4
	linksPerStage := selectSize(10_000, 1_000_000) / (restartCount + 1)
	load := startWriteLoad(t, recorder, nodes, 8, newBatchStep(selectSize(100, 1000)), (*writeLoad).createLink)
	for _, n := range nodes {
		load.waitForLinks(linksPerStage)
		testutil.RequireNoError(t, n.process.Restart(t.Context())) // which kills it first
	}
	for _, n := range nodes {
		load.waitForLinks(linksPerStage)
		n.restartGracefully(t)
	}
	load.waitForLinks(linksPerStage)
	load.stop()
	t.Logf("%s, in %v with %d restarts", summarizeHistory(recorder), recorder.Now(), restartCount)

	readBackLinks(t, recorder, selectSize(2000, 100_000), nodes...)
	testutil.RequireNoError(t, localtest.SharedRedis(t).Flush(t.Context()))
}

func TestConcurrentAliasCreatesHaveOneWinner(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	cluster := newWorkloadCluster(t, newRecorder(t), nodes...)
	const clientCount = 50
	for range selectSize(3, 50) {
		alias := generateName()
		ops := make([]history.Op, clientCount)
		runConcurrently(clientCount, func(i int) {
			ops[i] = cluster.NewClient(i).CreateLink(t.Context(), client.CreateLinkRequest{
				URL:   generateURL(),
				Alias: alias,
			}, nil)
		})
		winners := slices.DeleteFunc(ops, func(op history.Op) bool { return op.Status == http.StatusConflict })
		if len(winners) != 1 || winners[0].Status != http.StatusCreated {
			t.Fatalf("responses other than 409 = %v, expected one 201", winners)
		}
		for _, n := range nodes {
			n.Visit(alias).ExpectRedirect(winners[0].Value)
		}
	}
}

func TestCacheStampedeReadsStoreOnce(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	url := generateURL()
	key := nodes[0].Shorten(fields{"url": url})
	waitForRedisEntry(t, key)
	testutil.RequireNoError(t, localtest.SharedRedis(t).Flush(t.Context()))

	coldNode := nodes[1]
	conns := make([]net.Conn, selectSize(1000, 10_000))
	for i := range conns {
		conn, err := net.Dial("tcp", coldNode.process.Addr)
		testutil.RequireNoError(t, err)
		defer conn.Close()
		conns[i] = conn
	}
	// With the store paused, no visit can finish before all have been sent.
	cassandra := getCassandra(t).Nodes[0]
	testutil.RequireNoError(t, cassandra.Pause())
	for _, conn := range conns {
		// A write error makes the read below fail.
		_, _ = fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n", key, coldNode.process.Addr)
	}
	// The length of the pause affects only how many visits overlap, and not the expected result.
	time.Sleep(200 * time.Millisecond)
	testutil.RequireNoError(t, cassandra.Resume())

	for _, conn := range conns {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, response.Body.Close())
		if response.Header.Get("Location") != url {
			t.Fatalf("a visit returned %s, expected a redirect to %s", response.Status, url)
		}
	}
	if readCount := coldNode.getCacheHitCount(t, "store"); readCount != 1 {
		t.Errorf("%d visits caused %v store reads, expected 1", len(conns), readCount)
	}
}

func TestClickTotalsAreExactAcrossNodes(t *testing.T) {
	testutil.RequireSlowSuite(t)
	nodes := startNodePair(t)
	url := generateURL()
	keys := make([]string, 10)
	for i := range keys {
		keys[i] = nodes[i%2].Shorten(fields{"url": url})
	}
	const visitorCount = 16
	visitsPerLink := selectSize(10, 500)
	expectedTotal := 0
	visitAllLinks := func() {
		runConcurrently(visitorCount, func(visitor int) {
			for i := range visitsPerLink * len(keys) {
				nodes[visitor%2].Visit(keys[i%len(keys)]).ExpectRedirect(url)
			}
		})
		expectedTotal += visitorCount * visitsPerLink
	}
	checkTotals := func() (err error) {
		for _, key := range keys {
			for _, n := range nodes {
				err = errors.Join(err, n.checkClickTotal(key, expectedTotal))
			}
		}
		return err
	}
	visitAllLinks()
	nodes[0].restartGracefully(t)
	visitAllLinks()
	lastVisitTime := time.Now()
	testutil.WaitForSuccess(t, "every total is exact", checkTotals)
	t.Logf("the totals were exact %v after the last visit", time.Since(lastVisitTime).Round(time.Millisecond))
	nodes[1].restartGracefully(t)
	testutil.RequireNoError(t, checkTotals())
}

// linkBurstSize is the number of links that an owner's token bucket holds.
const linkBurstSize = 1000

// countAdmittedLinks creates links on each node in turn, until all reject them, as a new
// owner whose token bucket takes days to refill.
func countAdmittedLinks(t *testing.T, nodes []node) (linkCount int) {
	t.Helper()
	const (
		batchSize     = 100
		maxBatchCount = 50 // ends the loop if the limit is not enforced
	)
	owner := generateName()
	nodes[0].Do("PATCH /v1/owners/"+owner, fields{"linksPerSecond": 0.001}).ExpectStatus(http.StatusOK)
	token := nodes[0].AsOwner(owner).Token
	body := fields{"links": slices.Repeat([]fields{{"url": generateURL()}}, batchSize)}
	consecutiveRejections := 0
	for i := 0; i < maxBatchCount && consecutiveRejections < len(nodes); i++ {
		response := nodes[i%len(nodes)].WithToken(token).Do("POST /v1/links/batch", body)
		if response.Status == http.StatusOK {
			linkCount += batchSize
			consecutiveRejections = 0
			continue
		}
		consecutiveRejections++
		if response.ExpectStatus(http.StatusTooManyRequests, "linksPerSecond").Header.Get("Retry-After") == "" {
			t.Error("a 429 has no Retry-After header")
		}
	}
	return linkCount
}

func TestRateLimitIsSharedAcrossNodes(t *testing.T) {
	testutil.RequireSlowSuite(t)
	if linkCount := countAdmittedLinks(t, startNodePair(t)); linkCount != linkBurstSize {
		t.Errorf("two nodes admitted %d links, expected %d", linkCount, linkBurstSize)
	}
}
