package bench

import (
	"fmt"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Above either of these shares, the generator is reported as the bottleneck.
const (
	maxGeneratorCPUShare = 0.95
	maxLateRequestShare  = 0.01
)

var reportedPercentiles = []float64{
	0, 25, 50, 75, 90, 95, 98, 99, 99.5, 99.8, 99.9, 99.95, 99.98, 99.99, 99.995, 99.999,
}

// Measurement is the result of one Load. Counts include the warm-up; rates and latencies do not.
type Measurement struct {
	Seconds float64 `json:"seconds"`
	// OfferedRate is the rate of an open loop, and 0 for a closed loop.
	OfferedRate float64 `json:"offeredRate"`
	// Rate is the number of correct responses per second.
	Rate                float64 `json:"rate"`
	CorrectCount        int64   `json:"right"`
	IncorrectCount      int64   `json:"wrong"`
	RejectedCount       int64   `json:"refused"` // with 429 or 503
	TransportErrorCount int64   `json:"broken"`  // timeouts and connection failures
	UnsentCount         int64   `json:"unsent"`  // due, but still waiting for a connection at the end
	// Examples describes the first requests that had no correct response.
	Examples []string `json:"examples"`
	// Latency is zero if no request was timed.
	Latency     Latency         `json:"latencyMs,omitzero"`
	Percentiles []Percentile    `json:"percentiles"`
	Timeline    []TimelinePoint `json:"timeline"`
	// GeneratorCPUShare is the share of its threads' time that this process spent on a CPU.
	GeneratorCPUShare float64 `json:"generatorCpuShare"`
	// Bottleneck explains how the generator limited the results, if it did.
	Bottleneck string `json:"generatorBottleneck,omitzero"`
}

// Latency is in milliseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// Percentile is a point of the latency distribution.
type Percentile struct {
	Percent      float64 `json:"percent"`
	Milliseconds float64 `json:"latencyMs"`
}

// TimelinePoint describes the time slice of a run that ends at EndSeconds.
type TimelinePoint struct {
	EndSeconds float64 `json:"endSeconds"`
	Rate       float64 `json:"rate"`
	Latency    Latency `json:"latencyMs,omitzero"`
}

// getFailedPercent returns the percentage of sent requests that were rejected or had a transport error.
func (m *Measurement) getFailedPercent() float64 {
	failedCount := m.RejectedCount + m.TransportErrorCount
	return 100 * (float64(failedCount) / float64(max(m.CorrectCount+m.IncorrectCount+failedCount, 1)))
}

func newMeasurement(load Load, workers []*worker, cpuShare float64) *Measurement {
	m := &Measurement{
		OfferedRate:         load.Rate,
		GeneratorCPUShare:   cpuShare,
		CorrectCount:        countOutcomes(workers, outcomeCorrect),
		IncorrectCount:      countOutcomes(workers, outcomeIncorrect),
		RejectedCount:       countOutcomes(workers, outcomeRejected),
		TransportErrorCount: countOutcomes(workers, outcomeTransportError),
	}
	var lateCount int64
	for _, w := range workers {
		lateCount += w.lateCount
		m.UnsentCount += w.unsentCount
		m.Examples = append(m.Examples, w.examples...)
		m.Seconds = max(m.Seconds, (w.lastFinishTime - load.Warmup).Seconds())
		hasCompletedSchedule := load.Rate > 0 && w.getDueTime(0) == w.endTime
		if hasCompletedSchedule {
			m.Seconds = max(m.Seconds, load.Duration.Seconds())
		}
	}
	m.addLatencies(load, workers)
	lateShare := float64(lateCount) / float64(max(m.CorrectCount, 1))
	switch {
	case cpuShare > maxGeneratorCPUShare:
		m.Bottleneck = fmt.Sprintf("it was on a CPU %.0f%% of the time, so the service may be faster than this; "+
			"give it more threads or another machine", 100*cpuShare)
	case lateShare > maxLateRequestShare:
		m.Bottleneck = fmt.Sprintf("it sent %.1f%% of the requests over %s late with a connection free, "+
			"which the latencies include", 100*lateShare, maxSendDelay)
	}
	return m
}

func (m *Measurement) addLatencies(load Load, workers []*worker) {
	overall := newHistogram()
	sliceSeconds := load.Duration.Seconds() / timeSliceCount
	var totalCorrectCount float64
	for i := range timeSliceCount {
		latencies := newHistogram()
		var correctCount float64
		for _, w := range workers {
			latencies.Merge(w.timeSlices[i].latencies)
			correctCount += float64(w.timeSlices[i].correctCount)
		}
		overall.Merge(latencies)
		start := float64(i) * sliceSeconds
		if start >= m.Seconds {
			continue
		}
		end := min(start+sliceSeconds, m.Seconds)
		if i == timeSliceCount-1 {
			end = m.Seconds // the last slice includes the responses that were in flight at the end
		}
		totalCorrectCount += correctCount
		m.Rate = totalCorrectCount / m.Seconds
		m.Timeline = append(m.Timeline, TimelinePoint{
			EndSeconds: end,
			Rate:       correctCount / (end - start),
			Latency:    summarizeLatency(latencies),
		})
	}
	if overall.TotalCount() == 0 {
		return
	}
	m.Latency = summarizeLatency(overall)
	for _, percent := range reportedPercentiles {
		m.Percentiles = append(m.Percentiles, Percentile{Percent: percent, Milliseconds: getMillis(overall, percent)})
	}
}

func summarizeLatency(h *hdrhistogram.Histogram) Latency {
	return Latency{
		P50:  getMillis(h, 50),
		P90:  getMillis(h, 90),
		P99:  getMillis(h, 99),
		P999: getMillis(h, 99.9),
		Max:  getMillis(h, 100),
	}
}

func getMillis(h *hdrhistogram.Histogram, percentile float64) float64 {
	return float64(min(max(h.ValueAtPercentile(percentile), h.Min()), h.Max())) / 1000
}
