package clicks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"terse/internal/clicks/aggregate"
	"terse/shard"
)

const (
	// totalsPageSize is about the number of totals that are held in memory and written in one call.
	totalsPageSize = 1024
	// maxParallelReads bounds the store reads that one call has in flight.
	maxParallelReads = 16
)

// A totalRow holds a link's rolled-up clicks. The row may be absent. Its Version
// is the last generation that it includes.
type totalRow struct {
	shard.Row
	subjectID uint32
}

// computeSum adds the total to the link's entries of later generations in merger.
func (t *totalRow) computeSum(merger *aggregate.BatchMerger) (*aggregate.Sum, error) {
	sum, err := merger.ComputeSum(t.subjectID, t.Value, t.Version)
	if err != nil {
		return nil, fmt.Errorf("decode the click total at (%q, %q): %w", t.Key, t.ClusteringKey, err)
	}
	return sum, nil
}

// locateTotal returns the address of a link's total. It includes the subject because
// successive links can use one record address, as when an alias is created again.
func (c *Counter) locateTotal(subject string) (key, clusteringKey string) {
	key, clusteringKey = c.locateRow(subject)
	return totalPrefix + key, clusteringKey + "\x00" + subject
}

// readTotalPages reads the total of every subject, and calls handlePage for each page.
// Totals that share a key come from one read and are in one page.
func (c *Counter) readTotalPages(
	ctx context.Context, subjects *aggregate.Interner, handlePage func([]totalRow) error,
) error {
	keys, members := c.groupTotalsByKey(subjects)
	var page []totalRow
	var keyOffsets []int // where each key's totals start in page
	for keyID := range uint32(keys.Len()) {
		key := string(keys.Get(keyID))
		keyOffsets = append(keyOffsets, len(page))
		for _, member := range members.Get(keyID) {
			row := shard.Row{Key: key, ClusteringKey: member.clusteringKey}
			page = append(page, totalRow{Row: row, subjectID: member.subjectID})
		}
		if len(page) < totalsPageSize && int(keyID) < keys.Len()-1 {
			continue
		}
		keyOffsets = append(keyOffsets, len(page))
		err := runInParallel(ctx, len(keyOffsets)-1, func(ctx context.Context, i int) error {
			return c.readTotals(ctx, page[keyOffsets[i]:keyOffsets[i+1]])
		})
		if err != nil {
			return err
		}
		if err := handlePage(page); err != nil {
			return err
		}
		page = page[:0]
		keyOffsets = keyOffsets[:0]
	}
	return nil
}

// A keyMember is one of the totals under a key.
type keyMember struct {
	clusteringKey string
	subjectID     uint32
}

// groupTotalsByKey returns the keys of the subjects' totals, and each key's members in clustering order.
func (c *Counter) groupTotalsByKey(
	subjects *aggregate.Interner,
) (keys aggregate.Interner, members aggregate.Groups[keyMember]) {
	var pace pacer
	for subjectID := range uint32(subjects.Len()) {
		key, clusteringKey := c.locateTotal(string(subjects.Get(subjectID)))
		members.Add(keys.Add([]byte(key)), keyMember{clusteringKey, subjectID})
		pace.recordWork(1)
	}
	members.Sort(keys.Len())
	for keyID := range uint32(keys.Len()) {
		group := members.Get(keyID)
		slices.SortFunc(group, func(a, b keyMember) int { return strings.Compare(a.clusteringKey, b.clusteringKey) })
		pace.recordWork(len(group))
	}
	return keys, members
}

// readTotals fills in totals, which must share a key and be in clustering order.
func (c *Counter) readTotals(ctx context.Context, totals []totalRow) (err error) {
	first := &totals[0]
	if len(totals) == 1 {
		first.Row, err = c.store.Get(ctx, first.Key, first.ClusteringKey)
		return err
	}
	span := shard.Span{From: first.ClusteringKey, To: shard.GetSuccessorKey(totals[len(totals)-1].ClusteringKey)}
	rows, err := c.store.Range(ctx, first.Key, span)
	for i := range totals {
		row := findRow(rows, totals[i].ClusteringKey)
		totals[i].Value = row.Value
		totals[i].Version = row.Version
	}
	return err
}

// findRow returns the row with clusteringKey from rows in clustering order, or an absent row.
func findRow(rows []shard.Row, clusteringKey string) shard.Row {
	i, found := slices.BinarySearchFunc(rows, clusteringKey, func(row shard.Row, target string) int {
		return strings.Compare(row.ClusteringKey, target)
	})
	if !found {
		return shard.Row{}
	}
	return rows[i]
}

// runInParallel calls task for each index below count, until one call fails.
func runInParallel(ctx context.Context, count int, task func(ctx context.Context, index int) error) error {
	if count == 1 {
		return task(ctx, 0)
	}
	workers, ctx := errgroup.WithContext(ctx)
	var startedCount atomic.Int64
	for range min(count, maxParallelReads) {
		workers.Go(func() error {
			for {
				index := int(startedCount.Add(1)) - 1
				if index >= count {
					return nil
				}
				if err := task(ctx, index); err != nil {
					return err
				}
			}
		})
	}
	return workers.Wait()
}

// DeleteTotal permanently deletes a link's total. The subject must never be used
// again, because its later clicks would be lost. Clicks that are still in batches
// stay readable until they are rolled up.
func (c *Counter) DeleteTotal(ctx context.Context, subject string) error {
	key, clusteringKey := c.locateTotal(subject)
	return c.store.Delete(ctx, key, clusteringKey)
}
