package cache

import (
	"context"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"terse/internal/wire"
	"terse/shard"
	"terse/shard/control"
)

const (
	minVersionTopic = "f"
	// abandonedAfter is far longer than a live writer takes between publishing
	// a minimum version and its CompareAndSwap.
	abandonedAfter = time.Minute
)

// A minVersionTable holds every minimum version with position > node.Horizon().
// It is keyed by the hash of the name: a collision can only keep a record out of
// the cache temporarily.
type minVersionTable struct {
	sync.RWMutex
	byNameHash  map[uint64]minVersion
	expiryQueue []minVersionRef // ordered by position
}

type minVersion struct {
	version   int64
	position  control.Position
	appliedAt time.Duration // since processStart
}

type minVersionRef struct {
	nameHash uint64
	position control.Position
}

// processStart is the origin of appliedAt. Unlike a time.Time, a Duration
// contains no pointer for the garbage collector to scan.
var processStart = time.Now()

func (t *minVersionTable) get(name string) minVersion { return t.byNameHash[xxhash.Sum64String(name)] }

func (t *minVersionTable) raise(name []byte, version int64, position control.Position) {
	nameHash := xxhash.Sum64(name)
	t.byNameHash[nameHash] = minVersion{
		version:   max(version, t.byNameHash[nameHash].version),
		position:  position,
		appliedAt: time.Since(processStart),
	}
	t.expiryQueue = append(t.expiryQueue, minVersionRef{nameHash, position})
}

// discardThrough removes the minimum versions with position <= horizon.
func (t *minVersionTable) discardThrough(horizon control.Position) {
	for len(t.expiryQueue) > 0 && t.expiryQueue[0].position <= horizon {
		oldest := t.expiryQueue[0]
		t.expiryQueue = t.expiryQueue[1:]
		if t.byNameHash[oldest.nameHash].position == oldest.position {
			delete(t.byNameHash, oldest.nameHash)
		}
	}
}

// minVersionFollower implements control.Follower without adding its methods to Cache.
type minVersionFollower Cache

func (c *minVersionFollower) Reset(context.Context) error {
	c.minVersions.Lock()
	defer c.minVersions.Unlock()
	c.minVersions.byNameHash = map[uint64]minVersion{}
	c.minVersions.expiryQueue = nil
	c.local.clear()
	return nil
}

func (c *minVersionFollower) Apply(_ context.Context, position control.Position, body []byte) error {
	fields := wire.NewReader(body)
	version := fields.Int()
	name := fields.Rest()
	c.minVersions.Lock()
	defer c.minVersions.Unlock()
	c.minVersions.raise(name, version, position)
	c.minVersions.discardThrough(c.node.Horizon())
	c.local.delete(name)
	return nil
}

// repairAbandonedUpdate increments the version of a row whose writer published a
// minimum version and then died. The row becomes cacheable again, and the
// writer's CompareAndSwap fails if it still arrives.
func (c *Cache) repairAbandonedUpdate(ctx context.Context, name string, row shard.Row) {
	c.minVersions.RLock()
	minimum := c.minVersions.get(name)
	c.minVersions.RUnlock()
	if row.Version < minimum.version && time.Since(processStart)-minimum.appliedAt > abandonedAfter {
		_ = c.store.CompareAndSwap(ctx, row) // the next load retries
	}
}
