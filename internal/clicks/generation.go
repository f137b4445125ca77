package clicks

import (
	"context"
	"fmt"

	"terse/internal/clicks/aggregate"
	"terse/shard"
)

// batchPageSize is the number of batches that one store call reads or deletes.
const batchPageSize = 256

// generationContents describes the rows of one generation.
type generationContents struct {
	clusteringKeys []string          // of every row, including duplicates and late arrivals
	watermarks     []writerWatermark // the last batch that counts, for each writer that has one
}

// readGeneration adds to merger the batches that count in generation
// checkpoint.lastGeneration+1: those above their writer's watermark and, if the
// roll-up is in progress, not above its pending watermark.
func (c *Counter) readGeneration(
	ctx context.Context, b bucket, checkpoint rollupCheckpoint, merger *aggregate.BatchMerger,
) (generationContents, error) {
	var (
		contents   generationContents
		pace       pacer
		generation = checkpoint.lastGeneration + 1
		included   = mapSequencesByWriter(checkpoint.watermarks)
		pending    = mapSequencesByWriter(checkpoint.pendingWatermarks)
		highest    = map[uint64]uint64{}
	)
	for row, err := range shard.IterateRows(ctx, c.store, b.batchKey(generation), shard.Span{Limit: batchPageSize}) {
		if err != nil {
			return generationContents{}, err
		}
		contents.clusteringKeys = append(contents.clusteringKeys, row.ClusteringKey)
		id, err := parseBatchID(row.ClusteringKey)
		isDuplicate := id.sequence <= included[id.writerID]
		isLate := checkpoint.inProgress && id.sequence > pending[id.writerID]
		if err == nil && !isDuplicate && !isLate {
			highest[id.writerID] = max(highest[id.writerID], id.sequence)
			err = merger.AddBatch(row.Value, generation)
		}
		if err != nil {
			return generationContents{}, fmt.Errorf("decode bucket %d, generation %d: %w", b, generation, err)
		}
		pace.recordWork(len(row.Value) / batchBytesPerWork)
	}
	if checkpoint.inProgress {
		contents.watermarks = checkpoint.pendingWatermarks // some of those batches may be deleted already
		return contents, nil
	}
	for writerID, sequence := range highest {
		contents.watermarks = append(contents.watermarks, writerWatermark{writerID, sequence})
	}
	return contents, nil
}
