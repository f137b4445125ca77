package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"terse/internal/link"
	"terse/keygen"
	"terse/shard"
)

// maxParallelBlocks overlaps the inserts of consecutive blocks, and bounds their memory.
const maxParallelBlocks = 4

// loadRows stores every row of the file. Nodes follow the control tables even during a
// restore, so a table's row is overwritten only after all earlier rows, to which it may refer.
func (j *restoreJob) loadRows(ctx context.Context) error {
	for {
		overwrites, err := j.insertUntilOverwrites(ctx)
		if err != nil || len(overwrites) == 0 {
			return err
		}
		for _, row := range overwrites {
			if err := j.overwriteRow(ctx, row); err != nil {
				return err
			}
		}
	}
}

// insertUntilOverwrites inserts blocks concurrently, through the end of the file or the
// first block with rows to overwrite. It returns those rows.
func (j *restoreJob) insertUntilOverwrites(ctx context.Context) (overwrites []shard.Row, err error) {
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.SetLimit(maxParallelBlocks)
	for len(overwrites) == 0 && err == nil && writeCtx.Err() == nil {
		var rows, inserts []shard.Row
		rows, err = j.file.readRows(j.deps.Now())
		if err == nil && !j.options.OneTimeLinks {
			err = j.oneTimeLinks.TrackRows(rows)
		}
		inserts, overwrites = j.partitionRows(rows)
		writes.Go(func() error { return j.insertRows(writeCtx, inserts) })
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return overwrites, cmp.Or(writes.Wait(), err, context.Cause(ctx))
}

// partitionRows separates the rows for unused addresses, plus the rows derived from
// them, from those that must overwrite this cluster's own. It reuses the array of rows.
func (j *restoreJob) partitionRows(rows []shard.Row) (inserts, overwrites []shard.Row) {
	var derived []shard.Row
	inserts = rows[:0]
	for _, row := range rows {
		kind := classifyKey(row.Key)
		switch {
		case kind == kindLocal || kind == kindDerived:
			continue
		case kind == kindOverwrite || kind == kindAfterScan && !strings.HasPrefix(row.Key, blocklistPrefix):
			overwrites = append(overwrites, row)
			continue
		case kind == kindAuditEvent:
			row.Version = j.eventVersion
		case kind == kindPaste && !j.options.OneTimePastes:
			var keep bool
			row, keep = j.oneTimeFilter.FilterRow(row, j.deps.Now())
			if !keep {
				continue
			}
		}
		derived = j.pasteIndexer.AppendDerivedRows(derived, row)
		if id, ok := link.ParseRowID(row); ok && id >= j.firstUnleasedID {
			derived = append(derived, keygen.NewReservationRow(id))
		}
		inserts = append(inserts, row)
	}
	return append(inserts, derived...), overwrites
}

func (j *restoreJob) insertRows(ctx context.Context, rows []shard.Row) error {
	if err := retryWithBackoff(ctx, func() error { return j.deps.Store.Insert(ctx, rows...) }); err != nil {
		return err
	}
	return retryWithBackoff(ctx, func() error { return j.deps.Reindex(rows) })
}

// overwriteRow increments the stored version and ignores restored.Version, so that
// every node's copy of a control table accepts the new value.
func (j *restoreJob) overwriteRow(ctx context.Context, restored shard.Row) error {
	overwrite := func(row *shard.Row) (err error) {
		value := restored.Value
		if restored.Key == auditHeadKey && row.Exists() {
			value, err = mergeAuditHeads(value, row.Value)
			if err != nil {
				return err
			}
		}
		if row.Exists() && bytes.Equal(row.Value, value) {
			return shard.ErrUnchanged
		}
		row.Value = value
		row.TTL = restored.TTL
		return nil
	}
	return retryWithBackoff(ctx, func() error {
		_, err := shard.Update(ctx, j.deps.Store, restored.Key, restored.ClusteringKey, overwrite)
		return err
	})
}

// mergeAuditHeads returns the restored head of the audit trail, advanced past the
// sequence numbers that this cluster has used, because their rows would hide new events.
func mergeAuditHeads(restoredValue, currentValue []byte) ([]byte, error) {
	var restored, current struct {
		NextSequence      uint64         `json:"next"`
		RetentionSegments jsontext.Value `json:"eras"`
	}
	err := errors.Join(json.Unmarshal(restoredValue, &restored), json.Unmarshal(currentValue, &current))
	if err != nil {
		return nil, err
	}
	restored.NextSequence = max(restored.NextSequence, current.NextSequence)
	return json.Marshal(restored)
}
