package control

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/retry"
	"terse/internal/wire"
	"terse/shard"
)

const (
	// tableReloadInterval bounds how long nodes miss a write that was never published.
	tableReloadInterval = time.Minute
	// tablePageSize is the row count of one read during a reload.
	tablePageSize = 1000
)

// A Table is a small set of records, such as tokens or domains, that is stored on
// the control shard and fully mirrored in every node's memory. A writer:
//
//  1. writes the row with CompareAndSwap;
//  2. publishes the record's ID and version in the log;
//  3. waits at a barrier until every node has reloaded the row.
//
// A removed record keeps an empty row, so that its version never decreases.
//
// Values are shared between readers and must not be modified.
type Table[T any] struct {
	node       *Node
	key, topic string

	mergeMu sync.Mutex
	mirror  atomic.Pointer[map[string]tableRecord[T]] // copied on write
}

type tableRecord[T any] struct {
	value   T
	version int64
	exists  bool
}

// NewTable returns the table of that name. Call it before node.Start.
func NewTable[T any](node *Node, name string) *Table[T] {
	t := &Table[T]{node: node, key: shard.ControlPrefix + "table/" + name, topic: name}
	t.mirror.Store(&map[string]tableRecord[T]{})
	node.Follow(t.topic, t)
	node.tables[t.key] = t
	return t
}

// TableKeys returns the store key of every table.
func (n *Node) TableKeys() []string { return slices.Sorted(maps.Keys(n.tables)) }

// ReloadTables reloads every table, which picks up writes that were never published.
func (n *Node) ReloadTables(ctx context.Context) (err error) {
	for _, table := range n.tables {
		err = errors.Join(err, table.Reset(ctx))
	}
	return err
}

// reloadTablesPeriodically covers writers that died between their write and its publication.
func (n *Node) reloadTablesPeriodically(ctx context.Context) {
	for retry.Sleep(ctx, tableReloadInterval) == nil {
		reloadCtx, cancel := context.WithTimeout(ctx, callTimeout)
		if err := n.ReloadTables(reloadCtx); err != nil {
			n.options.Log.Debug("cannot reload a table", "error", err)
		}
		cancel()
	}
}

// Get returns a record from memory.
func (t *Table[T]) Get(id string) (T, bool) {
	record := (*t.mirror.Load())[id]
	return record.value, record.exists
}

// Len returns the number of records in memory, including removed ones.
func (t *Table[T]) Len() int { return len(*t.mirror.Load()) }

// All yields the records in memory, ordered by id.
func (t *Table[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		mirror := *t.mirror.Load()
		for _, id := range slices.Sorted(maps.Keys(mirror)) {
			if record := mirror[id]; record.exists && !yield(id, record.value) {
				return
			}
		}
	}
}

// Load returns a record from the store.
func (t *Table[T]) Load(ctx context.Context, id string) (T, bool, error) {
	row, err := t.node.store.Get(ctx, t.key, id)
	if err == nil {
		err = t.mergeRows(row)
	}
	value, exists := t.Get(id)
	return value, exists, err
}

// Update calls modify to edit or create a record, as shard.Update does, and waits
// at a barrier. It waits even if modify returns shard.ErrUnchanged, because an
// earlier attempt may have failed before its barrier.
func (t *Table[T]) Update(
	ctx context.Context, id string, modify func(value *T, exists bool) error,
) (T, Outcome, error) {
	return t.writeRecord(ctx, id, func(row *shard.Row) error {
		record, err := t.decodeRow(*row)
		if err != nil {
			return err
		}
		if err := modify(&record.value, record.exists); err != nil {
			return err
		}
		row.Value, err = json.Marshal(record.value)
		return err
	})
}

// Remove deletes a record, if it exists, and waits at a barrier.
func (t *Table[T]) Remove(ctx context.Context, id string) (Outcome, error) {
	_, outcome, err := t.writeRecord(ctx, id, func(row *shard.Row) error {
		if len(row.Value) == 0 {
			return shard.ErrUnchanged
		}
		row.Value = nil
		return nil
	})
	return outcome, err
}

func (t *Table[T]) writeRecord(ctx context.Context, id string, modify func(*shard.Row) error) (T, Outcome, error) {
	var zero T
	row, err := shard.Update(ctx, t.node.store, t.key, id, modify)
	if err != nil {
		return zero, Outcome{}, err
	}
	position, err := t.node.Publish(ctx, t.topic, wire.AppendBytes(wire.AppendInt(nil, row.Version), id))
	if err != nil {
		return zero, Outcome{}, err
	}
	record, err := t.decodeRow(row)
	return record.value, t.node.AwaitBarrier(ctx, position), err
}

// Reset implements Follower.
func (t *Table[T]) Reset(ctx context.Context) error {
	var rows []shard.Row
	for row, err := range shard.IterateRows(ctx, t.node.store, t.key, shard.Span{Limit: tablePageSize}) {
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	return t.mergeRows(rows...)
}

// Apply implements Follower.
func (t *Table[T]) Apply(ctx context.Context, _ Position, body []byte) error {
	fields := wire.NewReader(body)
	version := fields.Int()
	id := fields.Text()
	if version <= (*t.mirror.Load())[id].version {
		return nil
	}
	_, _, err := t.Load(ctx, id)
	return err
}

// mergeRows copies to the mirror those rows that have a higher version than it has.
func (t *Table[T]) mergeRows(rows ...shard.Row) error {
	t.mergeMu.Lock()
	defer t.mergeMu.Unlock()
	mirror := *t.mirror.Load()
	rows = slices.DeleteFunc(rows, func(row shard.Row) bool { return row.Version <= mirror[row.ClusteringKey].version })
	if len(rows) == 0 {
		return nil
	}
	mirror = maps.Clone(mirror)
	for _, row := range rows {
		record, err := t.decodeRow(row)
		if err != nil {
			return err
		}
		mirror[row.ClusteringKey] = record
	}
	t.mirror.Store(&mirror)
	return nil
}

func (t *Table[T]) decodeRow(row shard.Row) (tableRecord[T], error) {
	record := tableRecord[T]{version: row.Version, exists: len(row.Value) > 0}
	if record.exists {
		if err := json.Unmarshal(row.Value, &record.value); err != nil {
			return record, fmt.Errorf("reading %s %q: %w", t.topic, row.ClusteringKey, err)
		}
	}
	return record, nil
}
