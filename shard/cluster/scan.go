package cluster

import (
	"context"
	"encoding/binary"
	"fmt"

	"terse/shard"
	"terse/shard/control"
	"terse/shard/ring"
)

// A scan has one stage for each pair of a table and a shard. Its cursor is the
// ring's epoch (uint64), the stage (uint16), and then the shard's own cursor.
const (
	cursorEpochSize  = 8
	cursorHeaderSize = cursorEpochSize + 2
)

// ErrRingChanged ends a scan during which the ring's epoch changed.
var ErrRingChanged = fmt.Errorf("%w: the shards changed during the scan; start it again", shard.ErrUnavailable)

// Scan implements shard.Backend over all shards, including the control keys. During
// a move, a row may be returned from both its source and its target. The one
// with the higher version is current, and on a tie the one returned later.
func (s *Store) Scan(ctx context.Context, cursor []byte, limit int) ([]shard.Row, []byte, error) {
	v := s.view.Load()
	names := v.ring.ShardNames()
	// Rows move from source to target, so scanning the targets last misses none.
	tables := []ring.Table{v.ring.Table}
	if v.ring.HasDualPlacement() {
		tables = append(tables, v.ring.Move.Target)
	}
	stageCount := len(tables) * len(names)
	stage := 0
	if len(cursor) > 0 {
		if len(cursor) < cursorHeaderSize {
			return nil, nil, fmt.Errorf("invalid scan cursor: %d bytes, expected at least %d",
				len(cursor), cursorHeaderSize)
		}
		stage = int(binary.BigEndian.Uint16(cursor[cursorEpochSize:]))
		if binary.BigEndian.Uint64(cursor) != v.ring.Epoch || stage >= stageCount {
			return nil, nil, ErrRingChanged
		}
		cursor = cursor[cursorHeaderSize:]
	}
	name := names[stage%len(names)]
	tableIndex := stage / len(names)
	page, next, err := v.conns[name].Scan(ctx, cursor, limit)
	switch {
	case s.view.Load() != v:
		return nil, nil, ErrRingChanged
	case err != nil:
		return nil, nil, err
	case !s.hasValidLease():
		return nil, nil, control.ErrLeaseExpired
	}
	rows := page[:0]
	for _, row := range page {
		key, partition, isOwned := tables[tableIndex].ParseOwnedKey(name, row.Key)
		if isOwned && (tableIndex == 0 || v.routes[partition].source != nil) {
			row.Key = key
			rows = append(rows, row)
		}
	}
	if len(next) == 0 {
		stage++
	}
	if stage == stageCount {
		return rows, nil, nil
	}
	header := binary.BigEndian.AppendUint64(nil, v.ring.Epoch)
	header = binary.BigEndian.AppendUint16(header, uint16(stage))
	return rows, append(header, next...), nil
}
