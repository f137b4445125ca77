// Package clicks counts every redirect exactly once, at little cost to the redirect.
//
// A click passes through four stages:
//
//	buffer.go      an in-memory log, the only stage on the redirect path
//	aggregator.go  each second, clicks are summed by link and encoded for one of 64 buckets
//	outbox.go      each bucket's sums are stored as an immutable batch in its open generation
//	rollup.go      every few minutes, a sealed generation is added to the per-link totals
//
// Counter.Run drives the second and third stages. A periodic job of package node calls
// Counter.RollUpBatches (scheduler.go), which decides when the fourth is due.
//
// A read (read.go) adds a link's total to the batches that are not yet rolled up.
// bucket.go defines the stored rows and explains why the result is exact.
package clicks
