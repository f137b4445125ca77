package history

import "time"

// maxSuccessInterval is the longest acceptable average time between successes of one kind of request.
const maxSuccessInterval = 10 * time.Second

// OutcomeCounts counts operations by outcome.
type OutcomeCounts struct{ Succeeded, Rejected, Unknown int }

// Total is the number of operations.
func (c OutcomeCounts) Total() int { return c.Succeeded + c.Rejected + c.Unknown }

// CountOutcomes counts the operations for which matches returns true.
func (h *History) CountOutcomes(matches func(Op) bool) (counts OutcomeCounts) {
	for _, op := range h.Ops {
		switch {
		case !matches(op):
		case op.IsSuccess():
			counts.Succeeded++
		case op.IsUnknown():
			counts.Unknown++
		default:
			counts.Rejected++
		}
	}
	return counts
}

// CheckTraffic fails a run in which too few requests succeeded during faultDuration for the
// other checks to be meaningful: a cluster that always returns 503 is trivially consistent.
func (h *History) CheckTraffic(faultDuration time.Duration) (violations []Violation) {
	minSuccessCount := max(1, int(faultDuration/maxSuccessInterval))
	for _, kind := range []Kind{Create, Alias, Edit, Delete, Visit, Read, Burn, Upload} {
		counts := h.CountOutcomes(func(op Op) bool { return op.Kind == kind && op.Call < faultDuration })
		if counts.Succeeded < minSuccessCount || counts.Unknown > counts.Total()/2 {
			violations = append(violations, newViolation("traffic", "",
				"of %d %q operations in %v, %d succeeded and %d had an unknown outcome",
				counts.Total(), kind, faultDuration, counts.Succeeded, counts.Unknown))
		}
	}
	return violations
}
