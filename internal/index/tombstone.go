package index

import (
	"bytes"
	"context"
	"slices"
)

// maxRangeTombstones bounds the manifest. Dropping the oldest costs only speed.
const maxRangeTombstones = 128

// A rangeTombstone states that every key in [From, To) from the first FlushCount
// flushes is deleted. A key and its deletion disappear only when their runs merge,
// which is rare for a large run. The first reader that scans many such pairs
// records a rangeTombstone, and later readers seek past it.
type rangeTombstone struct {
	From       []byte `json:"from"`
	To         []byte `json:"to"`
	FlushCount int64  `json:"folds"`
}

func (t rangeTombstone) coversRun(r run) bool { return r.NewestFlush <= t.FlushCount }

func (t rangeTombstone) contains(other rangeTombstone) bool {
	return t.FlushCount >= other.FlushCount &&
		bytes.Compare(t.From, other.From) <= 0 &&
		bytes.Compare(other.To, t.To) <= 0
}

func (x *Index) storeRangeTombstones(ctx context.Context, tombstones []rangeTombstone) {
	if len(tombstones) == 0 {
		return
	}
	// After a failure, the next reader scans the range and tries again.
	_, _ = x.updateManifest(ctx, func(m *manifest) bool {
		for _, tombstone := range tombstones {
			removeMatching(&m.RangeTombstones, tombstone.contains)
			m.RangeTombstones = append(m.RangeTombstones, tombstone)
		}
		m.RangeTombstones = m.RangeTombstones[max(0, len(m.RangeTombstones)-maxRangeTombstones):]
		return true
	})
}

// pruneRangeTombstones drops those that cover no current run.
func (m *manifest) pruneRangeTombstones() {
	removeMatching(&m.RangeTombstones, func(t rangeTombstone) bool { return !slices.ContainsFunc(m.Runs, t.coversRun) })
}
