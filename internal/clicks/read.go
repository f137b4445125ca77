package clicks

import (
	"context"
	"fmt"

	"terse/internal/clicks/aggregate"
)

// GetTotals returns the number of clicks counted for each subject, excluding
// imported clicks. It reads each bucket once, so large calls cost least per link.
func (c *Counter) GetTotals(ctx context.Context, subjects []string) ([]int64, error) {
	c.aggregateBuffer()
	var subjectsByBucket [bucketCount][]string
	var indexesByBucket [bucketCount][]int
	var usedBuckets []bucket
	for i, subject := range subjects {
		b := c.getBucket(subject)
		if subjectsByBucket[b] == nil {
			usedBuckets = append(usedBuckets, b)
		}
		subjectsByBucket[b] = append(subjectsByBucket[b], subject)
		indexesByBucket[b] = append(indexesByBucket[b], i)
	}
	totals := make([]int64, len(subjects))
	getClickCount := func(sum *aggregate.Sum) int64 { return int64(sum.Clicks) }
	err := runInParallel(ctx, len(usedBuckets), func(ctx context.Context, i int) error {
		b := usedBuckets[i]
		clickCounts, err := readSums(ctx, c, b, subjectsByBucket[b], getClickCount)
		for j, clickCount := range clickCounts {
			totals[indexesByBucket[b][j]] = clickCount
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return totals, nil
}

// readSums returns convert's result for the exact sum of each subject. All subjects
// must be in bucket b. It first stores this node's clicks, but a failure to do so
// is not an error, so that reads work on a full disk.
func readSums[T any](
	ctx context.Context, c *Counter, b bucket, subjects []string, convert func(*aggregate.Sum) T,
) ([]T, error) {
	if c.outboxes[b].size() > 0 {
		c.sendOutboxOrWarn(ctx, b)
	}
	for {
		var merger aggregate.BatchMerger
		subjectIDs := make([]uint32, len(subjects))
		for i, subject := range subjects {
			subjectIDs[i] = merger.Watch(subject)
		}
		resultsByID := make([]T, merger.Subjects.Len())
		isConsistent, err := c.readWatchedSums(ctx, b, &merger, func(subjectID uint32, sum *aggregate.Sum) {
			resultsByID[subjectID] = convert(sum)
		})
		if err != nil {
			return nil, fmt.Errorf("read the clicks of bucket %d: %w", b, err)
		}
		if !isConsistent {
			continue
		}
		results := make([]T, len(subjects))
		for i, subjectID := range subjectIDs {
			results[i] = resultsByID[subjectID]
		}
		return results, nil
	}
}

// readWatchedSums calls handleSum for each link that merger watches. The sums are
// exact only if the checkpoint did not change during the call. Otherwise a roll-up
// may have chosen other batches than were read here, or deleted some whose
// watermarks were needed.
func (c *Counter) readWatchedSums(
	ctx context.Context, b bucket, merger *aggregate.BatchMerger, handleSum func(uint32, *aggregate.Sum),
) (isConsistent bool, err error) {
	head, before, err := c.readBucketState(ctx, b)
	if err != nil {
		return false, err
	}
	for checkpoint := before; checkpoint.lastGeneration < head.openGeneration; {
		contents, err := c.readGeneration(ctx, b, checkpoint, merger)
		if err != nil {
			return false, err
		}
		checkpoint = checkpoint.advance(contents.watermarks)
	}
	err = c.readTotalPages(ctx, &merger.Subjects, func(totals []totalRow) error {
		for _, total := range totals {
			sum, err := total.computeSum(merger)
			if err != nil {
				return err
			}
			handleSum(total.subjectID, sum)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	after, err := c.store.Get(ctx, b.stateKey(), checkpointClusteringKey)
	return after.Version == before.rowVersion, err
}
