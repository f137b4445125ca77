//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A metric's name includes its unit. For batches, rate and CPU are per link.
type metric string

const (
	requestRate      metric = "rate/s"
	cpuMicros        metric = "CPU µs"
	p50Millis        metric = "p50 ms"
	p99Millis        metric = "p99 ms"
	failureCount     metric = "failed" // rejected, or ended by a transport error
	readyMillis      metric = "ready ms"
	residentMB       metric = "resident MB"
	peakMB           metric = "peak MB"
	addedMB          metric = "added MB" // the peak, minus what was resident before any load
	totalMB          metric = "total MB" // including Redis and Cassandra
	generatorPercent metric = "generator %"
)

// keyMetrics are logged after each trial, and compared with those of --commit.
var keyMetrics = []metric{requestRate, cpuMicros, p99Millis, readyMillis}

// isWorstCase reports whether the worst round counts, and not the median.
func (m metric) isWorstCase() bool { return m == failureCount || m == peakMB || m == addedMB }

// A sample is the result of one trial.
type sample map[metric]float64

func (s sample) String() string {
	var parts []string
	for _, m := range keyMetrics {
		if value, ok := s[m]; ok {
			parts = append(parts, fmt.Sprintf("%s %s", m, formatNumber(value)))
		}
	}
	return strings.Join(parts, ", ")
}

// A summary describes the values of all rounds.
type summary struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func (s summary) String() string {
	if s.Min == s.Max {
		return formatNumber(s.Median)
	}
	return fmt.Sprintf("%s (%s–%s)", formatNumber(s.Median), formatNumber(s.Min), formatNumber(s.Max))
}

// summarizeMetric summarizes m or, if references is not nil, its ratio to the reference of the same round.
func summarizeMetric(m metric, samples, references []sample) summary {
	values := make([]float64, len(samples))
	for round, s := range samples {
		values[round] = s[m]
		if references != nil {
			values[round] /= references[round][m]
		}
	}
	slices.Sort(values)
	n := len(values)
	return summary{Median: (values[(n-1)/2] + values[n/2]) / 2, Min: values[0], Max: values[n-1]}
}

// An objective bounds a case's metric or, if referenceCase is set, its ratio to that case's.
type objective struct {
	caseName      string
	metric        metric
	relation      string
	bound         float64
	referenceCase string
}

func atMost(caseName string, m metric, bound float64, referenceCase string) objective {
	return objective{caseName: caseName, metric: m, relation: "≤", bound: bound, referenceCase: referenceCase}
}

func atLeast(caseName string, m metric, bound float64, referenceCase string) objective {
	return objective{caseName: caseName, metric: m, relation: "≥", bound: bound, referenceCase: referenceCase}
}

type objectiveResult struct {
	Description string `json:"target"`
	// Measured is nil if a case that the objective needs was not run.
	Measured *summary `json:"measured"`
	IsMet    bool     `json:"met"`
}

func (o objective) evaluate(samples map[string][]sample) (r objectiveResult) {
	r.Description = fmt.Sprintf("%s %s %s %s", o.caseName, o.metric, o.relation, humanize.Commaf(o.bound))
	if o.referenceCase != "" {
		r.Description += " × " + o.referenceCase
	}
	if samples[o.caseName] == nil || (o.referenceCase != "" && samples[o.referenceCase] == nil) {
		return r
	}
	r.Measured = new(summarizeMetric(o.metric, samples[o.caseName], samples[o.referenceCase]))
	value := r.Measured.Median
	if o.metric.isWorstCase() {
		value = r.Measured.Max
	}
	r.IsMet = value == o.bound || (value < o.bound) == (o.relation == "≤")
	return r
}

// A result is the outcome of one scenario.
type result struct {
	Scenario    string `json:"scenario"`
	Description string `json:"about"`
	LinkCount   int    `json:"links"`
	RoundCount  int    `json:"rounds"`
	IsPinned    bool   `json:"pinned"`
	// Commit is the short hash of --commit, if the scenario ran it.
	Commit     string            `json:"commit,omitzero"`
	Cases      []caseResult      `json:"entries"`
	Objectives []objectiveResult `json:"targets"`
}

type caseResult struct {
	Name    string             `json:"name"`
	Metrics map[metric]summary `json:"metrics"`
	// CPURatio is relative to the first case.
	CPURatio float64 `json:"cpuRatio,omitzero"`
	// CommitRatios are the keyMetrics divided by those of the same case built from --commit.
	CommitRatios map[metric]summary `json:"commitRatios,omitempty"`
	Samples      []sample           `json:"samples"`
}

func (r *benchmarkRun) summarize(samples map[string][]sample) *result {
	outcome := &result{
		Scenario:    r.name,
		Description: r.description,
		LinkCount:   r.linkCount,
		RoundCount:  r.roundCount,
		IsPinned:    r.isPinned,
	}
	if r.hasCommitCase() {
		outcome.Commit = r.commit.shortHash
	}
	for _, c := range r.cases {
		commitCase, _ := c.getCommitCase()
		outcome.Cases = append(outcome.Cases, summarizeCase(c.getName(),
			samples[c.getName()], samples[r.cases[0].getName()], samples[commitCase.getName()]))
	}
	for _, o := range r.objectives {
		outcome.Objectives = append(outcome.Objectives, o.evaluate(samples))
	}
	return outcome
}

// summarizeCase takes nil commitSamples if the case was not run with the build of --commit.
func summarizeCase(name string, samples, firstCaseSamples, commitSamples []sample) caseResult {
	c := caseResult{Name: name, Metrics: map[metric]summary{}, CommitRatios: map[metric]summary{}, Samples: samples}
	for m := range samples[0] {
		c.Metrics[m] = summarizeMetric(m, samples, nil)
		if m == cpuMicros {
			c.CPURatio = summarizeMetric(m, samples, firstCaseSamples).Median
		}
		if commitSamples != nil && slices.Contains(keyMetrics, m) {
			c.CommitRatios[m] = summarizeMetric(m, samples, commitSamples)
		}
	}
	return c
}

// checkObjectives returns an error if an objective was measured and missed.
func (r result) checkObjectives() error {
	for _, o := range r.Objectives {
		if o.Measured != nil && !o.IsMet {
			return fmt.Errorf("%s missed the objective %s", r.Scenario, o.Description)
		}
	}
	return nil
}

// formatNumber writes at least three digits.
func formatNumber(value float64) string {
	switch {
	case math.Abs(value) >= 100 || value == 0:
		return humanize.Comma(int64(math.Round(value)))
	case math.Abs(value) >= 10:
		return fmt.Sprintf("%.1f", value)
	default:
		return fmt.Sprintf("%.2f", value)
	}
}
