package embedded

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"terse/shard"
)

// Insert implements shard.Store.
func (s *Store) Insert(ctx context.Context, rows ...shard.Row) error {
	if err := s.beginCall(ctx); err != nil {
		return err
	}
	defer s.endCall()
	size := 0
	for _, row := range rows {
		if err := checkValueSize(row); err != nil {
			return err
		}
		size += estimateSize(row)
	}
	batch := s.newWriteBatch(size)
	defer batch.close()
	var lockedRows []shard.Row
	for _, row := range rows {
		batch.trackKey(row.Key)
		// Pebble does not move merge operands to blob files, so a large value is not written as one.
		if row.Version <= 1 && len(row.Value) < minBlobValueSize {
			batch.insertIfAbsent(row.Key, row.ClusteringKey, newRecord(kindInserted, 1, row, batch.now))
		} else {
			lockedRows = append(lockedRows, row)
		}
	}
	if err := batch.insertIfHigher(lockedRows); err != nil {
		return err
	}
	return batch.commit()
}

// insertIfHigher writes each row unless its address has an equal or higher version,
// or was written by CompareAndSwap or Delete.
func (w *writeBatch) insertIfHigher(rows []shard.Row) error {
	// Of several writes to one address in a batch the last wins, so the highest version goes last.
	slices.SortFunc(rows, func(a, b shard.Row) int { return cmp.Compare(a.Version, b.Version) })
	addresses := make([][]byte, len(rows))
	for i, row := range rows {
		addresses[i] = encodeAddress(row.Key, row.ClusteringKey)
	}
	return w.lockAndRead(addresses, func(i int, stored record) {
		version := max(rows[i].Version, 1)
		if stored.kind <= kindInserted && stored.version < version {
			w.replaceRecord(addresses[i], stored, newRecord(kindInserted, version, rows[i], w.now))
		}
	})
}

// CompareAndSwap implements shard.Store.
func (s *Store) CompareAndSwap(ctx context.Context, row shard.Row) error {
	if err := checkValueSize(row); err != nil {
		return err
	}
	if err := s.beginCall(ctx); err != nil {
		return err
	}
	defer s.endCall()
	batch := s.newWriteBatch(estimateSize(row))
	defer batch.close()
	address := encodeAddress(row.Key, row.ClusteringKey)
	var isMatch bool
	err := batch.lockAndRead([][]byte{address}, func(_ int, stored record) {
		var version int64
		if stored.isLive(batch.now) {
			version = stored.version
		}
		isMatch = version == row.Version
		if isMatch {
			batch.replaceRecord(address, stored, newRecord(kindSwapped, version+1, row, batch.now))
		}
	})
	if err != nil {
		return err
	}
	if !isMatch {
		batch.unlockRows()
		s.waitForKeySync(row.Key)
		return shard.ErrConflict
	}
	batch.trackKey(row.Key)
	return batch.commit()
}

// Delete implements shard.Store.
func (s *Store) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	if err := s.beginCall(ctx); err != nil {
		return err
	}
	defer s.endCall()
	batch := s.newWriteBatch(0)
	defer batch.close()
	addresses := make([][]byte, len(clusteringKeys))
	for i, clusteringKey := range clusteringKeys {
		addresses[i] = encodeAddress(key, clusteringKey)
	}
	err := batch.lockAndRead(addresses, func(i int, stored record) {
		batch.replaceRecord(addresses[i], stored, record{kind: kindDeleted, deadline: batch.now})
	})
	if err != nil {
		return err
	}
	batch.trackKey(key)
	batch.minFreeSpace = minFreeForEssentialWrite // deletes are how a full disk regains space
	return batch.commit()
}

func checkValueSize(row shard.Row) error {
	if len(row.Value) > shard.MaxValueSize {
		return fmt.Errorf("a value of %d bytes exceeds the store's limit of %d", len(row.Value), shard.MaxValueSize)
	}
	return nil
}

// estimateSize returns the approximate number of bytes that row adds to a batch.
func estimateSize(row shard.Row) int {
	return len(row.Key) + len(row.ClusteringKey) + len(row.Value) + maxRecordHeaderSize
}
