package history

import "slices"

// The tolerances of CheckAvailability allow for a busy machine, and for transactions that
// are in progress on a Cassandra host when it stops.
const (
	// maxInFlightCount requests, one per client, may fail whatever the length of the run.
	maxInFlightCount      = 12
	maxUnknownPercent     = 1
	maxUnconfirmedPercent = 10
)

// CheckAvailability requires definite responses to the requests that overlap no disruptive fault.
// The other checks accept every 503 and 202, so they would pass a cluster that returns nothing else.
func (h *History) CheckAvailability() (violations []Violation) {
	isUndisrupted := func(op Op) bool {
		return op.Kind != Abandon && !slices.ContainsFunc(h.Faults, func(fault Fault) bool {
			return fault.IsDisruptive && fault.Overlaps(op.Call, op.Return)
		})
	}
	checkShare := func(description string, count, total, maxPercent int) {
		if count > maxInFlightCount+total*maxPercent/100 {
			violations = append(violations, newViolation("available", "",
				"with every node up and connected, %d of %d %s", count, total, description))
		}
	}
	requests := h.CountOutcomes(isUndisrupted)
	checkShare("requests had an unknown outcome", requests.Unknown, requests.Total(), maxUnknownPercent)

	changes := h.CountOutcomes(func(op Op) bool {
		return isUndisrupted(op) && (op.Kind == Edit || op.Kind == Delete || op.Kind == Alias)
	})
	unconfirmed := h.CountOutcomes(func(op Op) bool { return isUndisrupted(op) && op.IsUnconfirmed() })
	checkShare("changes returned 202", unconfirmed.Succeeded, changes.Succeeded, maxUnconfirmedPercent)
	return violations
}
