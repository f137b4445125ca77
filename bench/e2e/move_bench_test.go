package e2e

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/reshard"
	"terse/shard/ring"
)

// The results are meaningful only with -full, -move-dir (for a tuned JVM) and an idle machine.

// BenchmarkMoveCopy compares the copy rate of a move with the rate of single inserts.
func BenchmarkMoveCopy(b *testing.B) {
	c := startTestCluster(b)
	baselineStore, err := cassandra.Open(b.Context(), c.cassandra.NewSpec("baseline"), cassandra.Options{Create: true})
	testutil.RequireNoError(b, err)
	defer func() { testutil.RequireNoError(b, baselineStore.Close()) }()
	measureInsertRate(b, baselineStore) // warms up the JVM
	insertRate := measureInsertRate(b, baselineStore)

	traffic := c.startTraffic()
	idleMiB := c.getMaxResidentMiB()
	peakMiB := idleMiB
	phaseDurations := map[ring.Phase]time.Duration{}
	for b.Loop() {
		_, waitForMove := c.startMove(c.getOtherLayout(), unlimitedRate)
		for {
			pollTime := time.Now()
			progress := c.nodes[0].getShardStatus().Move
			if progress == nil {
				break
			}
			peakMiB = max(peakMiB, c.getMaxResidentMiB())
			time.Sleep(getProgressInterval())
			phaseDurations[progress.Phase] += time.Since(pollTime)
		}
		waitForMove()
	}
	traffic.stop(noLoss)

	copiedRowCount := 0.0
	for _, n := range c.nodes {
		copiedRowCount += n.getMetric(b, `terse_move_rows_total{phase="copy"}`)
	}
	b.Logf("%d links; %.0f rows copied; phases: %v", len(c.seededLinks), copiedRowCount, phaseDurations)
	b.ReportMetric(copiedRowCount/phaseDurations[ring.Copy].Seconds(), "copied-rows/s")
	b.ReportMetric(max(insertRate, measureInsertRate(b, baselineStore)), "single-inserts/s")
	b.ReportMetric(idleMiB, "idle-MiB")
	b.ReportMetric(peakMiB, "peak-MiB")
}

func (c *testCluster) getMaxResidentMiB() (maxMiB float64) {
	for _, n := range c.nodes {
		maxMiB = max(maxMiB, n.getMetric(c.t, "process_resident_memory_bytes")/(1<<20))
	}
	return maxMiB
}

// measureInsertRate returns the rows per second of concurrent inserts that resemble those of links.
func measureInsertRate(b *testing.B, store shard.Store) float64 {
	const (
		writerCount      = 64
		rowsPerPartition = 64
	)
	rowCount := selectSize[int64](500, 40_000)
	prefix := generateName()
	value := []byte(generateURL() + generateName())
	var lastRow atomic.Int64
	var writers errgroup.Group
	startTime := time.Now()
	for range writerCount {
		writers.Go(func() error {
			for i := lastRow.Add(1); i <= rowCount; i = lastRow.Add(1) {
				row := shard.Row{
					Key:           fmt.Sprint(prefix, i/rowsPerPartition),
					ClusteringKey: fmt.Sprint(i % rowsPerPartition),
					Value:         value,
				}
				if err := store.Insert(b.Context(), row); err != nil {
					return err
				}
			}
			return nil
		})
	}
	testutil.RequireNoError(b, writers.Wait())
	return float64(rowCount) / time.Since(startTime).Seconds()
}

// BenchmarkRedirectsDuringMove compares the redirect rate during a move with that during a stalled move.
func BenchmarkRedirectsDuringMove(b *testing.B) {
	c := startTestCluster(b)
	corpus := bench.NewCorpus(100, 1)
	load := bench.Load{
		Workload:    bench.Zipf,
		Targets:     []string{c.nodes[0].URL, c.nodes[1].URL},
		Connections: 64,
		Threads:     1,
		BatchSize:   1,
		Duration:    selectSize(200*time.Millisecond, time.Second),
		Timeout:     10 * time.Second,
	}
	session, err := bench.OpenSession(b.Context(), c.nodes[0].URL, c.nodes[0].Token, corpus, nil)
	testutil.RequireNoError(b, err)
	defer func() { testutil.RequireNoError(b, session.Close(context.Background())) }()
	testutil.RequireNoError(b, session.Seed(b.Context(), bench.Settings{Load: load, Links: selectSize(100, 2000)}))
	measureRedirectRate := func() float64 {
		result, err := bench.SendLoad(b.Context(), load, corpus, nil)
		testutil.RequireNoError(b, err)
		if result.CorrectCount == 0 || len(result.Examples) > 0 {
			b.Errorf("%d correct responses; failures: %q", result.CorrectCount, result.Examples)
		}
		return result.Rate
	}
	measureAtMoveRate := func(moveRate int) float64 {
		c.setRate(c.nodes[0], moveRate)
		time.Sleep(selectSize(0, 400*time.Millisecond)) // until the worker has applied the new limit
		return measureRedirectRate()
	}
	measureRedirectRate() // fills the caches

	for b.Loop() {
		_, waitForMove := c.startMove(c.getOtherLayout(), stalledRate)
		for _, phase := range selectSize([]ring.Phase{ring.Copy}, []ring.Phase{ring.Copy, ring.Verify, ring.Clear}) {
			c.stallInPhase(phase)
			// Alternating trials cancel out the JVM's compilation and Cassandra's compactions.
			trialCount := selectSize(1, 2)
			var stalledSum, movingSum float64
			for range trialCount {
				stalledSum += measureAtMoveRate(stalledRate)
				movingSum += measureAtMoveRate(reshard.DefaultRate)
			}
			b.ReportMetric(movingSum/float64(trialCount), string(phase)+"-redirects/s")
			b.ReportMetric(100*movingSum/stalledSum, string(phase)+"-%-of-stalled")
		}
		if *isFullSize { // a small move may already have ended
			c.setRate(c.nodes[0], unlimitedRate)
		}
		waitForMove()
	}
	b.ReportMetric(measureRedirectRate(), "after-redirects/s")
}
