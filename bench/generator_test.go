package bench

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"
)

// newOfflineLoad returns a load of one second for workers that are never given to a driver.
func newOfflineLoad(workload Workload, connectionCount int) Load {
	return Load{
		Workload:    workload,
		Targets:     []string{"http://127.0.0.1"},
		Connections: connectionCount,
		Threads:     1,
		Duration:    time.Second,
	}
}

func TestZipfFrequencyIsInverseToRank(t *testing.T) {
	const rankCount = 5
	distribution := newZipf(rankCount)
	random := rand.New(rand.NewPCG(1, 1))
	var counts [rankCount]float64
	for range 400_000 {
		counts[distribution.sampleRank(random)]++
	}
	for rank, count := range counts {
		if ratio := counts[0] / count / float64(rank+1); math.Abs(ratio-1) > 0.02 {
			t.Errorf("the frequency of rank %d is off by a factor of %.3f", rank, ratio)
		}
	}
}

func TestGenerateKeysReturnsDistinctKeys(t *testing.T) {
	first, second := NewCorpus(100, 0), NewCorpus(100, 0)
	first.GenerateKeys(0, 5000)
	second.GenerateKeys(5000, 5000)
	keys := slices.Concat(first.Keys, second.Keys)
	slices.Sort(keys)
	if distinctCount := len(slices.Compact(keys)); distinctCount != 10_000 {
		t.Errorf("%d distinct keys, expected 10000", distinctCount)
	}
}

func TestVisitDoesNotAllocate(t *testing.T) {
	const visitCount = 1000
	corpus := NewCorpus(100, 0)
	corpus.GenerateKeys(0, 1000)
	corpus.HasConstantDestination = true
	load := newOfflineLoad(Zipf, 1)
	load.Varied = true
	w := corpus.newWorkers(load)[0]
	redirect := corpus.AppendDestination([]byte("HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: "), 0)
	redirect = append(redirect, "\r\n\r\n"...)
	allocationCount := testing.AllocsPerRun(visitCount, func() {
		x := &w.exchanges[0]
		w.prepareRequest(x, 0)
		_, err := x.response.parse(redirect)
		w.finishRequest(x, time.Millisecond, err)
	})
	if correctCount := w.outcomeCounts[outcomeCorrect].Load(); allocationCount > 0 || correctCount < visitCount {
		t.Errorf("%v allocations per visit and %d correct responses, expected 0 and %d",
			allocationCount, correctCount, visitCount)
	}
}

func TestTimeoutCountsInLatencyButNotInDuration(t *testing.T) {
	load := newOfflineLoad(Unknown, 2)
	w := NewCorpus(100, 0).newWorkers(load)[0]
	timedOut, completed := &w.exchanges[0], &w.exchanges[1]
	w.prepareRequest(timedOut, 0)
	w.prepareRequest(completed, 0)
	completed.response.status = http.StatusNotFound
	w.finishRequest(completed, time.Millisecond, nil)
	w.finishRequest(timedOut, 10*time.Second, errTimeout)
	if m := newMeasurement(load, []*worker{w}, 0); m.Rate != 1 || m.Seconds != 1 || m.Latency.P99 < 9900 {
		t.Errorf("%v a second for %vs with a p99 of %v ms, expected 1 for 1s with 10s",
			m.Rate, m.Seconds, m.Latency.P99)
	}
}
