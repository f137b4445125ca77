package reshard

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"terse/shard"
	"terse/shard/ring"
)

const (
	// maxConcurrentKeys bounds the calls in flight for one page, which leaves capacity for requests.
	maxConcurrentKeys = 16
	// maxRepairAttempts bounds the rewrites of one row. After that the move waits and reports the shard.
	maxRepairAttempts = 3
)

// filterRows keeps, in place, those rows of source that r's phase must process.
func filterRows(r *ring.Ring, source string, rows []shard.Row) []shard.Row {
	kept := rows[:0]
	for group := range shard.GroupByKey(rows) {
		if needsProcessing(r, source, group[0].Key) {
			kept = append(kept, group...)
		}
	}
	return kept
}

func needsProcessing(r *ring.Ring, source, storedKey string) bool {
	_, partition, isOwned := r.Table.ParseOwnedKey(source, storedKey)
	if r.Move.Phase != ring.Clear {
		return isOwned && r.Move.Target.GetAssignment(partition) != r.Table.GetAssignment(partition)
	}
	// Epoch 0 is the shard's metadata. An epoch > Move.ID belongs to a later move,
	// which may have begun while this process was paused.
	epoch, _ := ring.SplitKey(storedKey)
	return !isOwned && epoch > 0 && epoch <= r.Move.ID
}

// locateTarget returns the shard that sourceKey moves to, and its stored key there.
func locateTarget(r *ring.Ring, sourceKey string) (shardName, targetKey string) {
	_, key := ring.SplitKey(sourceKey)
	assignment := r.Move.Target.GetAssignment(ring.GetPartition(key))
	return assignment.Shard, assignment.Prefix() + key
}

func (s *workerSession) copyRows(ctx context.Context, r *ring.Ring, _ string, rows []shard.Row) error {
	batches := map[string][]shard.Row{}
	for group := range shard.GroupByKey(rows) {
		target, targetKey := locateTarget(r, group[0].Key)
		for _, row := range group {
			row.Key = targetKey
			batches[target] = append(batches[target], row)
		}
	}
	inserts, ctx := errgroup.WithContext(ctx)
	for target, batch := range batches {
		inserts.Go(func() error { return s.store.GetBackend(target).Insert(ctx, batch...) })
	}
	return inserts.Wait()
}

// verifyRows reads every row back from its target shard, and repairs any difference.
func (s *workerSession) verifyRows(ctx context.Context, r *ring.Ring, source string, rows []shard.Row) error {
	return forEachKey(ctx, rows, func(ctx context.Context, group []shard.Row) error {
		target, targetKey := locateTarget(r, group[0].Key)
		span := shard.Span{From: group[0].ClusteringKey, To: shard.GetSuccessorKey(group[len(group)-1].ClusteringKey)}
		copies, err := s.store.GetBackend(target).Range(ctx, targetKey, span)
		if err != nil {
			return err
		}
		for _, row := range group {
			for len(copies) > 0 && copies[0].ClusteringKey < row.ClusteringKey {
				copies = copies[1:]
			}
			if len(copies) > 0 && copies[0].ClusteringKey == row.ClusteringKey && isSuperseded(row, copies[0]) {
				continue
			}
			if err := s.repairRow(ctx, r, source, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// isSuperseded reports whether sourceRow can be deleted without loss, given targetRow.
func isSuperseded(sourceRow, targetRow shard.Row) bool {
	isIdentical := targetRow.Version == sourceRow.Version && bytes.Equal(targetRow.Value, sourceRow.Value)
	return !sourceRow.Exists() || targetRow.Version > sourceRow.Version || isIdentical
}

// repairRow rereads a row whose copy is missing or differs. Usually the row was
// deleted or has expired since the scan. Otherwise a write that timed out was
// applied late, or the target lost the row, and it is copied again.
func (s *workerSession) repairRow(ctx context.Context, r *ring.Ring, source string, row shard.Row) error {
	targetName, targetKey := locateTarget(r, row.Key)
	target := s.store.GetBackend(targetName)
	for range maxRepairAttempts {
		// Delete goes to the source and then to the target. Reading in the
		// opposite order cannot mistake a concurrent delete for a lost copy.
		targetRow, err := target.Get(ctx, targetKey, row.ClusteringKey)
		if err != nil {
			return err
		}
		sourceRow, err := s.store.GetBackend(source).Get(ctx, row.Key, row.ClusteringKey)
		if err != nil || isSuperseded(sourceRow, targetRow) {
			return err
		}
		s.log.Warn("a copied row is missing or differs, copying it again", "from", source, "to", targetName)
		sourceRow.Key = targetKey
		if targetRow.Version == sourceRow.Version {
			err = target.CompareAndSwap(ctx, sourceRow) // an Insert cannot replace an equal version
		} else {
			err = target.Insert(ctx, sourceRow)
		}
		if err != nil && !errors.Is(err, shard.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("shard %q did not retain a row copied from shard %q in %d attempts",
		targetName, source, maxRepairAttempts)
}

func (s *workerSession) deleteRows(ctx context.Context, _ *ring.Ring, source string, rows []shard.Row) error {
	return forEachKey(ctx, rows, func(ctx context.Context, group []shard.Row) error {
		clusteringKeys := make([]string, len(group))
		for i, row := range group {
			clusteringKeys[i] = row.ClusteringKey
		}
		return s.store.GetBackend(source).Delete(ctx, group[0].Key, clusteringKeys...)
	})
}

// forEachKey calls process concurrently for each group of rows with the same key, until one call fails.
func forEachKey(ctx context.Context, rows []shard.Row, process func(context.Context, []shard.Row) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(maxConcurrentKeys)
	for group := range shard.GroupByKey(rows) {
		calls.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return process(ctx, group)
		})
	}
	return calls.Wait()
}
