package embedded

import (
	"bytes"
	"context"
	"slices"
	"sync"
)

// A garbageTracker records the total size and the address range of the blob values that
// have been overwritten. Pebble sees only the small records written over them, so on an
// idle or full disk it would never schedule a compaction that frees their space.
type garbageTracker struct {
	mu          sync.Mutex
	size        int64
	first, last []byte
}

func (g *garbageTracker) add(address []byte, size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.size == 0 || bytes.Compare(address, g.first) < 0 {
		g.first = address
	}
	if g.size == 0 || bytes.Compare(address, g.last) > 0 {
		g.last = address
	}
	g.size += int64(size)
}

// takeRange resets the tracker and returns its address range, if it has reached minSize.
func (g *garbageTracker) takeRange(minSize int64) (from, to []byte, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.size < minSize {
		return nil, nil, false
	}
	g.size = 0
	return g.first, slices.Concat(g.last, []byte{0}), true
}

// collectGarbage compacts once a tenth of the store is garbage, which keeps the cost
// proportional to the space freed, or once the garbage equals an eighth of the free space.
func (s *Store) collectGarbage(ctx context.Context) error {
	threshold := min(int64(s.db.Metrics().DiskSpaceUsage()/10), s.disk.getFreeBytes()/8)
	from, to, ok := s.garbage.takeRange(max(threshold, s.disk.memTableSize))
	if !ok {
		return nil
	}
	return s.db.Compact(ctx, from, to, false)
}

// Compact rewrites the whole store, which minimizes its size on disk.
func (s *Store) Compact(ctx context.Context) error {
	if err := s.beginCall(ctx); err != nil {
		return err
	}
	defer s.endCall()
	return wrapUnavailable(s.db.Compact(ctx, []byte{0}, []byte{0xff}, false))
}
