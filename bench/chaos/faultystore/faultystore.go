// Package faultystore has the defective Store that a chaos mutation compiles into the nodes.
// It is separate from faultinject, which package shard and its dependencies must be able to import.
package faultystore

import (
	"context"
	"errors"

	"terse/shard"
)

// ConflictIgnoringStore is a Store whose CompareAndSwap hides conflicts.
type ConflictIgnoringStore struct{ shard.Store }

// CompareAndSwap returns nil instead of shard.ErrConflict.
func (c ConflictIgnoringStore) CompareAndSwap(ctx context.Context, row shard.Row) error {
	if err := c.Store.CompareAndSwap(ctx, row); !errors.Is(err, shard.ErrConflict) {
		return err
	}
	return nil
}
