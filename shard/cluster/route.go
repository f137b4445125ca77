package cluster

import (
	"context"
	"slices"
	"strings"

	"terse/shard"
)

// A placement is a ring.Assignment resolved to a conn. Its methods take and return keys without the prefix.
type placement struct {
	conn   *conn
	prefix string
}

func (p *placement) getRow(ctx context.Context, key, clusteringKey string) (shard.Row, error) {
	row, err := p.conn.Get(ctx, p.prefix+key, clusteringKey)
	row.Key = key
	return row, err
}

func (p *placement) listRows(ctx context.Context, key string, span shard.Span) ([]shard.Row, error) {
	rows, err := p.conn.Range(ctx, p.prefix+key, span)
	for i := range rows {
		rows[i].Key = key
	}
	return rows, err
}

func (p *placement) addPrefix(row shard.Row) shard.Row {
	row.Key = p.prefix + row.Key
	return row
}

// A route is the placement of one partition. Writes go to target. While the
// partition moves, rows may also be in source, which receives no write but
// Delete. These invariants make the two behave as one Store:
//
//   - A row moves only from source to target, and is in target before it leaves
//     source. So reading source and then target cannot miss it.
//   - The row with the higher Version is current, and source wins a tie. A copy is
//     an Insert, so it keeps Version, is idempotent, and loses to any later write.
//   - Delete goes to source and then to target, where it also hides a copy in flight.
//   - Before a CompareAndSwap, or an Insert that could expire, the row is removed
//     from source. Otherwise its expiry in target would expose the old value.
//   - Every node has isVerified set, and so has stopped reading source, before any
//     node stops deleting there.
type route struct {
	target *placement
	source *placement // nil unless the partition is moving
	// isVerified means that target has every row.
	isVerified bool
}

func (r route) getRow(ctx context.Context, key, clusteringKey string) (shard.Row, error) {
	if r.source == nil || r.isVerified {
		return r.target.getRow(ctx, key, clusteringKey)
	}
	sourceRow, err := r.source.getRow(ctx, key, clusteringKey)
	if err != nil {
		return sourceRow, err
	}
	targetRow, err := r.target.getRow(ctx, key, clusteringKey)
	return selectCurrentRow(sourceRow, targetRow), err
}

func selectCurrentRow(sourceRow, targetRow shard.Row) shard.Row {
	if sourceRow.Version >= targetRow.Version {
		return sourceRow
	}
	return targetRow
}

func (r route) listRows(ctx context.Context, key string, span shard.Span) ([]shard.Row, error) {
	if r.source == nil || r.isVerified {
		return r.target.listRows(ctx, key, span)
	}
	sourceRows, err := r.source.listRows(ctx, key, span)
	if err != nil {
		return nil, err
	}
	targetRows, err := r.target.listRows(ctx, key, span)
	if err != nil {
		return nil, err
	}
	return mergeRows(sourceRows, targetRows, span), nil
}

// mergeRows merges the first span.Limit rows of each placement. Neither placement
// has tombstones for the other, so these include the first span.Limit rows of the union.
func mergeRows(sourceRows, targetRows []shard.Row, span shard.Span) []shard.Row {
	all := slices.Concat(sourceRows, targetRows)
	slices.SortStableFunc(all, func(a, b shard.Row) int {
		if span.Reverse {
			return strings.Compare(b.ClusteringKey, a.ClusteringKey)
		}
		return strings.Compare(a.ClusteringKey, b.ClusteringKey)
	})
	merged := all[:0]
	for _, row := range all {
		last := len(merged) - 1
		if last >= 0 && merged[last].ClusteringKey == row.ClusteringKey {
			merged[last] = selectCurrentRow(merged[last], row)
		} else if span.Limit == 0 || len(merged) < span.Limit {
			merged = append(merged, row)
		}
	}
	return merged
}

func (r route) compareAndSwap(ctx context.Context, row shard.Row) error {
	if r.source != nil {
		if err := r.migrateRow(ctx, row); err != nil {
			return err
		}
	}
	return r.target.conn.CompareAndSwap(ctx, r.target.addPrefix(row))
}

// needsMigration reports whether an Insert of row could supersede a row in source and then expire.
func (r route) needsMigration(row shard.Row) bool {
	return r.source != nil && row.TTL > 0 && row.Version > 1
}

// migrateRow moves the row at row's address from source to target.
func (r route) migrateRow(ctx context.Context, row shard.Row) error {
	sourceRow, err := r.source.getRow(ctx, row.Key, row.ClusteringKey)
	switch {
	case err != nil:
		return err
	case sourceRow.Exists():
		if err := r.target.conn.Insert(ctx, r.target.addPrefix(sourceRow)); err != nil {
			return err
		}
	case row.Version > 0:
		return nil
	}
	// An absent row is deleted too, because a write that timed out may still arrive at source.
	return r.source.conn.Delete(ctx, r.source.prefix+row.Key, row.ClusteringKey)
}

func (r route) deleteRows(ctx context.Context, key string, clusteringKeys []string) error {
	if r.source != nil {
		if err := r.source.conn.Delete(ctx, r.source.prefix+key, clusteringKeys...); err != nil {
			return err
		}
	}
	return r.target.conn.Delete(ctx, r.target.prefix+key, clusteringKeys...)
}
