// Package cache is a read-through cache over the Store with two tiers, local
// memory and then Redis. It never serves a value that a confirmed update has
// replaced.
//
// Redis is never invalidated, because it may lose a delete or restart with old
// values. Instead, each attempt at an update:
//
//  1. publishes a minimum version, (name, row.Version+1), in the control log;
//  2. writes the row with CompareAndSwap;
//  3. waits at a barrier until every node has applied that log entry.
//
// Every node maintains this invariant for the entries of its local tier, and
// checks it before it accepts an entry from Redis:
//
//	version of the entry >= minVersions.get(name).version
//
// The absence of a row is never cached.
package cache

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"terse/shard"
	"terse/shard/control"
)

// A Source describes the records to cache, each identified by a short name.
type Source interface {
	// LocateRow returns the address of name's row.
	LocateRow(name string) (key, clusteringKey string)
	// ExtractValue returns the cacheable part of a row's value. It must also accept its own Value.Bytes.
	ExtractValue(value []byte) Value
}

// A Value is the projection of a record that readers need.
type Value struct {
	// Bytes is shorter than 64 KiB.
	Bytes []byte
	// IsPrivate keeps the value out of Redis.
	IsPrivate bool
	// ExpiresAt, unless it is zero, limits the value's TTL in Redis.
	ExpiresAt time.Time
}

// Options configure a Cache.
type Options struct {
	// Size is the capacity of the local tier in bytes, including its index.
	Size int
	// Shared is the Redis tier, or nil.
	Shared  Shared
	Metrics prometheus.Registerer
}

// A Cache reads and updates the records of one Source.
type Cache struct {
	store       shard.Store
	node        *control.Node
	source      Source
	local       *localCache
	shared      Shared
	minVersions minVersionTable
	loads       singleflight.Group
	metrics     *metrics
	checkLoad   func() error
}

// New returns a Cache that follows node's log. Call it before node.Start.
func New(store shard.Store, node *control.Node, source Source, options Options) (*Cache, error) {
	local, err := allocateLocalCache(max(options.Size, minLocalSize))
	if err != nil {
		return nil, err
	}
	c := &Cache{
		store:     store,
		node:      node,
		source:    source,
		local:     local,
		shared:    options.Shared,
		checkLoad: func() error { return nil },
	}
	c.metrics = newMetrics(options.Metrics, c)
	node.Follow(minVersionTopic, (*minVersionFollower)(c))
	return c, nil
}

// Clear empties the local tier.
func (c *Cache) Clear() { c.local.clear() }

// SetLoadCheck makes Load call check first, and fail with its error, as it must during a
// restore. Call it before node.Start.
func (c *Cache) SetLoadCheck(check func() error) { c.checkLoad = check }

// Peek appends name's value to dst if the local tier has it. It does no I/O and does not allocate.
func (c *Cache) Peek(dst, name []byte, now time.Time) ([]byte, bool) {
	// Check the lease before the read. A lease renewed after the read would not cover the value read.
	if !c.node.HasValidLease(now) {
		return dst, false
	}
	return c.local.get(dst, name)
}

// Load returns name's value, or nil if the store has no such row. Concurrent
// callers share one load of a name, and must not modify the result.
func (c *Cache) Load(ctx context.Context, name string) ([]byte, error) {
	if err := c.checkLoad(); err != nil {
		return nil, err
	}
	isLeader := false
	runLoad := func() (any, error) {
		isLeader = true
		return c.loadFromTiers(context.WithoutCancel(ctx), name)
	}
	result, err, _ := c.loads.Do(name, runLoad)
	if err == nil && !isLeader {
		// The result of a load that was already running may be stale:
		//
		//  1. Caller A starts a load, which reads version 1.
		//  2. A writer stores version 2, and its write is acknowledged.
		//  3. Caller B calls Load, joins A's load, and receives version 1.
		//
		// So B loads again. Any load that it joins now started after step 2.
		result, err, _ = c.loads.Do(name, runLoad)
	}
	if err != nil {
		return nil, err
	}
	value, _ := result.([]byte)
	return value, nil
}

// loadFromTiers tries the local tier, Redis and the store in turn, and fills the tiers that missed.
func (c *Cache) loadFromTiers(ctx context.Context, name string) ([]byte, error) {
	now := time.Now()
	if !c.node.HasValidLease(now) {
		return nil, control.ErrLeaseExpired
	}
	if value, found := c.Peek(nil, []byte(name), now); found {
		return value, nil
	}
	c.metrics.memoryMisses.Inc()
	startPosition := c.node.Position()
	if value, found := c.loadShared(ctx, name, startPosition); found {
		return value, nil
	}

	key, clusteringKey := c.source.LocateRow(name)
	row, err := c.store.Get(ctx, key, clusteringKey)
	if err != nil {
		return nil, err
	}
	if !row.Exists() {
		c.metrics.storeMisses.Inc()
		return nil, nil
	}
	c.metrics.storeHits.Inc()
	value := c.source.ExtractValue(row.Value)
	if c.setLocal(name, value.Bytes, row.Version, startPosition) {
		c.setShared(name, value, row.Version, startPosition, coldTTL)
	} else {
		c.repairAbandonedUpdate(ctx, name, row)
	}
	return value.Bytes, nil
}

// setLocal stores value in the local tier and reports whether it did. value
// satisfies the minimum versions logged up to validatedAt. It is rejected if it
// is below a later one, or if a later one may already have been discarded.
func (c *Cache) setLocal(name string, value []byte, version int64, validatedAt control.Position) bool {
	c.minVersions.RLock()
	defer c.minVersions.RUnlock()
	if version < c.minVersions.get(name).version || validatedAt < c.node.Horizon() {
		return false
	}
	c.local.set([]byte(name), value)
	return true
}
