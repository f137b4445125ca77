package index

import (
	"bytes"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"terse/internal/wire"
	"terse/shard"
)

// maxReadAhead bounds the pages that a cursor holds in memory.
const maxReadAhead = 64

// A cursor moves forward through one run, and skips its range tombstones.
type cursor struct {
	store      shard.Store // nil if pages holds the whole run
	run        run
	tombstones []rangeTombstone // not yet passed, ordered by From

	key         []byte
	isDelete    bool
	isExhausted bool

	page        wire.Reader
	pageLastKey string
	pages       []shard.Row // read ahead
	readAhead   int
	partID      storageID
	partLastKey string
}

func (x *Index) newCursor(r run, tombstones []rangeTombstone) *cursor {
	tombstones = slices.DeleteFunc(slices.Clone(tombstones), func(t rangeTombstone) bool { return !t.coversRun(r) })
	slices.SortFunc(tombstones, func(a, b rangeTombstone) int { return bytes.Compare(a.From, b.From) })
	return &cursor{store: x.store, run: r, tombstones: tombstones, partID: r.OnlyPart, readAhead: 1}
}

// seek moves to the first key >= target.
func (c *cursor) seek(ctx context.Context, target []byte) error {
	for !c.isExhausted && target != nil {
		if string(target) > c.pageLastKey {
			if err := c.openPage(ctx, string(target)); err != nil || c.isExhausted {
				return err
			}
		}
		for bytes.Compare(c.key, target) < 0 {
			if err := c.decodeKey(); err != nil {
				return err
			}
		}
		target = c.findTombstoneEnd()
	}
	return nil
}

// next moves to the following key.
func (c *cursor) next(ctx context.Context) error {
	if !c.page.HasMore() {
		return c.seek(ctx, []byte(shard.GetSuccessorKey(c.pageLastKey)))
	}
	if err := c.decodeKey(); err != nil {
		return err
	}
	if end := c.findTombstoneEnd(); end != nil {
		return c.seek(ctx, end)
	}
	return nil
}

// decodeKey reads one key in pageWriter's format.
func (c *cursor) decodeKey() error {
	header := uint64(c.page.Int())
	suffix := c.page.Bytes()
	sharedLength := header >> 1
	if sharedLength > uint64(len(c.key)) || len(suffix) == 0 {
		return wire.ErrCorrupt
	}
	c.key = append(c.key[:sharedLength], suffix...)
	c.isDelete = header&1 == 1
	return nil
}

// findTombstoneEnd returns the end of a range tombstone that contains c.key, or nil.
func (c *cursor) findTombstoneEnd() []byte {
	for len(c.tombstones) > 0 && bytes.Compare(c.tombstones[0].From, c.key) <= 0 {
		end := c.tombstones[0].To
		c.tombstones = c.tombstones[1:]
		if bytes.Compare(c.key, end) < 0 {
			return end
		}
	}
	return nil
}

// openPage moves to the start of the first page whose last key is >= target.
func (c *cursor) openPage(ctx context.Context, target string) error {
	for len(c.pages) > 0 && c.pages[0].ClusteringKey < target {
		c.pages = c.pages[1:]
	}
	if len(c.pages) == 0 && c.store != nil {
		if err := c.fetchPages(ctx, target); err != nil {
			return err
		}
	}
	if len(c.pages) == 0 {
		c.isExhausted = true
		return nil
	}
	c.page = wire.NewReader(c.pages[0].Value)
	c.pageLastKey = c.pages[0].ClusteringKey
	c.key = c.key[:0]
	c.pages = c.pages[1:]
	return nil
}

// fetchPages doubles the read-ahead while access is sequential, and resets it after a jump.
func (c *cursor) fetchPages(ctx context.Context, target string) (err error) {
	if c.run.OnlyPart == 0 && target > c.partLastKey {
		directoryRows, err := c.store.Range(ctx, c.run.ID.storeKey(), shard.Span{From: target, Limit: 1})
		if err != nil || len(directoryRows) == 0 {
			return err
		}
		c.partID = decodeID(directoryRows[0])
		c.partLastKey = directoryRows[0].ClusteringKey
	}
	if target == shard.GetSuccessorKey(c.pageLastKey) {
		c.readAhead = min(c.readAhead*2, maxReadAhead)
	} else {
		c.readAhead = 1
	}
	c.pages, err = c.store.Range(ctx, c.partID.storeKey(), shard.Span{From: target, Limit: c.readAhead})
	return err
}

// A mergeIterator is a k-way merge of cursors, which it keeps sorted by their current keys.
type mergeIterator []*cursor

// seek moves every cursor to its first key >= target. Those that may need the store move in parallel.
func (it *mergeIterator) seek(ctx context.Context, target []byte) error {
	var reads errgroup.Group
	var err error
	for _, c := range *it {
		if string(target) > c.pageLastKey {
			reads.Go(func() error { return c.seek(ctx, target) })
		} else if err == nil {
			err = c.seek(ctx, target)
		}
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	*it = slices.DeleteFunc(*it, func(c *cursor) bool { return c.isExhausted })
	slices.SortFunc(*it, func(a, b *cursor) int { return bytes.Compare(a.key, b.key) })
	return err
}

// A mergedKey is an index key, and whether any run adds or deletes it.
type mergedKey struct {
	key                []byte
	isAdded, isDeleted bool
}

// popLowest moves every cursor past the lowest key, and stores that key in result.
// The iterator must not be empty.
func (it *mergeIterator) popLowest(ctx context.Context, result *mergedKey) error {
	*result = mergedKey{key: append(result.key[:0], (*it)[0].key...)}
	for {
		cursors := *it
		c := cursors[0]
		result.isAdded = result.isAdded || !c.isDelete
		result.isDeleted = result.isDeleted || c.isDelete
		if err := c.next(ctx); err != nil {
			return err
		}
		if c.isExhausted {
			*it = cursors[1:]
		} else {
			for i := 0; i+1 < len(cursors) && bytes.Compare(cursors[i+1].key, c.key) < 0; i++ {
				cursors[i], cursors[i+1] = cursors[i+1], c
			}
		}
		if len(*it) == 0 || (*it)[0] == c || !bytes.Equal((*it)[0].key, result.key) {
			return nil
		}
	}
}
