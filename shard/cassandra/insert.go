package cassandra

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"terse/shard"
)

const (
	// A batch within one partition is a single mutation, however many rows it has. These
	// limits keep it far below Cassandra's max_mutation_size. A larger row is sent alone.
	maxBatchRows  = 256
	maxBatchBytes = 1 << 20
	// Cassandra logs a warning for a batch of more than 10 partitions, or of several and more than 5 KiB.
	maxMergedPartitions = 10
	maxMergedBytes      = 4 << 10
	// rowOverheadBytes approximates what Cassandra adds to a row's size.
	rowOverheadBytes = 100
	// maxBatchesInFlight bounds the concurrency of one Insert. Further batches wait.
	maxBatchesInFlight = 16
)

// Insert implements shard.Store.
func (s *Store) Insert(ctx context.Context, rows ...shard.Row) error {
	if err := s.checkWrite(rows...); err != nil {
		return err
	}
	batches := planBatches(rows)
	if len(batches) == 1 {
		return wrapUnavailable(s.sendBatch(ctx, batches[0]))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxBatchesInFlight)
	for _, batch := range batches {
		group.Go(func() error { return s.sendBatch(ctx, batch) })
	}
	return wrapUnavailable(group.Wait())
}

// planBatches puts each partition in its own batches. Cassandra syncs the partitions
// of a multi-partition batch sequentially, so small batches are merged only when
// there are more than maxBatchesInFlight.
func planBatches(rows []shard.Row) [][]shard.Row {
	byKey := func(a, b shard.Row) int { return strings.Compare(a.Key, b.Key) }
	if !slices.IsSortedFunc(rows, byKey) {
		rows = slices.SortedFunc(slices.Values(rows), byKey)
	}
	var batches [][]shard.Row
	for len(rows) > 0 {
		rowCount := countBatchRows(rows)
		batches = append(batches, rows[:rowCount:rowCount])
		rows = rows[rowCount:]
	}
	if len(batches) <= maxBatchesInFlight {
		return batches
	}
	batchesPerSlot := (len(batches)-1)/maxBatchesInFlight + 1
	return mergeSmallBatches(batches, min(maxMergedPartitions, batchesPerSlot))
}

// countBatchRows returns how many leading rows fit in one single-partition batch, which is at least 1.
func countBatchRows(rows []shard.Row) int {
	rowCount := 1
	size := estimateSize(rows[0])
	for rowCount < min(len(rows), maxBatchRows) && rows[rowCount].Key == rows[0].Key {
		size += estimateSize(rows[rowCount])
		if size > maxBatchBytes {
			break
		}
		rowCount++
	}
	return rowCount
}

// mergeSmallBatches merges up to maxMergeCount batches into one of at most maxMergedBytes.
func mergeSmallBatches(batches [][]shard.Row, maxMergeCount int) [][]shard.Row {
	var (
		planned                [][]shard.Row
		merged                 []shard.Row
		mergeCount, mergedSize int
	)
	for _, batch := range batches {
		size := estimateSize(batch...)
		if size > maxMergedBytes {
			planned = append(planned, batch)
			continue
		}
		if mergeCount == maxMergeCount || mergedSize+size > maxMergedBytes {
			planned = append(planned, merged)
			merged = nil
			mergeCount = 0
			mergedSize = 0
		}
		merged = append(merged, batch...)
		mergeCount++
		mergedSize += size
	}
	if len(merged) > 0 {
		planned = append(planned, merged)
	}
	return planned
}

func estimateSize(rows ...shard.Row) (size int) {
	for _, row := range rows {
		size += len(row.Key) + len(row.ClusteringKey) + len(row.Value) + rowOverheadBytes
	}
	return size
}

func (s *Store) sendBatch(ctx context.Context, rows []shard.Row) error {
	batch := s.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx).RetryPolicy(nextHostRetryPolicy{})
	if s.isHedged {
		batch.SpeculativeExecutionPolicy(hedgingPolicy)
	}
	batch.Entries = make([]gocql.BatchEntry, len(rows))
	var key any // converted once for each partition
	for i, row := range rows {
		if i == 0 || row.Key != rows[i-1].Key {
			key = []byte(row.Key)
		}
		batch.Entries[i] = s.newBatchEntry(key, row)
	}
	return s.session.ExecuteBatch(batch)
}

func (s *Store) newBatchEntry(key any, row shard.Row) gocql.BatchEntry {
	value := toNonNullBlob(row.Value)
	version := max(row.Version, 1)
	if s.isHedged {
		value = bytes.Clone(value) // the slower of two hedged attempts outlives the call
	}
	if version == 1 && row.TTL == 0 {
		args := []any{value, key, row.ClusteringKey}
		return gocql.BatchEntry{Stmt: s.cql.insertFirstVersion, Args: args, Idempotent: true}
	}
	ttl, expires := encodeTTL(row.TTL, s.now)
	args := []any{version, ttl, value, version, expires, key, row.ClusteringKey}
	return gocql.BatchEntry{Stmt: s.cql.insert, Args: args, Idempotent: true}
}

// preloadBatchRouting makes the driver look up the routing key of both insert statements.
// If its first lookup happened during an outage, it would cache the failure permanently.
func (s *Store) preloadBatchRouting(ctx context.Context) error {
	for _, version := range []int64{1, 2} {
		batch := s.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx)
		batch.Entries = append(batch.Entries, s.newBatchEntry("key", shard.Row{Version: version}))
		if _, err := batch.GetRoutingKey(); err != nil {
			return err
		}
	}
	return nil
}
