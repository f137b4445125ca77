package index

import (
	"context"
	"errors"
	"slices"
	"time"

	"terse/internal/retry"
	"terse/shard"
)

const (
	// maintenanceInterval is how late a full journal is replaced, at most.
	maintenanceInterval = 200 * time.Millisecond
	// closeTimeout bounds a shutdown's wait for an unavailable store.
	closeTimeout = 2 * time.Second
)

// Run does this node's share of the maintenance until ctx ends. After that the Index rejects writes.
func (x *Index) Run(ctx context.Context) {
	wasFailing := false
	for ctx.Err() == nil {
		err := x.runMaintenance(ctx)
		if err != nil && !wasFailing && ctx.Err() == nil {
			x.options.Log.Warn("index maintenance failed and will be retried", "error", err)
		}
		wasFailing = err != nil
		_ = retry.Sleep(ctx, maintenanceInterval) // the loop checks ctx
	}
	x.workers.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := errors.Join(x.writeQueuedDeletes(ctx), x.releaseLease(ctx)); err != nil {
		x.options.Log.Warn("releasing the index lease failed; its journals stay until it expires", "error", err)
	}
}

// runMaintenance is one step of Run. While this node writes little, most steps make no store call.
func (x *Index) runMaintenance(ctx context.Context) error {
	if err := x.renewLease(ctx); err != nil {
		return err
	}
	deleteErr := x.writeQueuedDeletes(ctx)
	rotated, err := x.rotateJournals(ctx)
	if err == nil && (rotated || time.Since(x.lastCompactedAt) >= x.tuning.flushAge) {
		x.lastCompactedAt = time.Now()
		err = x.compactIndex(ctx)
	}
	return errors.Join(deleteErr, err)
}

// compactIndex flushes closed journals, releases orphaned merge claims, and starts merges and garbage collection.
func (x *Index) compactIndex(ctx context.Context) error {
	// A writer takes its lease before the manifest names it, so this order of reads misses no live writer.
	m, err := x.readManifest(ctx)
	if err != nil {
		return err
	}
	otherWriters, err := x.listOtherWriters(ctx)
	if err != nil {
		return err
	}
	x.pruneSealTimes(m.Journals)
	var errs []error
	for _, ref := range m.Journals {
		if !otherWriters[ref.Writer] && !x.isOpen(ref) {
			errs = append(errs, x.flushWhenSafe(ctx, ref))
		}
	}
	for _, claim := range m.Merges {
		if !otherWriters[claim.Writer] && !x.isMerging(claim.Output) {
			errs = append(errs, x.releaseClaim(ctx, claim))
		}
	}
	m, err = x.readManifest(ctx)
	if err == nil {
		x.startGarbageCollection(ctx, m.Garbage)
		err = x.startMerges(ctx, m)
	}
	return errors.Join(append(errs, err)...)
}

// flushWhenSafe flushes a journal once no further append to it can be acknowledged. For a
// journal of this writer that is at once, because rotateJournals has waited for its appends.
func (x *Index) flushWhenSafe(ctx context.Context, ref journalRef) error {
	if ref.Writer != x.currentLease().writer {
		if flushable, err := x.sealJournal(ctx, ref); !flushable {
			return err
		}
	}
	return x.flushJournal(ctx, ref)
}

// startGarbageCollection deletes, in the background, the garbage that no walk can still be reading.
func (x *Index) startGarbageCollection(ctx context.Context, garbage []garbageRef) {
	garbageSince := map[storageID]time.Time{}
	var due []garbageRef
	for _, ref := range garbage {
		since, found := x.garbageSince[ref.ID]
		if !found {
			since = time.Now()
		}
		garbageSince[ref.ID] = since
		if time.Since(since) >= x.tuning.gracePeriod {
			due = append(due, ref)
		}
	}
	x.garbageSince = garbageSince
	if len(due) == 0 || !x.collectionMutex.TryLock() {
		return
	}
	x.workers.Go(func() {
		defer x.collectionMutex.Unlock()
		// Garbage whose deletion fails stays in the manifest for the next collection.
		deleted := slices.DeleteFunc(due, func(ref garbageRef) bool { return x.deleteGarbage(ctx, ref) != nil })
		_, _ = x.updateManifest(ctx, func(m *manifest) bool {
			return removeMatching(&m.Garbage, func(ref garbageRef) bool { return slices.Contains(deleted, ref) })
		})
	})
}

// deleteGarbage deletes a run's parts before its directory. It keeps a journal's seal.
func (x *Index) deleteGarbage(ctx context.Context, ref garbageRef) error {
	var clusteringKeys []string
	for row, err := range shard.IterateRows(ctx, x.store, ref.ID.storeKey(), shard.Span{Limit: rowsPerRead}) {
		if err == nil && ref.IsRun {
			err = x.deleteGarbage(ctx, garbageRef{ID: decodeID(row)})
		}
		if err != nil {
			return err
		}
		if row.ClusteringKey != sealClusteringKey {
			clusteringKeys = append(clusteringKeys, row.ClusteringKey)
		}
	}
	if len(clusteringKeys) == 0 {
		return nil
	}
	return x.store.Delete(ctx, ref.ID.storeKey(), clusteringKeys...)
}
