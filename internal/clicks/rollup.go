package clicks

import (
	"context"
	"slices"

	"terse/internal/clicks/aggregate"
	"terse/shard"
)

// rollUpGeneration adds the sealed generation checkpoint.lastGeneration+1 to the
// totals. It records the generation's batches in the checkpoint, writes the totals, deletes
// the batches, and advances the checkpoint. Any node may repeat any step at any later
// time: the comment on type bucket explains why.
func (c *Counter) rollUpGeneration(ctx context.Context, b bucket, checkpoint rollupCheckpoint) error {
	merger := &c.scheduler.merger
	defer merger.Reset()
	generation := checkpoint.lastGeneration + 1
	contents, err := c.readGeneration(ctx, b, checkpoint, merger)
	if err != nil {
		return err
	}
	if !checkpoint.inProgress {
		checkpoint.inProgress = true
		checkpoint.pendingWatermarks = contents.watermarks
		if err := c.store.CompareAndSwap(ctx, checkpoint.encodeRow(b)); err != nil {
			return err
		}
		checkpoint.rowVersion++
	}
	if err := c.writeTotals(ctx, merger, generation); err != nil {
		return err
	}
	for clusteringKeys := range slices.Chunk(contents.clusteringKeys, batchPageSize) {
		if err := c.store.Delete(ctx, b.batchKey(generation), clusteringKeys...); err != nil {
			return err
		}
	}
	next := checkpoint.advance(checkpoint.pendingWatermarks)
	// The writers of this generation come first, and are kept even beyond maxWatermarks.
	watermarkLimit := max(maxWatermarks, len(checkpoint.pendingWatermarks))
	next.watermarks = next.watermarks[:min(len(next.watermarks), watermarkLimit)]
	if err := c.store.CompareAndSwap(ctx, next.encodeRow(b)); err != nil {
		return err
	}
	c.metrics.rollups.Inc()
	return nil
}

// writeTotals updates the total of each link in merger to include generation.
func (c *Counter) writeTotals(ctx context.Context, merger *aggregate.BatchMerger, generation int64) error {
	var pace pacer
	var scratch []byte
	return c.readTotalPages(ctx, &merger.Subjects, func(totals []totalRow) error {
		rows := make([]shard.Row, 0, len(totals))
		for _, total := range totals {
			if total.Version >= generation {
				continue
			}
			sum, err := total.computeSum(merger)
			if err != nil {
				return err
			}
			scratch = sum.AppendTotal(scratch[:0])
			rows = append(rows, shard.Row{
				Key:           total.Key,
				ClusteringKey: total.ClusteringKey,
				Value:         slices.Clone(scratch),
				Version:       generation,
			})
			pace.recordWork(workPerTotal)
		}
		if len(rows) == 0 {
			return nil
		}
		return c.store.Insert(ctx, rows...)
	})
}
