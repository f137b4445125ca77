package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	// timeSliceCount is the number of points in a run's plots.
	timeSliceCount = 50
	// maxSendDelay is how late the generator may send a request before that counts as its own fault.
	maxSendDelay = time.Millisecond
	// reconnectDelay keeps a connection that fails immediately from spinning.
	reconnectDelay = 20 * time.Millisecond
	// maxExampleCount keeps a report short.
	maxExampleCount = 5
	// maxLatency is the upper bound of a histogram. Longer latencies are recorded as this.
	maxLatency = time.Hour
	// maxUnsentSampleCount bounds the work of recording unsent requests, of which there may be billions.
	maxUnsentSampleCount = 10_000
)

var errTimeout = errors.New("no response within the timeout")

// A worker schedules one thread's requests and records their outcomes. A driver does its I/O.
// All times are offsets from startTime.
//
// In an open loop each request has a predetermined due time, and its latency counts from then, however
// late a connection becomes free. This avoids coordinated omission: a stall of the server shows in the
// latency of every request that waited, including those that were never sent.
type worker struct {
	*requestGenerator
	exchanges []exchange // one for each connection
	startTime time.Time
	endTime   time.Duration
	// nextDueTime and interval are in nanoseconds. interval is 0 in a closed loop.
	nextDueTime, interval float64
	isExhausted           bool // a finite workload has no more links

	outcomeCounts  [outcomeKindCount]atomic.Int64 // read concurrently for progress
	lateCount      int64
	unsentCount    int64
	lastFinishTime time.Duration
	examples       []string
	timeSlices     [timeSliceCount]timeSlice
}

type timeSlice struct {
	// latencies covers correct responses, and requests that timed out or were never sent.
	latencies    *hdrhistogram.Histogram
	correctCount int64
}

func (s *timeSlice) recordLatency(latency time.Duration, count int64) {
	_ = s.latencies.RecordValues(min(latency, maxLatency).Microseconds(), count) // the value is in range
}

// newHistogram returns a histogram of microseconds with two significant digits.
func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, maxLatency.Microseconds(), 2) }

func newWorker(load Load, corpus *Corpus, thread int, seed uint64) *worker {
	w := &worker{requestGenerator: newRequestGenerator(load, corpus, seed), endTime: load.Warmup + load.Duration}
	if load.Rate > 0 {
		globalInterval := float64(time.Second) / load.Rate
		w.nextDueTime = globalInterval * float64(thread)
		w.interval = globalInterval * float64(load.Threads)
	}
	for i := thread; i < load.Connections; i += load.Threads {
		node, _ := parseTarget(load.Targets[i%len(load.Targets)]) // load has been validated
		w.exchanges = append(w.exchanges, exchange{target: node})
	}
	for i := range w.timeSlices {
		w.timeSlices[i].latencies = newHistogram()
	}
	return w
}

func (w *worker) now() time.Duration { return time.Since(w.startTime) }

// getDueTime returns the time at which the next request should be sent.
func (w *worker) getDueTime(now time.Duration) time.Duration {
	if w.interval == 0 {
		return now
	}
	return time.Duration(min(w.nextDueTime, float64(w.endTime)))
}

func (w *worker) hasMoreRequests(ctx context.Context, now time.Duration) bool {
	isInTime := max(now, w.getDueTime(now)) < w.endTime
	return (isInTime || w.generatedCount < w.load.minRequestsPerThread) && !w.isExhausted && ctx.Err() == nil
}

// prepareRequest writes the next request into x. It returns false if the workload is exhausted.
func (w *worker) prepareRequest(x *exchange, now time.Duration) bool {
	x.dueTime = w.getDueTime(now)
	x.sendTime = max(now, x.dueTime)
	x.requestCount++
	x.isLastRequest = x.requestCount == w.load.RequestsPerConnection
	w.nextDueTime += w.interval
	if !w.generateRequest(x) {
		w.isExhausted = true
		return false
	}
	return true
}

// finishRequest records the outcome of x, which ended with its response or with err.
// It reports whether the connection can be reused.
func (w *worker) finishRequest(x *exchange, now time.Duration, err error) (isReusable bool) {
	result := outcomeTransportError
	if err == nil {
		result = w.validateResponse(x)
	} else {
		w.recordUncertainVisit(x)
	}
	w.outcomeCounts[result].Add(1)
	if now >= w.load.Warmup && (result == outcomeCorrect || errors.Is(err, errTimeout)) {
		sliceIndex := int((now - w.load.Warmup) * timeSliceCount / w.load.Duration)
		slice := &w.timeSlices[min(sliceIndex, timeSliceCount-1)]
		slice.recordLatency(now-x.dueTime, 1)
		if result == outcomeCorrect {
			slice.correctCount++
		}
	}
	if result == outcomeCorrect {
		w.lastFinishTime = now
	} else {
		w.addExample(x, result, err)
		// A failure after endTime does not extend the run, because that would lower the rate.
		w.lastFinishTime = max(w.lastFinishTime, min(now, w.endTime))
	}
	if w.interval > 0 && x.sendTime-max(x.dueTime, x.idleSince) > maxSendDelay {
		w.lateCount++
	}
	x.idleSince = now
	return err == nil && !x.isLastRequest && !x.response.closesConnection
}

// addExample describes the first few failures, and the first incorrect response whenever it occurs.
func (w *worker) addExample(x *exchange, result outcome, err error) {
	isFirstIncorrect := result == outcomeIncorrect && w.outcomeCounts[outcomeIncorrect].Load() == 1
	if len(w.examples) >= maxExampleCount && !isFirstIncorrect {
		return
	}
	response := &x.response
	description := fmt.Sprintf("%d %.200q", response.status, response.body)
	switch {
	case err != nil:
		description = err.Error()
	case x.operation == opVisit && isRedirect(response.status):
		description = fmt.Sprintf("%d to %.120q, expected %.120q",
			response.status, response.location, w.corpus.AppendDestination(nil, x.number))
	case x.operation == opReadPaste && response.status == http.StatusOK:
		description = "200, but the text differs from what was stored"
	}
	w.examples = append(w.examples, fmt.Sprintf("%s at %s: %s", x.getRequestLine(), x.host, description))
}

// recordUnsentRequests records the waiting time of each request that was due but never sent.
func (w *worker) recordUnsentRequests() {
	if w.interval == 0 || w.isExhausted {
		return
	}
	endTime := float64(min(w.endTime, w.now()))
	w.unsentCount = int64(max(math.Ceil((endTime-w.nextDueTime)/w.interval), 0))
	groupSize := max(w.unsentCount/maxUnsentSampleCount, 1)
	for i := int64(0); i < w.unsentCount; i += groupSize {
		waitTime := time.Duration(endTime - w.nextDueTime - float64(i)*w.interval)
		w.timeSlices[timeSliceCount-1].recordLatency(waitTime, min(groupSize, w.unsentCount-i))
	}
}
