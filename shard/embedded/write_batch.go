package embedded

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"terse/shard"
	"terse/shard/ring"
)

// A writeBatch is an uncommitted Pebble batch and the row locks that it holds.
// The batch is not indexed, so adding to it cannot fail.
type writeBatch struct {
	store          *Store
	batch          *pebble.Batch
	now            int64 // Unix milliseconds
	minFreeSpace   minFreeSpace
	lockedStripes  []uint64
	unsyncedCounts []*atomic.Int32 // of the keys passed to trackKey
	addressBuffer  []byte
}

func (s *Store) newWriteBatch(sizeHint int) *writeBatch {
	return &writeBatch{
		store:        s,
		batch:        s.db.NewBatchWithSize(sizeHint),
		now:          s.now().UnixMilli(),
		minFreeSpace: minFreeForEssentialWrite,
	}
}

func (w *writeBatch) close() {
	w.unlockRows()
	_ = w.batch.Close() // fails only if called twice
}

// lockAndRead locks addresses until the batch is visible, and calls visit with the index and
// record of each. The record is valid only during that call. Call it at most once per batch.
func (w *writeBatch) lockAndRead(addresses [][]byte, visit func(i int, stored record)) error {
	for _, address := range addresses {
		w.lockedStripes = append(w.lockedStripes, maphash.Bytes(w.store.seed, address)%stripeCount)
	}
	slices.Sort(w.lockedStripes) // a global lock order prevents deadlock
	w.lockedStripes = slices.Compact(w.lockedStripes)
	for _, stripe := range w.lockedStripes {
		w.store.rowLocks[stripe].Lock()
	}
	for i, address := range addresses {
		if err := w.store.readRecord(address, func(stored record) { visit(i, stored) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *writeBatch) unlockRows() {
	for _, stripe := range w.lockedStripes {
		w.store.rowLocks[stripe].Unlock()
	}
	w.lockedStripes = nil
}

// trackKey records that the batch writes key, so that readers of key wait for its sync.
// A batch is essential only while it writes nothing but control keys.
func (w *writeBatch) trackKey(key string) {
	if _, logicalKey := ring.SplitKey(key); !shard.IsControlKey(logicalKey) {
		w.minFreeSpace = minFreeForWrite
	}
	count := w.store.getUnsyncedCount(key)
	if len(w.unsyncedCounts) == 0 || w.unsyncedCounts[len(w.unsyncedCounts)-1] != count {
		w.unsyncedCounts = append(w.unsyncedCounts, count)
	}
}

// insertIfAbsent writes r as a merge operand, which any existing record overrides.
func (w *writeBatch) insertIfAbsent(key, clusteringKey string, r record) {
	w.addressBuffer = appendAddress(w.addressBuffer[:0], key, clusteringKey)
	w.putRecord(w.batch.MergeDeferred, w.addressBuffer, r)
}

// replaceRecord overwrites old with r. The batch must have locked address.
func (w *writeBatch) replaceRecord(address []byte, old, r record) {
	w.releaseRecord(address, old)
	w.putRecord(w.batch.SetDeferred, address, r)
}

// releaseRecord deletes the expiry entry of a record that is being replaced or
// deleted, and counts its value as garbage.
func (w *writeBatch) releaseRecord(address []byte, old record) {
	if sweepTime := old.getSweepTime(); sweepTime != 0 {
		w.deleteEntry(encodeExpiryKey(sweepTime, address))
	}
	if len(old.value) >= minBlobValueSize {
		w.store.garbage.add(address, len(old.value))
	}
}

func (w *writeBatch) putRecord(operation func(keySize, size int) *pebble.DeferredBatchOp, address []byte, r record) {
	header := r.appendHeader(make([]byte, 0, maxRecordHeaderSize))
	entry := operation(len(address), len(header)+len(r.value))
	copy(entry.Key, address)
	copy(entry.Value, header)
	copy(entry.Value[len(header):], r.value)
	_ = entry.Finish()
	if sweepTime := r.getSweepTime(); sweepTime != 0 {
		_ = w.batch.Set(encodeExpiryKey(sweepTime, address), nil, nil)
	}
}

func (w *writeBatch) deleteEntry(key []byte) { _ = w.batch.Delete(key, nil) }

// commit returns once the batch, and every record that it read, is synced.
func (w *writeBatch) commit() error {
	s := w.store
	if w.batch.Empty() {
		w.unlockRows()
		s.waitForAllSyncs()
		return nil
	}
	size := w.batch.Len()
	if err := s.disk.reserveSpace(size, w.minFreeSpace); err != nil {
		return err
	}
	defer s.disk.releaseSpace(size)
	for _, count := range w.unsyncedCounts {
		count.Add(1)
	}
	s.mustWriteWAL(func() error {
		if err := s.db.ApplyNoSyncWait(w.batch, pebble.Sync); err != nil {
			return err
		}
		w.unlockRows()
		return w.batch.SyncWait()
	})
	for _, count := range w.unsyncedCounts {
		count.Add(-1)
	}
	return nil
}
