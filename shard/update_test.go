package shard_test

import (
	"errors"
	"sync"
	"testing"

	"terse/shard"
	"terse/shard/storetest"
)

func TestUpdateAppliesEveryConcurrentChange(t *testing.T) {
	const writerCount = 50
	store := storetest.NewEmbedded(t)
	var writers sync.WaitGroup
	for range writerCount {
		writers.Go(func() {
			row, err := shard.Update(t.Context(), store, "k", "", func(row *shard.Row) error {
				row.Value = append(row.Value, 'x')
				return nil
			})
			if err != nil || row.Version != int64(len(row.Value)) {
				t.Errorf("Update = %+v, %v; expected the row as stored", row, err)
			}
		})
	}
	writers.Wait()
	if row, err := store.Get(t.Context(), "k", ""); err != nil || len(row.Value) != writerCount {
		t.Errorf("Get = %+v, %v; expected %d changes", row, err, writerCount)
	}
}

func TestUpdateWritesNothingAfterCallbackError(t *testing.T) {
	store := storetest.NewEmbedded(t)
	errRejected := errors.New("rejected")
	for callbackErr, expectedErr := range map[error]error{shard.ErrUnchanged: nil, errRejected: errRejected} {
		row, err := shard.Update(t.Context(), store, "k", "", func(row *shard.Row) error {
			row.Value = []byte("discarded")
			return callbackErr
		})
		if !errors.Is(err, expectedErr) || row.Value != nil {
			t.Errorf("after %v: Update = %+v, %v; expected no value and %v", callbackErr, row, err, expectedErr)
		}
		if row, err := store.Get(t.Context(), "k", ""); err != nil || row.Exists() {
			t.Errorf("after %v: Get = %+v, %v; expected no row", callbackErr, row, err)
		}
	}
}
