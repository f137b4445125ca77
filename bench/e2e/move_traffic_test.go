package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/internal/client"
	"terse/internal/testutil"
	"terse/shard/reshard"
)

// allowedLoss is what a test's faults may cost.
type allowedLoss int

const (
	noLoss         allowedLoss = iota
	failedRequests             // requests with an unknown outcome
	lostClicks                 // those too, and the clicks that a killed node had not stored
)

// moveTraffic is the chaos workload, extended with links that were stored before the move.
// It has an owner of its own, so that the owner's lists can be compared with its history.
type moveTraffic struct {
	t        testing.TB
	cluster  *testCluster
	token    string
	recorder *workload.Recorder
	workload *workload.Workload
	// startTime follows the preloading.
	startTime    time.Duration
	stopWorkload func()
	// The create of retriedLink is sent before the move and retried after it.
	retriedLink       client.CreateLinkRequest
	idempotencyHeader http.Header
}

func (c *testCluster) startTraffic() *moveTraffic {
	t := c.t
	// The admin role exempts the owner from rate limits.
	issued := c.nodes[0].Do("POST /v1/tokens", fields{"owner": generateName(), "role": "admin"})
	m := &moveTraffic{
		t:                 t,
		cluster:           c,
		token:             issued.ExpectStatus(http.StatusCreated).GetField("token"),
		recorder:          newRecorder(t),
		workload:          workload.New(rand.Uint64()),
		retriedLink:       client.CreateLinkRequest{URL: generateURL()},
		idempotencyHeader: client.NewIdempotencyHeader(),
	}
	target := m.getWorkloadCluster()
	target.NewClient(0).CreateLink(t.Context(), m.retriedLink, m.idempotencyHeader)
	testutil.RequireNoError(t, m.workload.Preload(t.Context(), target, selectSize(500, 20_000)))
	m.waitForClickTotals() // so that the move has stored totals to copy

	m.startTime = m.recorder.Now()
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	clients.Go(func() { m.workload.Run(ctx, target) })
	m.stopWorkload = func() {
		cancel()
		clients.Wait()
	}
	t.Cleanup(m.stopWorkload)
	return m
}

// getNodes returns the cluster's current nodes, with the traffic's token.
func (m *moveTraffic) getNodes() (nodes []node) {
	for _, n := range m.cluster.nodes {
		nodes = append(nodes, node{Client: n.WithToken(m.token)})
	}
	return nodes
}

func (m *moveTraffic) getWorkloadCluster() workload.Cluster {
	return newWorkloadCluster(m.t, m.recorder, m.getNodes()...)
}

// stop ends the traffic, and checks that there was enough of it and that no more failed than allowed.
func (m *moveTraffic) stop(allowed allowedLoss) {
	m.t.Helper()
	m.stopWorkload()
	ops := findOps(m.recorder, func(op history.Op) bool { return op.IsSuccess() && op.Call >= m.startTime })
	maxLatencies := map[history.Kind]time.Duration{}
	for _, op := range ops {
		maxLatencies[op.Kind] = max(maxLatencies[op.Kind], (op.Return - op.Call).Round(time.Millisecond))
	}
	m.t.Logf("%s; highest latencies: %v", summarizeHistory(m.recorder), maxLatencies)
	for _, kind := range []history.Kind{history.Create, history.Edit} {
		if _, exists := maxLatencies[kind]; !exists {
			m.t.Errorf("no %s succeeded during the move", kind)
		}
	}
	switch allowed {
	case noLoss:
		expectNoFailures(m.t, m.recorder, 0)
	case lostClicks:
		m.recorder.Update(func(h *history.History) {
			for i := range m.cluster.nodes {
				h.Kills = append(h.Kills, history.Span{Node: i, From: m.startTime, To: m.recorder.Now()})
			}
		})
	}
}

// stopAndVerify also reads back everything that was ever acknowledged.
func (m *moveTraffic) stopAndVerify(allowed allowedLoss) {
	t := m.t
	t.Helper()
	m.stop(allowed)
	for _, n := range m.cluster.nodes {
		testutil.WaitUntil(t, "every shard is up", func() bool {
			return !slices.ContainsFunc(n.getShardStatus().Shards, func(s reshard.ShardStatus) bool { return !s.Up })
		})
	}
	recoveryTime := m.recorder.Now()
	last := len(m.cluster.nodes) - 1
	target := m.getWorkloadCluster()
	target.NewClient(last).CreateLink(t.Context(), m.retriedLink, m.idempotencyHeader) // must return the same key
	testutil.RequireNoError(t, m.workload.ReadBack(t.Context(), target))
	expectNoFailures(t, m.recorder, recoveryTime)

	m.verifyLists(m.getNodes()[last])
	if links := m.cluster.nodes[last].listAll(t, "/v1/links"); !maps.Equal(links, m.cluster.seededLinks) {
		t.Errorf("the %d listed links differ from the %d seeded links", len(links), len(m.cluster.seededLinks))
	}
	m.waitForClickTotals()
}

// waitForClickTotals waits until every click total agrees with the history.
func (m *moveTraffic) waitForClickTotals() {
	m.t.Helper()
	target := m.getWorkloadCluster()
	testutil.WaitForSuccess(m.t, "the click totals are exact", func() error {
		err := m.workload.ReadClickTotals(m.t.Context(), target)
		m.recorder.Update(func(h *history.History) {
			if violations := h.CheckClicks(checkOptions); len(violations) > 0 {
				err = errors.Join(err, fmt.Errorf("%d incorrect totals, such as %v", len(violations), violations[0]))
			}
			// A total that was read too early must not fail a later check.
			h.Ops = slices.DeleteFunc(h.Ops, func(op history.Op) bool { return op.Kind == history.Count })
		})
		return err
	})
}

// verifyLists compares the owner's lists with the last operation on each subject.
func (m *moveTraffic) verifyLists(n node) {
	m.t.Helper()
	listed := n.listAll(m.t, "/v1/links")
	maps.Copy(listed, n.listAll(m.t, "/pastes"))
	var mismatches []string
	for subject, ops := range m.recorder.Snapshot().GroupBySubject() {
		first, last := ops[0], ops[len(ops)-1]
		url, isListed := listed[subject]
		delete(listed, subject)
		isPaste := first.Kind == history.Upload
		expiresSoon := first.ExpiresAt != 0 && first.ExpiresAt < m.recorder.Now()+time.Hour
		if first.MaxUses > 0 || expiresSoon {
			continue // it may stay listed for some time after it is used up or has expired
		}
		if isListed != last.IsSuccess() || isListed && !isPaste && url != last.Value {
			mismatches = append(mismatches, fmt.Sprintf("listed = %t with URL %q, after %v", isListed, url, last))
		}
	}
	expectNone(m.t, "list entries that contradict the history", mismatches)

	// A create with an unknown outcome may have succeeded.
	unknownCreates := findOps(m.recorder, func(op history.Op) bool { return op.IsCreate() && op.IsUnknown() })
	if len(listed) > len(unknownCreates) {
		m.t.Errorf("unexpected list entries after %d failed creates: %v", len(unknownCreates), listed)
	}
}
