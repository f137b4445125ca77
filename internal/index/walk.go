package index

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/shard"
)

// maxParallelJournalReads bounds the store reads that one walk has in flight.
const maxParallelJournalReads = 32

var errWalkTimeout = fmt.Errorf("%w: the index read exceeded its deadline", shard.ErrUnavailable)

// Walk yields, in order, the entries of the first term's list that follow after and
// whose SortKeys are also in the other terms' lists. It sees every posting that was
// acknowledged before the call, or ends with an error. A walk must end within
// seconds: a long job starts another walk from its last SortKey.
func (x *Index) Walk(ctx context.Context, after SortKey, terms ...Term) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		w := walk{index: x, deadline: time.Now().Add(x.tuning.gracePeriod / 2)}
		defer func() { x.storeRangeTombstones(ctx, w.newTombstones) }()
		err := w.openLists(ctx, terms)
		if err == nil {
			err = w.intersectLists(ctx, after, func(entry Entry) bool { return yield(entry, nil) })
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// A walk is the state of one call of Walk.
type walk struct {
	index         *Index
	deadline      time.Time
	flushCount    int64 // of the manifest that the walk reads
	lists         []*listIterator
	newTombstones []rangeTombstone
}

// A listIterator is a walk's position in one term's list.
type listIterator struct {
	prefix  []byte
	cursors mergeIterator
	current mergedKey
	entry   Entry // decoded from current
}

func (w *walk) openLists(ctx context.Context, terms []Term) error {
	m, err := w.index.readManifest(ctx)
	if err != nil {
		return err
	}
	journalPages, err := w.index.readUnflushedKeys(ctx, m.Journals, terms)
	if err != nil {
		return err
	}
	w.flushCount = m.FlushCount
	for _, term := range terms {
		list := &listIterator{prefix: term.keyPrefix(), cursors: mergeIterator{{pages: journalPages}}}
		for _, r := range m.Runs {
			list.cursors = append(list.cursors, w.index.newCursor(r, m.RangeTombstones))
		}
		w.lists = append(w.lists, list)
	}
	return nil
}

// readUnflushedKeys returns, as pages, the keys that journals add to terms. It ignores
// their deletions until a flush: journals are not read at one instant, so a reader
// could see an entry's deletion and miss the entry that replaced it.
func (x *Index) readUnflushedKeys(ctx context.Context, journals []journalRef, terms []Term) ([]shard.Row, error) {
	var (
		mu     sync.Mutex
		buffer sortBuffer
		reads  errgroup.Group
	)
	reads.SetLimit(maxParallelJournalReads)
	for _, ref := range journals {
		reads.Go(func() error {
			return x.readJournal(ctx, ref.ID, func(changes []byte) error {
				mu.Lock()
				defer mu.Unlock()
				return forEachChange(changes, func(term Term, c change) {
					if !c.isDelete && slices.Contains(terms, term) {
						buffer.addChange(term, c)
					}
				})
			})
		})
	}
	err := reads.Wait()
	writer := pageWriter{pageSize: x.tuning.pageSize}
	buffer.drainKeys(writer.addKey)
	writer.finishPage()
	return writer.pages, err
}

// intersectLists is a leapfrog join: each list seeks to the SortKey of the one that is ahead.
func (w *walk) intersectLists(ctx context.Context, after SortKey, yield func(Entry) bool) error {
	primary := w.lists[0]
	found, err := w.advanceList(ctx, primary, appendUpperBound(primary.encodeKey(after)))
	for found {
		var ahead *listIterator
		for _, list := range w.lists[1:] {
			target := list.encodeKey(primary.entry.SortKey)
			if bytes.Compare(list.current.key, target) < 0 {
				if found, err := w.advanceList(ctx, list, target); !found {
					return err
				}
			}
			if list.entry.SortKey != primary.entry.SortKey {
				ahead = list
				break
			}
		}
		switch {
		case ahead != nil:
			found, err = w.advanceList(ctx, primary, primary.encodeKey(ahead.entry.SortKey))
		case yield(primary.entry):
			found, err = w.advanceList(ctx, primary, nil)
		default:
			return nil
		}
	}
	return err
}

func (l *listIterator) encodeKey(sortKey SortKey) []byte {
	return sortKey.appendTo(slices.Clone(l.prefix))
}

// advanceList moves list to its first live entry >= target, or to its next one if target is nil.
func (w *walk) advanceList(ctx context.Context, list *listIterator, target []byte) (found bool, err error) {
	if target != nil {
		if err := list.cursors.seek(ctx, target); err != nil {
			return false, err
		}
	}
	tuning := &w.index.tuning
	deletedFrom := target
	deletedCount := 0
	for len(list.cursors) > 0 && bytes.HasPrefix(list.cursors[0].key, list.prefix) {
		if err := list.cursors.popLowest(ctx, &list.current); err != nil {
			return false, err
		}
		if !list.current.isDeleted {
			found = true
			break
		}
		if deletedFrom == nil {
			deletedFrom = slices.Clone(list.current.key)
		}
		deletedCount++
		// Stopping before the deadline keeps the range tombstone valid, so a retry makes progress.
		if deletedCount%tuning.tombstoneThreshold == 0 && time.Until(w.deadline) < tuning.gracePeriod/4 {
			err = errWalkTimeout
			break
		}
	}
	if time.Now().After(w.deadline) { // garbage collection may have deleted some of the pages
		return false, errWalkTimeout
	}
	if deletedCount >= tuning.tombstoneThreshold {
		tombstone := rangeTombstone{From: deletedFrom, To: slices.Clone(list.current.key), FlushCount: w.flushCount}
		w.newTombstones = append(w.newTombstones, tombstone)
	}
	if found {
		list.entry, err = decodeEntry(list.current.key)
	}
	return found && err == nil, err
}
