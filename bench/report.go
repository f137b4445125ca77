package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Exit codes of a run that completed but did not pass.
const (
	exitIncorrect = 3 // a response or a total was incorrect
	exitMissed    = 4 // everything was correct, but a threshold was missed
)

// maxUnsentShare of an open loop's requests, plus one, may remain unsent at a sustained rate.
const maxUnsentShare = 0.02

// A Verdict is the overall result of a run.
type Verdict string

// The verdicts.
const (
	Passed     Verdict = "passed"
	Incorrect  Verdict = "wrong"
	Missed     Verdict = "missed"
	Unfinished Verdict = "unfinished" // nothing failed, but the audit did not run
)

// Report is the outcome of a run.
type Report struct {
	// Version identifies the build of the generator, if the caller sets it.
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
	Owner     string    `json:"owner"`
	Verdict   Verdict   `json:"verdict"`
	// Reasons lists what was incorrect, and then the missed thresholds.
	Reasons  []string `json:"reasons"`
	Settings Settings `json:"settings"`
	// Result is nil only if a search found no rate.
	Result *Measurement `json:"result"`
	// Trials are the steps of a search.
	Trials []*Measurement `json:"trials"`
	// Audit is nil if the audit could not be completed.
	Audit *AuditResult `json:"checks"`
}

// VerdictError is the error of a run that had incorrect results or missed a threshold.
type VerdictError struct {
	code   int
	reason string
}

func (v *VerdictError) Error() string { return v.reason }

// ExitCode is 3 for incorrect results, and 4 for a missed threshold.
func (v *VerdictError) ExitCode() int { return v.code }

// Err returns a *VerdictError, or nil if nothing failed.
func (r *Report) Err() error {
	reason := strings.Join(r.Reasons, "; ")
	switch r.Verdict {
	case Incorrect:
		return &VerdictError{code: exitIncorrect, reason: reason}
	case Missed:
		return &VerdictError{code: exitMissed, reason: reason}
	default:
		return nil
	}
}

func (r *Report) listMeasurements() []*Measurement {
	if r.Settings.Search {
		return r.Trials
	}
	return []*Measurement{r.Result}
}

// setVerdict applies no threshold to an interrupted run, because thresholds are set for a complete one.
func (r *Report) setVerdict(wasInterrupted bool) {
	var mismatches, misses []string
	for _, m := range r.listMeasurements() {
		if m.IncorrectCount > 0 {
			mismatches = append(mismatches, formatCount(m.IncorrectCount, "incorrect response"))
		}
	}
	if r.Audit != nil && r.Audit.MismatchCount > 0 {
		mismatches = append(mismatches, formatCount(r.Audit.MismatchCount, "error")+" in the totals or creates")
	}
	switch {
	case wasInterrupted:
	case r.Result != nil:
		misses = r.Settings.listMisses(r.Result)
	default:
		misses = []string{fmt.Sprintf("no rate that was tried has a p99 within %s", r.Settings.MaxP99)}
	}
	r.Reasons = slices.Concat(mismatches, misses)
	switch {
	case len(mismatches) > 0:
		r.Verdict = Incorrect
	case len(misses) > 0:
		r.Verdict = Missed
	case r.Audit == nil:
		r.Verdict = Unfinished
	default:
		r.Verdict = Passed
	}
}

// listMisses describes each threshold that m does not meet.
func (s Settings) listMisses(m *Measurement) (misses []string) {
	require := func(isMet bool, format string, args ...any) {
		if !isMet {
			misses = append(misses, fmt.Sprintf(format, args...))
		}
	}
	require(m.CorrectCount > 0, "no request had a correct response")
	require(s.MaxP99 == 0 || m.Latency.P99 <= s.MaxP99.Seconds()*1000,
		"the p99 of %s is over %s", formatMillis(m.Latency.P99), s.MaxP99)
	// The rate is rounded down, so that it is never shown equal to the threshold that it missed.
	require(m.Rate >= s.MinRate, "the rate of %s a second is under %s",
		humanize.Commaf(math.Floor(100*m.Rate)/100), humanize.Commaf(s.MinRate))
	require(m.getFailedPercent() <= s.MaxFailed,
		"%.3g%% of the requests failed (%d rejected, %d transport errors), which is over %g%%",
		m.getFailedPercent(), m.RejectedCount, m.TransportErrorCount, s.MaxFailed)
	require(float64(m.UnsentCount) <= 1+maxUnsentShare*m.OfferedRate*m.Seconds,
		"%s a second was not sustained: %d requests were never sent", formatAmount(m.OfferedRate), m.UnsentCount)
	return misses
}
