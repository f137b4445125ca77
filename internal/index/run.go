package index

import (
	"context"

	"terse/internal/wire"
	"terse/shard"
)

// A run is an immutable sorted sequence of index keys. They are packed into pages.
// Each page is a row whose clustering key is the page's last key, so the store's
// Range is the search. A part is a few megabytes of pages under one store key. The
// run's own store key holds a directory of its parts, also by their last keys.
type run struct {
	ID   storageID `json:"id"`
	Size int       `json:"size"`
	// OnlyPart is set for a run of one part, and saves reading the directory.
	OnlyPart storageID `json:"onlyPart,omitzero"`
	// OldestFlush and NewestFlush are the numbers of the first and last flush that the run includes.
	OldestFlush int64 `json:"oldest"`
	NewestFlush int64 `json:"newest"`
}

// A pageWriter packs ascending keys into pages with prefix compression. A key is
// stored as the length that it shares with the previous key, the deletion bit, and its suffix.
type pageWriter struct {
	pageSize      int
	pages         []shard.Row
	pagesSize     int
	page, lastKey []byte
}

func (w *pageWriter) addKey(key []byte, isDelete bool) {
	maxSharedLength := min(len(key), len(w.lastKey))
	sharedLength := 0
	for sharedLength < maxSharedLength && key[sharedLength] == w.lastKey[sharedLength] {
		sharedLength++
	}
	w.page = wire.AppendInt(w.page, sharedLength<<1|encodeBit(isDelete))
	w.page = wire.AppendBytes(w.page, key[sharedLength:])
	w.lastKey = append(w.lastKey[:sharedLength], key[sharedLength:]...)
	if len(w.page) >= w.pageSize {
		w.finishPage()
	}
}

func (w *pageWriter) finishPage() {
	if len(w.page) == 0 {
		return
	}
	w.pages = append(w.pages, shard.Row{ClusteringKey: string(w.lastKey), Value: w.page})
	w.pagesSize += len(w.page)
	w.page = make([]byte, 0, w.pageSize+w.pageSize/16) // the last key of a page exceeds pageSize
	w.lastKey = w.lastKey[:0]
}

// A runWriter stores ascending keys as a run. It writes nothing after its first error.
type runWriter struct {
	pageWriter
	ctx   context.Context //nolint:containedctx // a runWriter lives for one call
	index *Index
	run   run
	err   error
}

func (x *Index) newRunWriter(ctx context.Context, runID storageID) *runWriter {
	return &runWriter{pageWriter: pageWriter{pageSize: x.tuning.pageSize}, ctx: ctx, index: x, run: run{ID: runID}}
}

func (w *runWriter) addKey(key []byte, isDelete bool) {
	w.pageWriter.addKey(key, isDelete)
	if w.pagesSize >= w.index.tuning.partSize {
		w.storePart()
	}
}

func (w *runWriter) storePart() {
	pages := w.pages
	size := w.pagesSize
	w.pages = nil
	w.pagesSize = 0
	if len(pages) == 0 || w.err != nil {
		return
	}
	partID := w.index.generateID("")
	w.run.OnlyPart = 0
	if w.run.Size == 0 {
		w.run.OnlyPart = partID
	}
	w.run.Size += size
	// The directory row comes first, so that the parts of an unfinished run can be found and deleted.
	w.err = w.index.store.Insert(w.ctx, shard.Row{
		Key:           w.run.ID.storeKey(),
		ClusteringKey: pages[len(pages)-1].ClusteringKey,
		Value:         wire.AppendInt(nil, partID),
	})
	if w.err != nil {
		return
	}
	key := partID.storeKey()
	for i := range pages {
		pages[i].Key = key
	}
	w.err = w.index.store.Insert(w.ctx, pages...)
}

func (w *runWriter) finishRun() (run, error) {
	w.finishPage()
	w.storePart()
	return w.run, w.err
}

// decodeID returns the part ID of a directory row, or the writer ID of a lease row. An empty row gives 0.
func decodeID(row shard.Row) storageID {
	fields := wire.NewReader(row.Value)
	return storageID(fields.Int())
}
