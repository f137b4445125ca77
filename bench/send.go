package bench

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// SendLoad sends the load and validates every response against the corpus. When ctx
// ends, it waits for the requests in flight and returns what it has measured.
func SendLoad(ctx context.Context, load Load, corpus *Corpus, progress Progress) (*Measurement, error) {
	if err := load.Validate(); err != nil {
		return nil, err
	}
	if load.Workload.NeedsLinks() && len(corpus.Keys) == 0 || load.Workload == PasteRead && len(corpus.Pastes) == 0 {
		return nil, fmt.Errorf("nothing is seeded for the %s workload", load.Workload)
	}
	workers := corpus.newWorkers(load)
	runDriver := runNativeDriver
	if load.Portable || slices.ContainsFunc(load.Targets, usesTLS) {
		runDriver = runPortableDriver
	}
	startTime := time.Now()
	cpuTimeBefore := readCPUTime()
	var group errgroup.Group
	for _, w := range workers {
		w.startTime = startTime
		group.Go(func() error {
			defer w.flushCreatedItems()
			defer w.recordUnsentRequests()
			return runDriver(ctx, w)
		})
	}
	stopReporting := progress.startReporting(newProgressFormatter(load, workers, startTime))
	err := group.Wait()
	stopReporting()
	availableCPUTime := time.Since(startTime) * time.Duration(min(load.Threads, runtime.GOMAXPROCS(0)))
	return newMeasurement(load, workers, float64(readCPUTime()-cpuTimeBefore)/float64(availableCPUTime)), err
}

// newWorkers returns the workers for a load. Each has a random seed that is new to this corpus,
// and the same as the one that another corpus uses after the same sequence of loads.
func (c *Corpus) newWorkers(load Load) []*worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.redirectCounts) != len(c.Keys) {
		c.redirectCounts = make([]atomic.Uint32, len(c.Keys))
	}
	workers := make([]*worker, load.Threads)
	for thread := range workers {
		c.workerCount++
		workers[thread] = newWorker(load, c, thread, c.workerCount)
	}
	return workers
}

func countOutcomes(workers []*worker, kind outcome) (count int64) {
	for _, w := range workers {
		count += w.outcomeCounts[kind].Load()
	}
	return count
}

// newProgressFormatter reports the rate since its previous call, because the run's average would hide a stall.
func newProgressFormatter(load Load, workers []*worker, startTime time.Time) func() string {
	previousTime := startTime
	var previousCount int64
	return func() string {
		now := time.Now()
		correctCount := countOutcomes(workers, outcomeCorrect)
		rate := float64(correctCount-previousCount) / now.Sub(previousTime).Seconds()
		previousTime = now
		previousCount = correctCount
		return fmt.Sprintf("%s, %s: %.0fs of %s, %s a second, %d incorrect, %d rejected, %d transport errors",
			load.Workload, describeLoop(load.Rate), now.Sub(startTime).Seconds(), load.Warmup+load.Duration,
			formatAmount(rate), countOutcomes(workers, outcomeIncorrect), countOutcomes(workers, outcomeRejected),
			countOutcomes(workers, outcomeTransportError))
	}
}

func readCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // the arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
