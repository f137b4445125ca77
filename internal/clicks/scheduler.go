package clicks

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"terse/internal/clicks/aggregate"
	"terse/shard"
)

const (
	// rollupTimeBudget is the time after which RollUpBatches starts no further bucket.
	rollupTimeBudget = time.Second
	// checksPerRollupPeriod is how often a node checks a bucket within Settings.RollupAfter.
	checksPerRollupPeriod = 5
)

// A rollupScheduler visits the buckets round-robin and decides when this node
// rolls one up. It only saves work: any node may roll up any bucket at any time.
type rollupScheduler struct {
	// isUrgent marks the buckets that this node sealed, or left with more sealed generations.
	isUrgent [bucketCount]atomic.Bool

	mu            sync.Mutex
	nextBucket    bucket
	lastCheckedAt [bucketCount]time.Time
	merger        aggregate.BatchMerger // reused by the roll-ups of one call
}

// RollUpBatches adds due batches to the totals: at most one generation of each
// bucket, within rollupTimeBudget. Call it every few seconds, but not while a backup
// scans. It and DeleteTotal are the only methods that change a total.
func (c *Counter) RollUpBatches(ctx context.Context) error {
	s := &c.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.merger = aggregate.BatchMerger{} }()
	var lastErr error
	start := time.Now()
	for range bucketCount {
		b := s.nextBucket
		s.nextBucket = (b + 1) % bucketCount
		isUrgent := s.isUrgent[b].Swap(false)
		if !isUrgent && c.isRecent(s.lastCheckedAt[b], c.rollupAfter/checksPerRollupPeriod) {
			continue
		}
		s.lastCheckedAt[b] = c.now()
		// ErrConflict means that another node is rolling up this bucket.
		if err := c.rollUpIfDue(ctx, b, isUrgent); err != nil && !errors.Is(err, shard.ErrConflict) {
			c.metrics.rollupFailures.Inc()
			lastErr = fmt.Errorf("roll up the clicks of bucket %d: %w", b, err)
		}
		if ctx.Err() != nil || time.Since(start) >= rollupTimeBudget {
			break
		}
	}
	return lastErr
}

func (c *Counter) rollUpIfDue(ctx context.Context, b bucket, isUrgent bool) error {
	head, checkpoint, err := c.readBucketState(ctx, b)
	if err != nil {
		return err
	}
	sealedCount := head.openGeneration - 1 - checkpoint.lastGeneration
	wasJustSealed := c.isRecent(time.Unix(head.openedAt, 0), c.rollupAfter/checksPerRollupPeriod)
	switch {
	case sealedCount <= 0:
		isDue, err := c.hasDueBatch(ctx, b, head.openGeneration)
		if err != nil || !isDue {
			return err
		}
		if err := c.store.CompareAndSwap(ctx, head.sealGeneration(c.now()).encodeRow(b)); err != nil {
			return err
		}
	case sealedCount == 1 && !isUrgent && wasJustSealed:
		return nil // the node that sealed the generation has priority
	}
	if err := c.rollUpGeneration(ctx, b, checkpoint); err != nil {
		return err
	}
	if sealedCount > 1 {
		c.scheduler.isUrgent[b].Store(true)
	}
	return nil
}

// hasDueBatch reports whether the oldest batch of generation is older than Settings.RollupAfter.
func (c *Counter) hasDueBatch(ctx context.Context, b bucket, generation int64) (bool, error) {
	oldest, err := c.store.Range(ctx, b.batchKey(generation), shard.Span{Limit: 1})
	if err != nil || len(oldest) == 0 {
		return false, err
	}
	id, err := parseBatchID(oldest[0].ClusteringKey)
	return !c.isRecent(time.Unix(id.createdAt, 0), c.rollupAfter), err
}

// isRecent compares the absolute difference, so that a timestamp from a clock
// that is ahead cannot postpone work for long.
func (c *Counter) isRecent(timestamp time.Time, maxAge time.Duration) bool {
	return c.now().Sub(timestamp).Abs() < maxAge
}
