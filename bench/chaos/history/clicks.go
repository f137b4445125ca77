package history

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// slowRequestThreshold is the latency above which a node is assumed to have had trouble reaching
// the store. It exceeds the one second for which a change waits before it returns 202.
const slowRequestThreshold = 1500 * time.Millisecond

// findLossSpans returns the spans whose clicks a kill may have lost. Each extends back from its kill
// to the start of the last interval of length lossWindow in which the node could reach the store.
func (h *History) findLossSpans(lossWindow time.Duration) (lossSpans []Span) {
	outages := slices.Clone(h.Outages)
	for _, op := range h.Ops {
		if op.Status == http.StatusServiceUnavailable || op.Return-op.Call > slowRequestThreshold {
			outages = append(outages, Span{Node: op.Node, From: op.Call, To: op.Return})
		}
	}
	for _, kill := range h.Kills {
		windowEnd := kill.From
		for {
			i := slices.IndexFunc(outages, func(outage Span) bool {
				return outage.Node == kill.Node && outage.From < windowEnd && outage.To > windowEnd-lossWindow
			})
			if i < 0 {
				break
			}
			windowEnd = outages[i].From
		}
		lossSpans = append(lossSpans, Span{Node: kill.Node, From: windowEnd - lossWindow, To: kill.To})
	}
	return lossSpans
}

// visitCounts classifies the visits to a link by whether its click total must include them.
type visitCounts struct {
	required int // redirected
	losable  int // redirected by a node shortly before it was killed
	unknown  int // no response arrived, so the visit may have been redirected
}

func countVisits(ops []Op, lossSpans []Span) (counts visitCounts) {
	for _, op := range ops {
		containsOp := func(span Span) bool { return span.Node == op.Node && span.Overlaps(op.Call, op.Return) }
		switch {
		case op.Kind != Visit && op.Kind != Burn:
		case op.Status == 0:
			counts.unknown++
		case op.Status != http.StatusFound:
		case slices.ContainsFunc(lossSpans, containsOp):
			counts.losable++
		default:
			counts.required++
		}
	}
	return counts
}

// CheckClicks compares each link's click totals, which must be read after its last visit, with its visits.
// Check includes it.
func (h *History) CheckClicks(options CheckOptions) (violations []Violation) {
	lossSpans := h.findLossSpans(options.ClickLossWindow)
	opsBySubject := h.GroupBySubject()
	for _, subject := range slices.Sorted(maps.Keys(opsBySubject)) {
		visits := countVisits(opsBySubject[subject], lossSpans)
		redirectCount := visits.required + visits.losable
		for _, op := range opsBySubject[subject] {
			if op.Kind != Count || op.IsUnknown() {
				continue
			}
			if !op.IsSuccess() || op.Clicks < visits.required || op.Clicks > redirectCount+visits.unknown {
				violations = append(violations, newViolation("clicks", subject,
					"%v: %d clicks after %d redirects (a kill may have lost %d) and %d visits with no response",
					op, op.Clicks, redirectCount, visits.losable, visits.unknown))
			}
		}
	}
	return violations
}

// A ClickSummary has sums over the links whose click totals were read.
type ClickSummary struct {
	Redirects int // received by clients
	Losable   int // the Redirects that a kill was allowed to lose
	Counted   int // reported by Terse
}

// SummarizeClicks returns the history's ClickSummary.
func (h *History) SummarizeClicks(options CheckOptions) (summary ClickSummary) {
	lossSpans := h.findLossSpans(options.ClickLossWindow)
	for _, ops := range h.GroupBySubject() {
		last := ops[len(ops)-1]
		if last.Kind == Count && last.IsSuccess() {
			visits := countVisits(ops, lossSpans)
			summary.Redirects += visits.required + visits.losable
			summary.Losable += visits.losable
			summary.Counted += last.Clicks
		}
	}
	return summary
}
