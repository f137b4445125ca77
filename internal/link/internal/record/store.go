package record

import (
	"context"
	"time"

	"terse/keygen"
	"terse/shard"
)

// A Store accesses the rows of links by name, bypassing the caches and the index.
type Store struct {
	rows      shard.Store
	keys      *keygen.Generator
	isHealthy func(key string) bool
}

// NewStore returns a Store. isHealthy reports whether the shard of a store key is responding.
func NewStore(rows shard.Store, keys *keygen.Generator, isHealthy func(key string) bool) *Store {
	return &Store{rows: rows, keys: keys, isHealthy: isHealthy}
}

// GetRow reads the row of the link with this name, which may not exist.
func (s *Store) GetRow(ctx context.Context, name Name) (shard.Row, error) {
	key, clusteringKey := Locate(s.keys, name)
	return s.rows.Get(ctx, key, clusteringKey)
}

// InsertIfAbsent stores r under name, or returns shard.ErrConflict if the row exists.
func (s *Store) InsertIfAbsent(ctx context.Context, name Name, r *Record) error {
	key, clusteringKey := Locate(s.keys, name)
	return s.rows.CompareAndSwap(ctx, shard.Row{Key: key, ClusteringKey: clusteringKey, Value: r.Encode()})
}

// AllocateIDs returns count unused IDs, preferring blocks on healthy shards.
func (s *Store) AllocateIDs(ctx context.Context, count int) ([]keygen.ID, error) {
	return s.keys.AllocateIDs(ctx, count, func(block uint64) bool { return s.isHealthy(formatBlockKey(block)) })
}

// ReserveKey ensures that the generator never issues the key of name, which a caller
// chose. isReserved is false if the generator may already have issued it.
func (s *Store) ReserveKey(ctx context.Context, name Name) (isReserved bool, err error) {
	id, isGeneratable := s.keys.ParseKey(name.Key())
	if !isGeneratable {
		return true, nil
	}
	return s.keys.ReserveID(ctx, id)
}

// GetUseCount returns how much of its click limit r, stored under name, has consumed.
func (s *Store) GetUseCount(ctx context.Context, name Name, r *Record) (int64, error) {
	if r.MaxClicks == 0 {
		return 0, nil
	}
	row, err := s.rows.Get(ctx, FormatUsesKey(r.FormatSubject(name)), "")
	return DecodeUseCount(row), err
}

// RaiseUseCount sets the use count of subject to at least useCount. It keeps the
// retry tokens that have not expired at now.
func (s *Store) RaiseUseCount(ctx context.Context, subject string, useCount int64, now time.Time) error {
	if useCount == 0 {
		return nil
	}
	_, err := shard.Update(ctx, s.rows, FormatUsesKey(subject), "", func(row *shard.Row) error {
		uses, err := DecodeUses(*row, now)
		if err != nil {
			return err
		}
		if uses.useCount >= useCount {
			return shard.ErrUnchanged
		}
		uses.useCount = useCount
		row.Value = uses.Encode()
		return nil
	})
	return err
}
