package shard

import (
	"context"
	"errors"
)

// ErrUnchanged is returned by Update's callback to skip the write.
var ErrUnchanged = errors.New("unchanged")

// Update is a read-modify-write loop. It reads a row, calls modify to edit its
// Value and TTL, and writes it with CompareAndSwap, retrying on ErrConflict. It
// returns the row as stored, or any error from modify other than ErrUnchanged.
func Update(ctx context.Context, store Store, key, clusteringKey string, modify func(row *Row) error) (Row, error) {
	for {
		stored, err := store.Get(ctx, key, clusteringKey)
		if err != nil {
			return Row{}, err
		}
		row := stored
		err = modify(&row)
		if errors.Is(err, ErrUnchanged) {
			return stored, nil
		}
		if err != nil {
			return Row{}, err
		}
		if err := store.CompareAndSwap(ctx, row); !errors.Is(err, ErrConflict) {
			row.Version++
			return row, err
		}
	}
}
