package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"terse/shard"
)

const (
	// A writer keeps openJournalCount journals on different shards, so that it can
	// write during the loss of any one shard, even the control shard.
	openJournalCount = 2
	// maxJournalSize bounds a journal that cannot be replaced while the control shard is down.
	maxJournalSize = 128 << 20
	// maxPostingsPerRow keeps a journal row far below shard.MaxValueSize.
	maxPostingsPerRow = 2000
	// maxQueuedDeletes bounds memory. A dropped deletion is repeated by the next reader.
	maxQueuedDeletes = 1 << 16
	// typicalPostingSize presizes the buffer of a journal row.
	typicalPostingSize = 64
	// rowsPerRead is the page size for reading a journal or a run's directory.
	rowsPerRead = 256
)

var (
	errNoJournal = fmt.Errorf(
		"%w: write index entries: none of %d open journals is below %d bytes and on a healthy shard",
		shard.ErrUnavailable, openJournalCount, maxJournalSize)
	errLeaseExpired = fmt.Errorf("%w: write index entries: this node's index lease has expired", shard.ErrUnavailable)
)

// A journal is a store key whose rows are unsorted batches of changes. It is in
// the manifest before its first write, and is flushed only after its last.
type journal struct {
	journalRef
	rowCount, size int
	firstWriteAt   time.Time
	writes         sync.WaitGroup            // in flight
	unsealedAt     atomic.Pointer[time.Time] // a time at which the journal had no seal
}

// Add stores postings, in one write with those of concurrent callers.
func (x *Index) Add(postings ...Posting) error {
	for chunk := range slices.Chunk(postings, maxPostingsPerRow) {
		if err := x.addBatcher.Submit(chunk...); err != nil {
			return err
		}
	}
	return nil
}

// AddWithRows stores postings and the caller's rows in one Insert. If it fails, either
// may have been stored without the other.
func (x *Index) AddWithRows(ctx context.Context, postings []Posting, rows []shard.Row) error {
	buffer := make([]byte, 0, typicalPostingSize*len(postings))
	return x.appendToJournal(ctx, encodeChanges(buffer, postings, false), rows)
}

// DeleteAsync queues the deletion of postings. It is lost if this node fails before its next maintenance step.
func (x *Index) DeleteAsync(postings ...Posting) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.queuedDeletes) < maxQueuedDeletes {
		x.queuedDeletes = append(x.queuedDeletes, postings...)
	}
}

func (x *Index) writeQueuedDeletes(ctx context.Context) error {
	x.mu.Lock()
	postings := x.queuedDeletes
	x.queuedDeletes = nil
	x.mu.Unlock()
	for chunk := range slices.Chunk(postings, maxPostingsPerRow) {
		if err := x.appendToJournal(ctx, encodeChanges(nil, chunk, true), nil); err != nil {
			return err
		}
	}
	return nil
}

// appendToJournal inserts changes and rows, and returns nil only if a flush will include changes.
func (x *Index) appendToJournal(ctx context.Context, changes []byte, rows []shard.Row) error {
	j, rowNumber := x.beginWrite(len(changes))
	if j == nil {
		return errNoJournal
	}
	defer j.writes.Done()
	row := shard.Row{
		Key:           j.ID.storeKey(),
		ClusteringKey: string(binary.BigEndian.AppendUint32(nil, uint32(rowNumber))),
		Value:         changes,
	}
	if err := x.store.Insert(ctx, append(rows, row)...); err != nil {
		return err
	}
	if held := x.currentLease(); held.writer != j.Writer || !held.isValid() {
		return errLeaseExpired
	}
	return x.checkUnsealed(ctx, j)
}

// beginWrite reserves a row in the first writable journal, or returns nil.
func (x *Index) beginWrite(size int) (j *journal, rowNumber int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, j := range x.journals {
		if j.size >= maxJournalSize || !x.isWritable(j) {
			continue
		}
		if j.rowCount == 0 {
			j.firstWriteAt = time.Now()
		}
		j.rowCount++
		j.size += size
		j.writes.Add(1)
		return j, j.rowCount
	}
	return nil, 0
}

// isWritable requires x.mu.
func (x *Index) isWritable(j *journal) bool {
	return j.Writer == x.lease.writer && !x.lease.lost && x.options.IsHealthy(j.ID.storeKey())
}

// needsRotation requires x.mu.
func (x *Index) needsRotation(j *journal) bool {
	isFull := j.size >= x.tuning.flushSize || j.rowCount >= x.tuning.flushRowCount
	isOld := j.rowCount > 0 && time.Since(j.firstWriteAt) >= x.tuning.flushAge
	return !x.isWritable(j) || isFull || isOld
}

// rotateJournals replaces the journals that need it, and waits for their last writes.
func (x *Index) rotateJournals(ctx context.Context) (rotated bool, err error) {
	x.mu.Lock()
	previous := x.journals
	writer := x.lease.writer
	next := slices.DeleteFunc(slices.Clone(previous), x.needsRotation)
	x.mu.Unlock()

	var createdRefs []journalRef
	for len(next) < openJournalCount {
		avoidedShard := ""
		if len(next) > 0 {
			avoidedShard = x.options.GetShard(next[0].ID.storeKey())
		}
		created := &journal{journalRef: journalRef{ID: x.generateID(avoidedShard), Writer: writer}}
		created.unsealedAt.Store(new(time.Now())) // no node can seal it before the manifest lists it
		next = append(next, created)
		createdRefs = append(createdRefs, created.journalRef)
	}
	if len(createdRefs) == 0 {
		return false, nil
	}
	_, err = x.updateManifest(ctx, func(m *manifest) bool {
		m.Journals = append(m.Journals, createdRefs...)
		return true
	})
	if err != nil {
		return false, err
	}
	x.mu.Lock()
	x.journals = next
	x.mu.Unlock()
	for _, j := range previous {
		if !slices.Contains(next, j) {
			j.writes.Wait()
		}
	}
	return true, nil
}

func (x *Index) isOpen(ref journalRef) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(x.journals, func(j *journal) bool { return j.journalRef == ref })
}

// readJournal calls handleRow with the value of each row.
func (x *Index) readJournal(ctx context.Context, journalID storageID, handleRow func(changes []byte) error) error {
	for row, err := range shard.IterateRows(ctx, x.store, journalID.storeKey(), shard.Span{Limit: rowsPerRead}) {
		if err != nil {
			return err
		}
		if err := handleRow(row.Value); err != nil {
			return err
		}
	}
	return nil
}
