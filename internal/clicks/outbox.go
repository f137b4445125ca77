package clicks

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"terse/internal/clicks/aggregate"
	"terse/internal/concurrency"
	"terse/shard"
)

const (
	// maxBatchSize is the size at which a batch takes no further section.
	maxBatchSize = 1 << 20
	// maxBacklogSize is the size at which a bucket's queued sections are compacted.
	maxBacklogSize = 1 << 20
	// compactedBacklogSize is the target of a compaction. It leaves room for more sections.
	compactedBacklogSize = maxBacklogSize * 3 / 4
	// sendTimeout ends an attempt to which the store does not respond.
	sendTimeout = 10 * time.Second

	// A generation is sealed at maxGenerationWeight. A batch weighs its size
	// plus rowWeight, so the limit also bounds the number of rows.
	maxGenerationWeight = 8 << 20
	rowWeight           = 4 << 10
	// reportThreshold is the weight that a writer adds before it updates the generationHead.
	reportThreshold = maxGenerationWeight / 16
)

// An outbox holds the clicks of one bucket that this node has not yet stored.
type outbox struct {
	mu             sync.Mutex
	sections       [][]byte
	queuedSize     int    // bytes in sections
	compactedSize  int    // queuedSize after the last compaction
	unacknowledged []byte // a batch that may be stored already, so it must not change

	sendLock         *concurrency.Limiter // guards the fields below
	lastBatchID      batchID
	generation       int64 // the last one written to
	unreportedWeight int64 // added to generation, and not yet to the generationHead
}

func (o *outbox) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queuedSize + len(o.unacknowledged)
}

func (c *Counter) enqueueSections(b bucket, sections [][]byte) {
	o := &c.outboxes[b]
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sections = append(o.sections, sections...)
	o.queuedSize += sumSizes(sections)
	// Waiting for the backlog to double keeps the total cost of compactions linear.
	if o.queuedSize > max(maxBacklogSize, 2*o.compactedSize) {
		c.compactBacklog(o)
	}
}

// compactionLevels drop more dimensions at each level. None drops a click: the
// last leaves a subject and a count for each link.
var compactionLevels = []func(*aggregate.Sum){
	func(*aggregate.Sum) {},
	func(sum *aggregate.Sum) { sum.KeepKinds(aggregate.Hour, aggregate.Day) },
	func(sum *aggregate.Sum) { sum.KeepKinds() },
}

// compactBacklog requires o.mu.
func (c *Counter) compactBacklog(o *outbox) {
	for level, dropLabels := range compactionLevels {
		merged, err := aggregate.MergeSections(o.sections, dropLabels)
		if err != nil {
			c.log.Error("compacting the click backlog failed", "error", err)
			break
		}
		o.sections = merged
		o.queuedSize = sumSizes(merged)
		if level > 0 {
			c.metrics.lossyCompactions.Inc()
		}
		if o.queuedSize <= compactedBacklogSize {
			break
		}
	}
	o.compactedSize = o.queuedSize
}

func sumSizes(sections [][]byte) (size int) {
	for _, section := range sections {
		size += len(section)
	}
	return size
}

// sendOutbox stores everything that b's outbox holds when the call acquires sendLock.
func (c *Counter) sendOutbox(ctx context.Context, b bucket) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	o := &c.outboxes[b]
	if err := o.sendLock.Acquire(ctx); err != nil {
		return fmt.Errorf("%w: wait for the previous batch of bucket %d: %w", shard.ErrUnavailable, b, err)
	}
	defer o.sendLock.Release()
	for hasMore := o.size() > 0; hasMore; {
		var batch []byte
		batch, hasMore = o.prepareBatch(c.writerID, c.now())
		head, err := c.insertBatch(ctx, b, o.lastBatchID, batch)
		if err != nil {
			c.metrics.flushFailures.Inc()
			return err
		}
		o.mu.Lock()
		o.unacknowledged = nil
		o.mu.Unlock()
		c.reportBatchSize(ctx, b, head, len(batch))
	}
	return nil
}

// prepareBatch returns the unacknowledged batch, or else makes one from the queued sections.
func (o *outbox) prepareBatch(writerID uint64, now time.Time) (batch []byte, hasMore bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unacknowledged != nil {
		return o.unacknowledged, len(o.sections) > 0
	}
	sectionCount := 0
	for size := 0; sectionCount < len(o.sections) && size < maxBatchSize; sectionCount++ {
		size += len(o.sections[sectionCount])
	}
	o.unacknowledged = o.sections[0]
	if sectionCount > 1 {
		o.unacknowledged = slices.Concat(o.sections[:sectionCount]...)
	}
	o.sections = slices.Delete(o.sections, 0, sectionCount)
	o.queuedSize -= len(o.unacknowledged)
	o.compactedSize = min(o.compactedSize, o.queuedSize)
	o.lastBatchID = batchID{
		createdAt:       now.Unix(),
		writerWatermark: writerWatermark{writerID, o.lastBatchID.sequence + 1},
	}
	return o.unacknowledged, len(o.sections) > 0
}

// insertBatch inserts batch into a generation that is still open after the
// insert, and returns the head that shows it.
func (c *Counter) insertBatch(ctx context.Context, b bucket, id batchID, batch []byte) (generationHead, error) {
	var insertedGeneration int64
	for {
		head, err := c.readGenerationHead(ctx, b)
		if err != nil || head.openGeneration == insertedGeneration {
			return head, err
		}
		insertedGeneration = head.openGeneration
		row := shard.Row{Key: b.batchKey(insertedGeneration), ClusteringKey: id.encode(), Value: batch}
		if err := c.store.Insert(ctx, row); err != nil {
			return head, err
		}
	}
}

// reportBatchSize adds a stored batch to its generation's weight, and seals a
// generation that is full. Writers do this so that keys stay bounded while
// roll-ups are paused. A failed report is repeated with the next batch.
func (c *Counter) reportBatchSize(ctx context.Context, b bucket, head generationHead, size int) {
	o := &c.outboxes[b]
	if o.generation != head.openGeneration {
		o.generation = head.openGeneration
		o.unreportedWeight = 0
	}
	o.unreportedWeight += int64(size) + rowWeight
	if o.unreportedWeight < reportThreshold {
		return
	}
	head.weight += o.unreportedWeight
	isFull := head.weight >= maxGenerationWeight
	if isFull {
		head = head.sealGeneration(c.now())
	}
	if c.store.CompareAndSwap(ctx, head.encodeRow(b)) != nil {
		return
	}
	o.unreportedWeight = 0
	if isFull {
		c.scheduler.isUrgent[b].Store(true)
	}
}
