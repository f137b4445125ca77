package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/deploy/local"
	"terse/internal/testutil"
	"terse/router/routertest"
)

// A balancedCluster is three nodes behind HAProxy, configured by deploy/balancer.
type balancedCluster struct {
	// balancer is a client of HAProxy, and has no process.
	balancer node
	nodes    []node
	haproxy  *local.Process
}

func startBalancedCluster(t *testing.T, extraConfig string) balancedCluster {
	t.Helper()
	nodes := startNodes(t, 3, extraConfig+getSharedConfig(t))
	haproxy, err := local.StartBalancer(t.Context(), local.BalancerOptions{
		Dir:        t.TempDir(),
		ConfigFile: "../../deploy/balancer/haproxy.cfg",
		Nodes:      [3]*local.Node{nodes[0].process, nodes[1].process, nodes[2].process},
	})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the balancer's log:\n%s", readLog(t, haproxy))
		}
		testutil.RequireNoError(t, haproxy.Kill())
		// The drain delays overlap this way. Each node's own clean-up reports errors.
		runConcurrently(len(nodes), func(i int) { _ = nodes[i].process.Stop() })
	})
	balancer := node{Client: routertest.NewClient(t, "http://"+haproxy.Addr, routertest.AdminToken)}
	return balancedCluster{balancer: balancer, nodes: nodes, haproxy: haproxy}
}

// A hotLink is one link that many clients visit.
type hotLink struct {
	key, url      string
	redirectCount atomic.Int64
}

func createHotLink(n node, url string) *hotLink {
	return &hotLink{key: n.Shorten(fields{"url": url}), url: url}
}

// startVisitors requires every visit through n to be redirected.
func (l *hotLink) startVisitors(t *testing.T, n node, visitorCount int, headers ...string) (stop func()) {
	return startWorkers(t, visitorCount, func(context.Context, int, int) {
		n.Visit(l.key, headers...).ExpectRedirect(l.url)
		l.redirectCount.Add(1)
		time.Sleep(selectSize(2*time.Millisecond, 0)) // leaves the CPU to the nodes
	})
}

func TestRollingRestartBehindHAProxyLosesNoRequest(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := startBalancedCluster(t, selectSize("drain_delay = '3500ms'\n", "drain_delay = '5s'\n"))
	link := createHotLink(c.balancer, generateURL())
	recorder := newRecorder(t)
	steps := append([]writeStep{(*writeLoad).createPaste}, allWriteSteps...)
	writes := startWriteLoad(t, recorder, []node{c.balancer}, selectSize(4, 8), steps...)
	stopKeepAliveVisitors := link.startVisitors(t, c.balancer, selectSize(4, 16))
	stopReconnectingVisitors := link.startVisitors(t, c.balancer, 2, "Connection: close")

	for i, n := range c.nodes {
		writes.waitForLinks(50)
		testutil.RequireNoError(t, n.process.Stop())
		// If the port had closed first, the reason would be "Layer4 connection problem".
		server := fmt.Sprint("Server nodes/terse-", i+1)
		if !strings.Contains(readLog(t, c.haproxy), server+" is DOWN, reason: Layer7 wrong status, code: 503") {
			t.Fatalf("%s stopped serving before the balancer saw its readiness check fail", n.URL)
		}
		testutil.RequireNoError(t, n.process.Restart(t.Context()))
		testutil.WaitUntil(t, "the balancer uses the node again", func() bool {
			return strings.Contains(readLog(t, c.haproxy), server+" is UP")
		})
	}
	writes.waitForLinks(50)
	writes.stop()
	stopKeepAliveVisitors()
	stopReconnectingVisitors()
	t.Logf("%s; %d visits to one link", summarizeHistory(recorder), link.redirectCount.Load())

	expectNoFailures(t, recorder, 0)
	expectNone(t, "unconfirmed changes despite graceful stops", findOps(recorder, history.Op.IsUnconfirmed))
	testutil.WaitForSuccess(t, "the click total is exact", func() error {
		return c.balancer.checkClickTotal(link.key, int(link.redirectCount.Load()))
	})
	readBackLinks(t, recorder, selectSize(1000, allLinks), c.balancer)
}

func TestHAProxyKeepsNodesDuringStoreOutage(t *testing.T) {
	testutil.RequireSlowSuite(t)
	c := startBalancedCluster(t, "")
	// A destination of the maximum length also shows that it fits in the balancer's buffers.
	const maxDestinationLength = 32 << 10
	url := generateURL()
	link := createHotLink(c.balancer, url+strings.Repeat("a", maxDestinationLength-len(url)))
	for _, n := range c.nodes {
		n.Visit(link.key).ExpectRedirect(link.url)
	}
	stopVisitors := link.startVisitors(t, c.balancer, 3)

	cassandra := getCassandra(t).Nodes[0]
	allShards := []string{"a", "b"}
	testutil.RequireNoError(t, cassandra.Pause())
	defer func() {
		testutil.RequireNoError(t, cassandra.Resume())
		waitForShards(t, c.nodes, allShards, 1) // a node needs the store to leave the cluster
	}()
	waitForShards(t, c.nodes, allShards, 0)
	countBeforeOutage := link.redirectCount.Load()
	// This outlasts the number of failed health checks that would remove a node.
	deadline := time.Now().Add(selectSize(3*time.Second, 30*time.Second))
	for time.Now().Before(deadline) {
		c.balancer.Visit(generateName()).ExpectStatus(http.StatusServiceUnavailable).ExpectHeader("Retry-After", "60")
		time.Sleep(10 * time.Millisecond)
	}
	stopVisitors()
	servedCount := link.redirectCount.Load() - countBeforeOutage
	t.Logf("%d cached visits were served with every shard down", servedCount)
	if servedCount == 0 || strings.Contains(readLog(t, c.haproxy), "is DOWN") {
		t.Error("the balancer removed a node, expected it to keep all three")
	}
}
