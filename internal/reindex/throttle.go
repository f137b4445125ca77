package reindex

import "time"

const (
	// idleFactor is the minimum idle time per unit of work. A loaded node or store
	// makes a page slower, so the rebuild backs off when visits need the capacity.
	idleFactor = 3
	// maxDelay keeps a slow page within the request timeout and the shutdown timeout.
	maxDelay = 5 * time.Second
)

// computePageSize returns a page size that takes at most a second at rate rows per second.
func computePageSize(rate int) int {
	if rate == 0 {
		return maxPageRows
	}
	return min(rate, maxPageRows)
}

// computeDelay returns the idle time after a page of rowCount rows that took workDuration.
func computeDelay(rowCount, rate int, workDuration time.Duration) time.Duration {
	if rate == 0 {
		return 0
	}
	rateDelay := time.Duration(rowCount)*time.Second/time.Duration(rate) - workDuration
	return min(max(rateDelay, idleFactor*workDuration), maxDelay)
}
