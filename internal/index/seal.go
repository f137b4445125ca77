package index

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"terse/shard"
)

// A seal is a row in a journal that fences off the journal's writer. A writer
// can lose its lease without knowing: it may be paused, or cut off from the
// control shard, while another process takes over its node name. The seal is on
// the journal's own shard, so any writer that can append can also read it.
//
//  1. A node that flushes another writer's journal inserts the seal, waits for
//     tuning.sealDelay, and only then reads the journal.
//  2. After each append, the writer reads the seal, unless the journal was known
//     to be unsealed less than tuning.sealCheckInterval ago. If the seal exists,
//     the append is not acknowledged.
//
// Since sealCheckInterval < sealDelay, every acknowledged append is stored before
// the read of step 1. A busy writer replaces its journals more often than
// sealCheckInterval, and so never reads a seal.
const (
	sealClusteringKey = "sealed"
	// sealLifetime keeps the seal after its journal is deleted, for a writer that resumes later.
	sealLifetime = 30 * 24 * time.Hour
)

// sealJournal seals another writer's journal, and reports whether tuning.sealDelay has passed since.
func (x *Index) sealJournal(ctx context.Context, ref journalRef) (flushable bool, err error) {
	if _, sealed := x.sealTimes[ref]; !sealed {
		seal := shard.Row{Key: ref.ID.storeKey(), ClusteringKey: sealClusteringKey, TTL: sealLifetime}
		if err := x.store.Insert(ctx, seal); err != nil {
			return false, err
		}
		x.sealTimes[ref] = time.Now()
	}
	return time.Since(x.sealTimes[ref]) >= x.tuning.sealDelay, nil
}

// pruneSealTimes drops the entries of journals that have left the manifest.
func (x *Index) pruneSealTimes(journals []journalRef) {
	maps.DeleteFunc(x.sealTimes, func(ref journalRef, _ time.Time) bool { return !slices.Contains(journals, ref) })
}

// checkUnsealed returns nil if a flush of j will include every append that has completed.
func (x *Index) checkUnsealed(ctx context.Context, j *journal) error {
	now := time.Now()
	if measureElapsed(*j.unsealedAt.Load(), now) < x.tuning.sealCheckInterval {
		return nil
	}
	seal, err := x.store.Get(ctx, j.ID.storeKey(), sealClusteringKey)
	if err != nil {
		return err
	}
	if seal.Exists() {
		x.markLeaseLost(j.Writer)
		return fmt.Errorf("%w: node %q lost its index lease and is acquiring another; retry the request",
			shard.ErrUnavailable, x.options.Node)
	}
	j.unsealedAt.Store(&now)
	return nil
}

// measureElapsed returns the longer of the monotonic and the wall-clock interval.
// The monotonic clock stops while the host is suspended, and the wall clock can be set back.
func measureElapsed(start, end time.Time) time.Duration {
	return max(end.Sub(start), end.Round(0).Sub(start.Round(0)))
}
