package clicks

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"

	"terse/internal/wire"
	"terse/shard"
)

// A bucket is a hash partition of the links, whose clicks are stored in shared
// batches. Batches go into numbered generations, each under its own store key, so
// that no key grows without bound and none is read after its rows are deleted.
// (These are unrelated to the generations of a recreated alias.)
// Two rows hold a bucket's state: the generationHead names the open generation,
// and the rollupCheckpoint names those that the totals include.
//
// Each click counts once because:
//
//  1. A writer inserts a batch and then reads the head. If the generation is
//     still open, the node that seals it will find the batch. Otherwise the writer
//     inserts the same batch into the next generation. Only then does it start
//     another batch.
//  2. So a writer's batches appear in sequence order, and its watermark separates
//     new batches from duplicates. A duplicate that arrives in a generation that is
//     already rolled up is never read.
//  3. A roll-up first records its list of batches in the checkpoint. Rolling up
//     generation g then gives the same totals on any node, however often and however
//     late, so totals are written by blind Insert with Version g.
//  4. Batches are deleted only after every total includes them. A reader reads the
//     batches before the totals, and skips generations <= the total's Version.
type bucket uint8

// bucketCount and the hash in getBucket are stored format.
const bucketCount = 64

func (c *Counter) getBucket(subject string) bucket {
	key, _ := c.locateRow(subject)
	return bucket(xxhash.Sum64String(key) % bucketCount)
}

// Key prefixes and clustering keys. They are stored format.
const (
	statePrefix = "ch"
	batchPrefix = "cb"
	totalPrefix = "ct"

	headClusteringKey       = "gate"
	checkpointClusteringKey = "tab"
)

func (b bucket) stateKey() string { return statePrefix + string([]byte{byte(b)}) }

func (b bucket) batchKey(generation int64) string {
	return string(wire.AppendInt(append([]byte(batchPrefix), byte(b)), uint64(generation)))
}

// A batchID identifies a batch. Its encoding is the batch's clustering key.
type batchID struct {
	createdAt int64 // Unix seconds; only decides when a roll-up is due
	writerWatermark
}

const createdAtSize = 8

func (id batchID) encode() string {
	encoded := binary.BigEndian.AppendUint64(nil, uint64(id.createdAt))
	return string(id.appendTo(encoded))
}

func parseBatchID(clusteringKey string) (batchID, error) {
	if len(clusteringKey) < createdAtSize {
		return batchID{}, wire.ErrCorrupt
	}
	fields := wire.NewStrictReader([]byte(clusteringKey[createdAtSize:]))
	id := batchID{
		createdAt:       int64(binary.BigEndian.Uint64([]byte(clusteringKey))),
		writerWatermark: readWatermark(&fields),
	}
	return id, fields.Err()
}

// A generationHead is the small row that writers read around each insert.
type generationHead struct {
	rowVersion     int64
	openGeneration int64 // accepts batches; lower generations are sealed
	openedAt       int64 // Unix seconds
	weight         int64 // the sum that writers have reported for openGeneration
}

func decodeGenerationHead(row shard.Row) (generationHead, error) {
	if !row.Exists() {
		return generationHead{openGeneration: 1}, nil
	}
	fields := wire.NewStrictReader(row.Value)
	head := generationHead{
		rowVersion:     row.Version,
		openGeneration: int64(fields.Uint()),
		openedAt:       int64(fields.Uint()),
		weight:         int64(fields.Uint()),
	}
	return head, fields.Err()
}

func (h generationHead) encodeRow(b bucket) shard.Row {
	value := wire.AppendInt(nil, h.openGeneration)
	value = wire.AppendInt(value, h.openedAt)
	value = wire.AppendInt(value, h.weight)
	return shard.Row{Key: b.stateKey(), ClusteringKey: headClusteringKey, Value: value, Version: h.rowVersion}
}

// sealGeneration returns the head with the next generation open.
func (h generationHead) sealGeneration(now time.Time) generationHead {
	return generationHead{rowVersion: h.rowVersion, openGeneration: h.openGeneration + 1, openedAt: now.Unix()}
}

func (c *Counter) readGenerationHead(ctx context.Context, b bucket) (generationHead, error) {
	row, err := c.store.Get(ctx, b.stateKey(), headClusteringKey)
	if err != nil {
		return generationHead{}, err
	}
	return decodeGenerationHead(row)
}

// readBucketState reads both state rows in one store call.
func (c *Counter) readBucketState(ctx context.Context, b bucket) (generationHead, rollupCheckpoint, error) {
	rows, err := c.store.Range(ctx, b.stateKey(), shard.Span{})
	if err != nil {
		return generationHead{}, rollupCheckpoint{}, err
	}
	head, err := decodeGenerationHead(findRow(rows, headClusteringKey))
	if err != nil {
		return generationHead{}, rollupCheckpoint{}, err
	}
	checkpoint, err := decodeCheckpoint(findRow(rows, checkpointClusteringKey))
	return head, checkpoint, err
}
