package cleanup

import (
	"context"
	"errors"
	"time"

	"terse/shard"
)

const (
	// SweepBudget is the work after which one Sweep leaves a partition, so that it
	// returns in bounded time. Each read of a slot and each task costs 1, plus the cost
	// that the Handler reports.
	SweepBudget = 2048
	// taskBatchSize tasks are read and deleted at once. After a failure all of them run again.
	taskBatchSize = 16
	// maxCursorLead is one day of slots. A cursor that is further in the future
	// was written by a node with a wrong clock, and is rewound.
	maxCursorLead = 24 * 60
)

// A Handler runs a task, and returns the number of items that it processed.
// If it fails, the sweep of that partition stops and the next Sweep runs the task again.
type Handler func(ctx context.Context, payload []byte) (cost int, err error)

// Sweep runs and deletes a bounded number of due tasks, and reports whether more
// are due. Any number of nodes may sweep concurrently, and may crash at any point.
func (q *Queue) Sweep(ctx context.Context, handle Handler) (hasMore bool, err error) {
	for _, p := range q.partitions {
		isBehind, partitionErr := p.sweep(ctx, handle)
		hasMore = hasMore || isBehind
		err = errors.Join(err, partitionErr)
	}
	return hasMore, err
}

func (p *partition) sweep(ctx context.Context, handle Handler) (isBehind bool, err error) {
	now := p.now()
	endSlot := GetSlot(now) + 1
	progress, isLeased, err := p.leaseAndSeal(ctx, now)
	if err != nil || !isLeased {
		return false, err
	}
	spent := 0
	for err == nil && spent < SweepBudget && progress.nextSlot < min(endSlot, progress.firstUnsealedSlot) {
		var cost int
		cost, err = p.runTaskBatch(ctx, handle, &progress)
		spent += 1 + cost
	}
	saveErr := p.saveProgress(ctx, progress)
	return err == nil && progress.nextSlot < endSlot, errors.Join(err, saveErr)
}

// leaseAndSeal takes the cursor's lease and seals the slots to be swept, unless no
// slot is due or another sweeper has the lease.
func (p *partition) leaseAndSeal(ctx context.Context, now time.Time) (current cursor, isLeased bool, err error) {
	endSlot := GetSlot(now) + 1
	maxSlot := endSlot + maxCursorLead
	current, err = p.updateCursor(ctx, func(c *cursor) bool {
		if c.nextSlot > maxSlot || c.leaseExpiresAt > GetSlotStart(maxSlot).UnixMilli() {
			*c = cursor{firstUnsealedSlot: endSlot, nextSlot: min(c.nextSlot, endSlot-1)}
		}
		isLeased = c.nextSlot < endSlot && c.leaseExpiresAt <= now.UnixMilli()
		if isLeased {
			c.firstUnsealedSlot = max(c.firstUnsealedSlot, min(endSlot, c.nextSlot+SweepBudget))
			c.leaseExpiresAt = now.Add(SlotDuration).UnixMilli()
		}
		return isLeased
	})
	return current, isLeased, err
}

// saveProgress releases the lease, and advances the cursor to progress unless
// another sweeper has passed progress or rewound the seal to before it.
func (p *partition) saveProgress(ctx context.Context, progress cursor) error {
	_, err := p.updateCursor(ctx, func(c *cursor) bool {
		if progress.nextSlot <= c.firstUnsealedSlot && progress.isAheadOf(*c) {
			c.nextSlot = progress.nextSlot
			c.nextTaskID = progress.nextTaskID
		}
		c.leaseExpiresAt = 0
		return true
	})
	return err
}

// runTaskBatch runs and deletes up to taskBatchSize tasks, and advances progress past them.
func (p *partition) runTaskBatch(ctx context.Context, handle Handler, progress *cursor) (totalCost int, err error) {
	key := p.getSlotKey(progress.nextSlot)
	rows, err := p.store.Range(ctx, key, shard.Span{From: progress.nextTaskID, Limit: taskBatchSize})
	if err != nil {
		return 0, err
	}
	var taskIDs []string
	for _, row := range rows {
		cost, err := handle(ctx, row.Value)
		if err != nil {
			return 0, err
		}
		totalCost += 1 + cost
		taskIDs = append(taskIDs, row.ClusteringKey)
	}
	if len(taskIDs) > 0 {
		if err := p.store.Delete(ctx, key, taskIDs...); err != nil {
			return 0, err
		}
	}
	if len(taskIDs) == taskBatchSize {
		progress.nextTaskID = shard.GetSuccessorKey(taskIDs[len(taskIDs)-1])
	} else {
		progress.nextSlot++
		progress.nextTaskID = ""
	}
	return totalCost, nil
}
