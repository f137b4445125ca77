package cache

import (
	"context"
	"time"

	"terse/internal/wire"
	"terse/shard"
	"terse/shard/control"
)

const (
	// A new Redis entry has coldTTL. If it is read after hotAfter, it is rewritten with hotTTL.
	coldTTL  = 3 * 24 * time.Hour
	hotAfter = 24 * time.Hour
	hotTTL   = 7 * 24 * time.Hour
	// minSharedTTL skips values that would expire before they are likely to be read.
	minSharedTTL = time.Second
	// sharedHeaderSize is the capacity reserved for the varints before an entry's value.
	sharedHeaderSize = 16
)

// Shared is a cache for all nodes. It may drop any write and return any old value.
type Shared interface {
	Get(ctx context.Context, key string) (value []byte, found bool)
	SetAsync(key string, value []byte, ttl time.Duration)
}

// Insert calls write, which must store rows[i] as version 1 of names[i], and then
// adds the rows to Redis.
func (c *Cache) Insert(names []string, rows []shard.Row, write func() error) error {
	startPosition := c.node.Position()
	err := write()
	if err != nil || c.shared == nil {
		return err
	}
	for i, row := range rows {
		c.setShared(names[i], c.source.ExtractValue(row.Value), 1, startPosition, coldTTL)
	}
	return nil
}

// setShared writes value to Redis asynchronously. The entry records validatedAt,
// the position up to which version satisfies the log's minimum versions, so that
// a reader needs only the minimum versions after that position.
func (c *Cache) setShared(name string, value Value, version int64, validatedAt control.Position, ttl time.Duration) {
	if c.shared == nil || value.IsPrivate {
		return
	}
	now := time.Now()
	if !value.ExpiresAt.IsZero() {
		ttl = min(ttl, value.ExpiresAt.Sub(now))
	}
	if ttl < minSharedTTL {
		return
	}
	entry := make([]byte, 0, sharedHeaderSize+len(value.Bytes))
	entry = wire.AppendInt(entry, validatedAt)
	entry = wire.AppendInt(entry, version)
	entry = wire.AppendInt(entry, now.Unix())
	entry = wire.AppendBytes(entry, value.Bytes)
	c.shared.SetAsync(name, entry, ttl)
}

// loadShared returns name's value from Redis, and copies it to the local tier. A stale entry is a miss.
func (c *Cache) loadShared(ctx context.Context, name string, startPosition control.Position) ([]byte, bool) {
	if c.shared == nil {
		return nil, false
	}
	entry, _ := c.shared.Get(ctx, name)
	fields := wire.NewReader(entry)
	validatedAt := control.Position(fields.Int())
	version := fields.Int()
	writtenAt := time.Unix(fields.Int(), 0)
	value := fields.Bytes()
	if len(value) == 0 || !c.setLocal(name, value, version, validatedAt) {
		c.metrics.redisMisses.Inc()
		return nil, false
	}
	c.metrics.redisHits.Inc()
	if time.Since(writtenAt) > hotAfter {
		c.setShared(name, c.source.ExtractValue(value), version, startPosition, hotTTL)
	}
	return value, true
}
