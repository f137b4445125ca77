package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/internal/client"
	"terse/internal/testutil"
)

const (
	// requestTimeout outlasts every pause of a process in these tests.
	requestTimeout = 2 * time.Minute
	// maxReportedCount bounds the violations and failed requests that a test prints.
	maxReportedCount = 10
)

var checkOptions = history.CheckOptions{CheckTimeout: time.Minute}

// successStatuses are stricter than package history, which accepts any status below 400.
var successStatuses = map[history.Kind][]int{
	history.Create: {http.StatusCreated},
	history.Alias:  {http.StatusCreated, http.StatusAccepted},
	history.Upload: {http.StatusCreated},
	history.Edit:   {http.StatusOK, http.StatusAccepted},
	history.Delete: {http.StatusNoContent, http.StatusAccepted},
	history.Visit:  {http.StatusFound},
	history.Burn:   {http.StatusFound, http.StatusOK},
	history.Read:   {http.StatusOK},
	history.Count:  {http.StatusOK},
}

// newRecorder returns a recorder whose history is checked when the test ends. That check accepts
// requests with an unknown outcome, so a test that allows none must call expectNoFailures.
func newRecorder(t testing.TB) *workload.Recorder {
	recorder := workload.NewRecorder()
	t.Cleanup(func() {
		expectNone(t, "violations", recorder.Snapshot().Check(checkOptions))
		expectNone(t, "unexpected statuses", findOps(recorder, func(op history.Op) bool {
			return op.IsSuccess() && !slices.Contains(successStatuses[op.Kind], op.Status)
		}))
	})
	return recorder
}

// newWorkloadCluster returns a target that records the requests to nodes in recorder.
func newWorkloadCluster(t testing.TB, recorder *workload.Recorder, nodes ...node) workload.Cluster {
	t.Helper()
	cluster := workload.Cluster{Recorder: recorder, RequestTimeout: requestTimeout}
	for _, n := range nodes {
		api, err := client.New(n.URL, n.Token)
		testutil.RequireNoError(t, err)
		cluster.Nodes = append(cluster.Nodes, workload.Node{API: api})
	}
	return cluster
}

func findOps(recorder *workload.Recorder, matches func(history.Op) bool) []history.Op {
	return slices.DeleteFunc(recorder.Snapshot().Ops, func(op history.Op) bool { return !matches(op) })
}

// expectNoFailures requires a known outcome of every request that was sent at or after since.
func expectNoFailures(t testing.TB, recorder *workload.Recorder, since time.Duration) {
	t.Helper()
	expectNone(t, "failed requests", findOps(recorder, func(op history.Op) bool {
		return op.IsFailure() && op.Call >= since
	}))
}

func expectNone[T any](t testing.TB, description string, items []T) {
	t.Helper()
	for i, item := range items[:min(len(items), maxReportedCount)] {
		t.Errorf("%s (%d of %d): %v", description, i+1, len(items), item)
	}
}

func summarizeHistory(recorder *workload.Recorder) string {
	h := recorder.Snapshot()
	counts := h.CountOutcomes(func(op history.Op) bool { return op.Kind != history.Abandon })
	createCount := h.CountOutcomes(history.Op.IsCreate).Succeeded
	unconfirmedCount := h.CountOutcomes(history.Op.IsUnconfirmed).Total()
	return fmt.Sprintf("%d operations, of which %d were creates, %d returned 202 and %d failed",
		counts.Total(), createCount, unconfirmedCount, counts.Unknown)
}

// readBackLinks reads up to maxCount acknowledged links, spread evenly over the history, through the
// API, which bypasses the caches. The history check then verifies their values.
func readBackLinks(t testing.TB, recorder *workload.Recorder, maxCount int, nodes ...node) {
	t.Helper()
	const readerCount = 32
	creates := findOps(recorder, func(op history.Op) bool {
		return op.IsCreate() && op.Kind != history.Upload && op.IsSuccess()
	})
	count := min(maxCount, len(creates))
	cluster := newWorkloadCluster(t, recorder, nodes...)
	runConcurrently(readerCount, func(reader int) {
		for i := reader; i < count && !t.Failed(); i += readerCount {
			key := creates[i*len(creates)/count].Subject
			if op := cluster.NewClient(reader).ReadLink(t.Context(), key); !op.IsSuccess() {
				t.Errorf("an acknowledged link is unreadable: %v", op)
			}
		}
	})
}
