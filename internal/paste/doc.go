// Package paste stores immutable, expiring texts on a shard.Store.
//
// A paste consists of four structures, which are best read in this order:
//
//	record.go   its record: one small row that authorizes every read
//	chunk.go    its text, in checksummed chunks
//	quota/      its entry in the owner's usage tree, which serves both the list and the quota
//	cleanup/    the delayed tasks that expire and purge it, with their handler in sweep.go
//
// A create writes them from last to first, so a cleanup task finds whatever a crash
// leaves behind. Clocks determine when a task is due, but never the outcome of a race.
package paste
