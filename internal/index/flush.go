package index

import (
	"cmp"
	"context"
	"sync"
)

// maxSortItems bounds the memory of a flush. A larger journal becomes several runs.
const maxSortItems = 1 << 19

var sortBufferPool = sync.Pool{New: func() any { return new(sortBuffer) }}

// flushJournal replaces a journal that takes no more writes with runs. If several
// nodes flush it at once, one commits and the others' runs become garbage.
func (x *Index) flushJournal(ctx context.Context, ref journalRef) error {
	runs, writeErr := x.writeJournalRuns(ctx, ref.ID)
	if writeErr != nil && len(runs) == 0 {
		return writeErr
	}
	_, err := x.updateManifest(ctx, func(m *manifest) bool {
		if writeErr != nil || !removeMatching(&m.Journals, func(other journalRef) bool { return other == ref }) {
			for _, r := range runs {
				m.addGarbageRun(r.ID)
			}
			return true
		}
		m.FlushCount++
		for _, r := range runs {
			r.OldestFlush = m.FlushCount
			r.NewestFlush = m.FlushCount
			m.Runs = append(m.Runs, r)
		}
		m.Garbage = append(m.Garbage, garbageRef{ID: ref.ID})
		return true
	})
	return cmp.Or(writeErr, err)
}

// writeJournalRuns sorts a journal into runs. With an error, it returns the runs that may have rows.
func (x *Index) writeJournalRuns(ctx context.Context, journalID storageID) (runs []run, err error) {
	buffer, _ := sortBufferPool.Get().(*sortBuffer)
	defer sortBufferPool.Put(buffer)
	defer buffer.reset()
	spillBuffer := func() error {
		writer := x.newRunWriter(ctx, x.generateID(""))
		buffer.drainKeys(writer.addKey)
		written, err := writer.finishRun()
		if written.Size > 0 {
			runs = append(runs, written)
		}
		return err
	}
	err = x.readJournal(ctx, journalID, func(changes []byte) error {
		if err := forEachChange(changes, buffer.addChange); err != nil || len(buffer.items) < maxSortItems {
			return err
		}
		return spillBuffer()
	})
	if err == nil {
		err = spillBuffer()
	}
	return runs, err
}
