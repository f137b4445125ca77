package embedded

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

func (s *Store) getUnsyncedCount(key string) *atomic.Int32 {
	return &s.unsyncedCounts[maphash.String(s.seed, key)%stripeCount]
}

// waitForKeySync must be called after a read of key. A write is counted from before it
// is visible until it is synced, so at a count of 0 everything that was read is durable.
func (s *Store) waitForKeySync(key string) {
	if s.getUnsyncedCount(key).Load() > 0 {
		s.syncWAL()
	}
}

// waitForAllSyncs must be called after a read of arbitrary keys. Every unsynced write holds a space reservation.
func (s *Store) waitForAllSyncs() {
	if s.disk.reservedBytes.Load() > 0 {
		s.syncWAL()
	}
}

func (s *Store) syncWAL() {
	s.mustWriteWAL(func() error { return s.db.LogData(nil, pebble.Sync) })
}

// mustWriteWAL exits the process if a write to Pebble's write-ahead log fails, which Pebble
// reports by an error or a panic. Continuing would expose rows that are not durable.
func (s *Store) mustWriteWAL(write func() error) {
	defer func() {
		if failure := recover(); failure != nil {
			pebbleLogger{s.log}.Fatalf("%v", failure)
		}
	}()
	if err := write(); err != nil {
		panic(err)
	}
}
