package cache

import (
	"context"
	"errors"

	"terse/internal/wire"
	"terse/shard"
	"terse/shard/control"
)

// Update is shard.Update for a row that may be cached. No node serves the old
// value once a barrier at the returned position is confirmed. That holds even if
// modify returns shard.ErrUnchanged, because an earlier attempt may have failed
// before its barrier. The position is 0 for a new row, which needs no barrier.
// Concurrent updates share log entries.
func (c *Cache) Update(
	ctx context.Context, name string, modify func(row *shard.Row) error,
) (shard.Row, control.Position, error) {
	var position control.Position
	key, clusteringKey := c.source.LocateRow(name)
	row, err := shard.Update(ctx, c.store, key, clusteringKey, func(row *shard.Row) error {
		modifyErr := modify(row)
		version := row.Version + 1
		if errors.Is(modifyErr, shard.ErrUnchanged) {
			version = row.Version
		} else if modifyErr != nil {
			return modifyErr
		}
		if !row.Exists() {
			return modifyErr
		}
		var err error
		position, err = c.publishMinVersion(ctx, name, version)
		if err != nil {
			return err
		}
		return modifyErr
	})
	if err == nil && position > 0 {
		position, err = c.republishIfDiscarded(ctx, name, row.Version, position)
	}
	return row, position, err
}

func (c *Cache) publishMinVersion(ctx context.Context, name string, version int64) (control.Position, error) {
	return c.node.Publish(ctx, minVersionTopic, append(wire.AppendInt(nil, version), name...))
}

// republishIfDiscarded publishes a minimum version again if position is no longer
// retained. Otherwise a writer that was paused would leave a stale entry:
//
//  1. The writer publishes minimum version 2 at position, and is paused.
//  2. The log's horizon passes position, so nodes discard that minimum version.
//  3. A reader caches version 1.
//  4. The writer resumes and stores version 2.
func (c *Cache) republishIfDiscarded(
	ctx context.Context, name string, version int64, position control.Position,
) (control.Position, error) {
	err := c.node.Sync(ctx)
	if err != nil || position > c.node.Horizon() {
		return position, err
	}
	return c.publishMinVersion(ctx, name, version)
}
