package node

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"terse/internal/testutil"
)

type stepResult struct {
	hasMore bool
	err     error
}

var errStepFailed = errors.New("injected failure")

// A jobFixture runs a periodicJob on synctest's clock.
type jobFixture struct {
	job           *periodicJob
	log           testutil.LogBuffer
	isPaused      atomic.Bool
	inFlightCount atomic.Int32

	mu          sync.Mutex
	stepOffsets []time.Duration // since the job started
}

// startJob runs a job whose steps return results, and succeed after those.
func startJob(t *testing.T, interval time.Duration, results ...stepResult) *jobFixture {
	f := &jobFixture{}
	startTime := time.Now()
	f.job = &periodicJob{
		name:     "testing",
		interval: interval,
		log:      slog.New(slog.NewTextHandler(&f.log, nil)),
		tryBeginStep: func() bool {
			if f.isPaused.Load() {
				return false
			}
			f.inFlightCount.Add(1)
			return true
		},
		endStep: func() { f.inFlightCount.Add(-1) },
		step: func(context.Context) (bool, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if count := f.inFlightCount.Load(); count != 1 {
				t.Errorf("%d steps in flight during a step, expected 1", count)
			}
			index := len(f.stepOffsets)
			f.stepOffsets = append(f.stepOffsets, time.Since(startTime))
			if index < len(results) {
				return results[index].hasMore, results[index].err
			}
			return false, nil
		},
	}
	f.job.resetDueTime()
	go f.job.run(t.Context())
	return f
}

func advanceTime(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (f *jobFixture) expectStepsAtSeconds(t *testing.T, seconds ...int) {
	t.Helper()
	var expected []time.Duration
	for _, second := range seconds {
		expected = append(expected, time.Duration(second)*time.Second)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.stepOffsets, expected) {
		t.Errorf("steps ran at %v, expected %v", f.stepOffsets, expected)
	}
}

func TestPeriodicJobSchedule(t *testing.T) {
	for _, test := range []struct {
		name            string
		interval        time.Duration
		results         []stepResult
		expectedSeconds []int
	}{
		{"repeats at the interval", 10 * time.Second, nil, []int{10, 20, 30}},
		{"limits the initial delay", 5 * time.Minute, nil, []int{60, 360}},
		{"repeats immediately with more work", 10 * time.Second, []stepResult{{hasMore: true}}, []int{10, 10, 20}},
		{"waits after a failure", 10 * time.Second, []stepResult{{hasMore: true, err: errStepFailed}}, []int{10, 20}},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startJob(t, test.interval, test.results...)
				advanceTime(time.Duration(slices.Max(test.expectedSeconds)) * time.Second)
				f.expectStepsAtSeconds(t, test.expectedSeconds...)
			})
		})
	}
}

func TestPeriodicJobResumesAfterPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startJob(t, 10*time.Second)
		f.isPaused.Store(true)
		advanceTime(25 * time.Second)
		f.expectStepsAtSeconds(t)
		f.isPaused.Store(false)
		advanceTime(11 * time.Second)
		f.expectStepsAtSeconds(t, 26, 36)
	})
}

func TestPeriodicJobLogsFirstOfConsecutiveFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := stepResult{err: errStepFailed}
		f := startJob(t, time.Second, failure, failure, stepResult{}, failure, failure)
		advanceTime(5 * time.Second)
		if count := strings.Count(f.log.String(), "upkeep failed"); count != 2 {
			t.Errorf("logged %d failures, expected 2:\n%s", count, f.log.String())
		}
	})
}

func TestPeriodicJobIsOverdueUntilSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := stepResult{err: errStepFailed}
		f := startJob(t, 10*time.Second, failure, failure)
		for step, expected := range []float64{0, 10, 0} {
			advanceTime(10 * time.Second)
			if actual := f.job.getOverdueSeconds(); actual != expected {
				t.Errorf("overdue by %v seconds after step %d, expected %v", actual, step, expected)
			}
		}
	})
}

func TestJobsRunUntilClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hasStopped atomic.Bool
		n := &Node{}
		n.addJob(func(ctx context.Context) {
			<-ctx.Done()
			time.Sleep(time.Second) // Close must wait for this
			hasStopped.Store(true)
		})
		openCtx, cancel := context.WithCancel(t.Context())
		n.startJobs(openCtx)
		cancel()
		advanceTime(time.Minute)
		if hasStopped.Load() {
			t.Error("the job stopped with the context of Open, expected it to run until Close")
		}
		testutil.RequireNoError(t, n.Close(t.Context()))
		if !hasStopped.Load() {
			t.Error("Close returned before the job stopped")
		}
	})
}
