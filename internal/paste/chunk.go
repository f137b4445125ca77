package paste

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/maypok86/otter/v2"

	"terse/internal/localcache"
	"terse/internal/units"
	"terse/internal/wire"
	"terse/shard"
)

// Text is stored in chunks, each followed by a checksum of its bytes and its chunkID.
// The first chunksPerKey share the record's key, so a small paste is one write to one
// partition. Every upload has a new paste ID, so no two writers share a chunk.
const (
	// chunkSize is small enough for Pebble to reuse its buffers. Twice this size is not.
	chunkSize = 128 << 10
	// chunksPerKey bounds a partition to 32 MiB, and lets one byte index a chunk in it.
	chunksPerKey = 256
	checksumSize = 8

	// maxConcurrentChunkWrites bounds memory, because a store copies what it is
	// writing, and keeps small writes from queueing behind a chunk of every upload.
	maxConcurrentChunkWrites = 8
	// chunkCacheTTL bounds how long deleted text remains, unreadable, in memory.
	chunkCacheTTL = 10 * time.Minute
	// cacheEntryOverhead approximates the bytes that a cached chunk uses in addition to its text.
	cacheEntryOverhead = 160
)

type chunkID struct {
	pasteID string
	index   int64
}

// countChunks returns at least 1: an empty text has an empty chunk.
func countChunks(size int64) int64 { return max(1, (size+chunkSize-1)/chunkSize) }

func (c chunkID) getKey() string {
	if c.index < chunksPerKey {
		return getRecordKey(c.pasteID)
	}
	return getRecordKey(c.pasteID) + "/" + strconv.FormatInt(c.index/chunksPerKey, 10)
}

func (c chunkID) getClusteringKey() string { return string([]byte{'t', byte(c.index % chunksPerKey)}) }

func (c chunkID) computeChecksum(text []byte) uint64 {
	return xxhash.Sum64(text) ^ xxhash.Sum64String(c.pasteID) ^ uint64(c.index)
}

// buildRow appends the checksum to text, in place if text has the capacity.
func (c chunkID) buildRow(text []byte) shard.Row {
	return shard.Row{
		Key:           c.getKey(),
		ClusteringKey: c.getClusteringKey(),
		Value:         binary.BigEndian.AppendUint64(text, c.computeChecksum(text)),
	}
}

func (s *Service) storeChunk(ctx context.Context, chunk chunkID, text []byte) error {
	if err := s.chunkWrites.Acquire(ctx); err != nil {
		return fmt.Errorf("%w: waiting to store chunk %d of a paste: %w", shard.ErrUnavailable, chunk.index, err)
	}
	defer s.chunkWrites.Release()
	return s.store.Insert(ctx, chunk.buildRow(text))
}

// loadChunk reads and verifies one chunk of a text of textSize bytes.
func (s *Service) loadChunk(ctx context.Context, chunk chunkID, textSize int64) ([]byte, error) {
	row, err := s.store.Get(ctx, chunk.getKey(), chunk.getClusteringKey())
	if err != nil {
		return nil, fmt.Errorf("reading a paste's text: %w", err)
	}
	length := int(min(textSize-chunk.index*chunkSize, chunkSize))
	if len(row.Value) != length+checksumSize ||
		binary.BigEndian.Uint64(row.Value[length:]) != chunk.computeChecksum(row.Value[:length]) {
		return nil, fmt.Errorf("chunk %d is missing or fails its checksum: %w", chunk.index, wire.ErrCorrupt)
	}
	return row.Value[:length:length], nil
}

// deleteChunks deletes r's text. A delete also overrides any insert that is still in flight.
func (s *Service) deleteChunks(ctx context.Context, r *record) error {
	chunkCount := countChunks(r.size)
	for first := int64(0); first < chunkCount; first += chunksPerKey {
		var clusteringKeys []string
		for index := first; index < min(chunkCount, first+chunksPerKey); index++ {
			chunk := chunkID{r.id, index}
			clusteringKeys = append(clusteringKeys, chunk.getClusteringKey())
			s.chunkCache.Invalidate(chunk)
		}
		if err := s.store.Delete(ctx, chunkID{r.id, first}.getKey(), clusteringKeys...); err != nil {
			return err
		}
	}
	return nil
}

// countStoredBytes returns how much text an unfinished upload stored. It stops at a store error.
func (s *Service) countStoredBytes(ctx context.Context, pasteID string) (byteCount int) {
	for chunk := (chunkID{pasteID: pasteID}); ; chunk.index++ {
		row, err := s.store.Get(ctx, chunk.getKey(), chunk.getClusteringKey())
		if err != nil || !row.Exists() {
			return byteCount
		}
		byteCount += len(row.Value) - checksumSize
	}
}

func newChunkCache(size units.Size) localcache.Cache[chunkID, []byte] {
	return otter.Must(&otter.Options[chunkID, []byte]{
		MaximumWeight:    uint64(size),
		Weigher:          func(_ chunkID, text []byte) uint32 { return uint32(len(text) + cacheEntryOverhead) },
		ExpiryCalculator: otter.ExpiryCreating[chunkID, []byte](chunkCacheTTL),
	})
}
