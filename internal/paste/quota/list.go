package quota

import (
	"context"
	"iter"
	"slices"

	"terse/internal/paste/cleanup"
	"terse/shard"
)

// A Position locates an entry in an owner's tree. An empty EntryKey means the end of the page.
type Position struct {
	PageIndex int64
	EntryKey  string
}

// IterateEntries yields owner's entries that precede before, newest first. It reads batchSize rows at a time.
func (t *Tracker) IterateEntries(
	ctx context.Context, owner string, before Position, batchSize int,
) iter.Seq2[Position, error] {
	return func(yield func(Position, error) bool) {
		for index, err := range t.tree.iteratePages(ctx, owner, before.PageIndex) {
			if err != nil {
				yield(Position{}, err)
				return
			}
			span := shard.Span{Limit: batchSize, Reverse: true}
			if index == before.PageIndex {
				span.To = before.EntryKey
			}
			for row, err := range shard.IterateRows(ctx, t.tree.store, Page{owner, index}.getKey(), span) {
				if !yield(Position{index, row.ClusteringKey}, err) {
					return
				}
			}
		}
	}
}

// ListEntryKeys returns the keys of page's entries that were created in the given cleanup slot.
func (t *Tracker) ListEntryKeys(ctx context.Context, page Page, createdSlot int64) (entryKeys []string, err error) {
	rows, err := t.tree.store.Range(ctx, page.getKey(), shard.Span{
		From: EncodeEntryKey(cleanup.GetSlotStart(createdSlot).UnixNano(), ""),
		To:   EncodeEntryKey(cleanup.GetSlotStart(createdSlot+1).UnixNano(), ""),
	})
	for _, row := range rows {
		entryKeys = append(entryKeys, row.ClusteringKey)
	}
	return entryKeys, err
}

// iteratePages yields the indexes of the pages that may have entries, descending from maxIndex.
func (t usageTree) iteratePages(ctx context.Context, owner string, maxIndex int64) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		root, err := t.loadRoot(ctx, owner)
		if err != nil {
			yield(0, err)
			return
		}
		for index := min(root.currentPage, maxIndex); index >= root.firstOpenPage; index-- {
			if !yield(index, nil) {
				return
			}
		}
		maxClosedIndex := min(maxIndex, root.firstOpenPage-1)
		for _, group := range slices.Backward(root.groupTotals) {
			if group.index > maxClosedIndex/PagesPerGroup {
				continue
			}
			pageTotals, err := t.loadGroup(ctx, pageGroup{owner, group.index})
			if err != nil {
				yield(0, err)
				return
			}
			for _, page := range slices.Backward(pageTotals) {
				if page.index <= maxClosedIndex && !yield(page.index, nil) {
					return
				}
			}
		}
	}
}
