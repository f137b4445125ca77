package clicks

import (
	"slices"

	"terse/internal/wire"
	"terse/shard"
)

// A writerWatermark is a position in one writer's sequence of batches for one bucket.
type writerWatermark struct{ writerID, sequence uint64 }

// maxWatermarks is the number of writers that a checkpoint keeps, most recent
// first. For a batch to count twice, its writer would have to stay partitioned,
// with that batch unacknowledged, while this many others start and write to the bucket.
const maxWatermarks = 1024

// A rollupCheckpoint records which of a bucket's batches the per-link totals
// include. It is one row, updated by compare-and-swap.
type rollupCheckpoint struct {
	rowVersion        int64
	lastGeneration    int64             // the highest generation included in every total
	watermarks        []writerWatermark // each writer's highest sequence through lastGeneration
	inProgress        bool              // the roll-up of lastGeneration+1 has started
	pendingWatermarks []writerWatermark // the batches that this roll-up covers; set only if inProgress
}

func decodeCheckpoint(row shard.Row) (rollupCheckpoint, error) {
	if !row.Exists() {
		return rollupCheckpoint{}, nil
	}
	fields := wire.NewStrictReader(row.Value)
	checkpoint := rollupCheckpoint{
		rowVersion:        row.Version,
		lastGeneration:    int64(fields.Uint()),
		watermarks:        readWatermarks(&fields),
		inProgress:        fields.Uint() == 1,
		pendingWatermarks: readWatermarks(&fields),
	}
	return checkpoint, fields.Err()
}

func (c rollupCheckpoint) encodeRow(b bucket) shard.Row {
	inProgress := 0
	if c.inProgress {
		inProgress = 1
	}
	value := wire.AppendInt(nil, c.lastGeneration)
	value = appendWatermarks(value, c.watermarks)
	value = wire.AppendInt(value, inProgress)
	value = appendWatermarks(value, c.pendingWatermarks)
	return shard.Row{Key: b.stateKey(), ClusteringKey: checkpointClusteringKey, Value: value, Version: c.rowVersion}
}

// advance returns the checkpoint that includes generation lastGeneration+1, whose
// batches end at updated. It does not apply maxWatermarks.
func (c rollupCheckpoint) advance(updated []writerWatermark) rollupCheckpoint {
	updatedSequences := mapSequencesByWriter(updated)
	unchanged := slices.DeleteFunc(slices.Clone(c.watermarks), func(watermark writerWatermark) bool {
		return updatedSequences[watermark.writerID] > 0
	})
	return rollupCheckpoint{
		rowVersion:     c.rowVersion,
		lastGeneration: c.lastGeneration + 1,
		watermarks:     slices.Concat(updated, unchanged),
	}
}

func mapSequencesByWriter(watermarks []writerWatermark) map[uint64]uint64 {
	sequences := make(map[uint64]uint64, len(watermarks))
	for _, watermark := range watermarks {
		sequences[watermark.writerID] = watermark.sequence
	}
	return sequences
}

func (w writerWatermark) appendTo(out []byte) []byte {
	return wire.AppendInt(wire.AppendInt(out, w.writerID), w.sequence)
}

func readWatermark(fields *wire.Reader) writerWatermark {
	return writerWatermark{writerID: fields.Uint(), sequence: fields.Uint()}
}

func appendWatermarks(out []byte, watermarks []writerWatermark) []byte {
	out = wire.AppendInt(out, len(watermarks))
	for _, watermark := range watermarks {
		out = watermark.appendTo(out)
	}
	return out
}

func readWatermarks(fields *wire.Reader) (watermarks []writerWatermark) {
	for count := fields.Uint(); count > 0 && fields.Err() == nil; count-- {
		watermarks = append(watermarks, readWatermark(fields))
	}
	return watermarks
}
