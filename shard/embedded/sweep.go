package embedded

import (
	"context"
	"errors"
	"slices"
	"time"

	"terse/shard"
)

const (
	sweepInterval = time.Second
	// sweepBatchSize is small, because a batch reads its rows while it holds their locks.
	sweepBatchSize = 128
	// sweepOverlap is how far each sweep starts before the end of the previous one, to
	// find expiry entries that were already due when they were committed.
	sweepOverlap = 10 * time.Second
	// sweepsPerFullPass is the number of sweeps after which one starts at time 0, to
	// find expiry entries that were committed more than sweepOverlap late.
	sweepsPerFullPass = 3600
)

// runSweeper reclaims expired rows until ctx ends. A sweep resumes near the previous one,
// so that it does not iterate over Pebble's tombstones of earlier expiry entries.
func (s *Store) runSweeper(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	var from int64
	for sweepCount := 1; ; sweepCount++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := s.now().UnixMilli()
		err := errors.Join(s.sweepExpired(ctx, from, now), s.collectGarbage(ctx))
		switch {
		case sweepCount%sweepsPerFullPass == 0:
			from = 0
		case err == nil:
			from = max(now-sweepOverlap.Milliseconds(), 0)
		case ctx.Err() == nil && !errors.Is(err, shard.ErrFull):
			s.log.Error("the embedded store cannot reclaim expired rows", "error", err)
		}
	}
}

// sweepExpired processes the expiry entries whose sweep time is in [from, to].
func (s *Store) sweepExpired(ctx context.Context, from, to int64) error {
	start, end := encodeExpiryKey(from, nil), encodeExpiryKey(to+1, nil)
	for ctx.Err() == nil {
		var entries [][]byte
		err := s.iterateEntries(start, end, false, func(entry, _ []byte) (bool, error) {
			entries = append(entries, slices.Clone(entry))
			return len(entries) < sweepBatchSize, nil
		})
		if err != nil || len(entries) == 0 {
			return err
		}
		if err := s.reclaimRecords(entries, to); err != nil {
			return err
		}
		start = entries[len(entries)-1]
	}
	return ctx.Err()
}

// reclaimRecords replaces expired rows with tombstones, and deletes old tombstones. It checks each
// expiry entry against its record, because the Insert that wrote the entry may have been overridden.
func (s *Store) reclaimRecords(entries [][]byte, now int64) error {
	batch := s.newWriteBatch(0)
	defer batch.close()
	addresses := make([][]byte, len(entries))
	for i, entry := range entries {
		addresses[i] = entry[expiryHeaderSize:]
		batch.deleteEntry(entry)
	}
	err := batch.lockAndRead(addresses, func(i int, stored record) {
		tombstone := stored
		tombstone.value = nil
		switch {
		case stored.deadline == 0 || stored.getSweepTime() > now:
		case tombstone.getSweepTime() > now:
			batch.replaceRecord(addresses[i], stored, tombstone)
		default:
			batch.releaseRecord(addresses[i], stored)
			batch.deleteEntry(addresses[i])
		}
	})
	if err != nil {
		return err
	}
	return batch.commit()
}
