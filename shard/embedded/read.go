package embedded

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"terse/shard"
)

// A page of Scan ends at either bound, whatever its limit. The bound on entries
// limits the time spent skipping tombstones.
const (
	maxPageBytes   = 4 << 20
	maxPageEntries = 10_000
)

// Get implements shard.Store.
func (s *Store) Get(ctx context.Context, key, clusteringKey string) (shard.Row, error) {
	if err := s.beginCall(ctx); err != nil {
		return shard.Row{}, err
	}
	defer s.endCall()
	row := shard.Row{Key: key, ClusteringKey: clusteringKey}
	now := s.now().UnixMilli()
	err := s.readRecord(encodeAddress(key, clusteringKey), func(stored record) {
		if stored.isLive(now) {
			row = stored.toRow(key, clusteringKey, now)
		}
	})
	s.waitForKeySync(key)
	return row, err
}

// readRecord calls visit with the record at address, or the zero record if there is none.
// The record's value is valid only during the call.
func (s *Store) readRecord(address []byte, visit func(record)) error {
	value, closer, err := s.db.Get(address)
	if errors.Is(err, pebble.ErrNotFound) {
		visit(record{})
		return nil
	} else if err != nil {
		return wrapUnavailable(err)
	}
	stored, err := decodeRecord(value)
	if err == nil {
		visit(stored)
	}
	return wrapUnavailable(errors.Join(err, closer.Close()))
}

// Range implements shard.Store.
func (s *Store) Range(ctx context.Context, key string, span shard.Span) ([]shard.Row, error) {
	if err := s.beginCall(ctx); err != nil {
		return nil, err
	}
	defer s.endCall()
	from := encodeAddress(key, span.From)
	to := encodeKeyUpperBound(key)
	if span.To != "" {
		to = encodeAddress(key, span.To)
	}
	var rows []shard.Row
	now := s.now().UnixMilli()
	clusteringKeyOffset := len(from) - len(span.From)
	err := s.iterateEntries(from, to, span.Reverse, func(address, value []byte) (bool, error) {
		stored, err := decodeRecord(value)
		if stored.isLive(now) {
			rows = append(rows, stored.toRow(key, string(address[clusteringKeyOffset:]), now))
		}
		return span.Limit <= 0 || len(rows) < span.Limit, err
	})
	if err != nil {
		return nil, err
	}
	s.waitForKeySync(key)
	return rows, nil
}

// Scan implements shard.Backend. A cursor is the address at which to resume.
func (s *Store) Scan(ctx context.Context, cursor []byte, limit int) (rows []shard.Row, next []byte, err error) {
	if err := s.beginCall(ctx); err != nil {
		return nil, nil, err
	}
	defer s.endCall()
	if len(cursor) == 0 {
		cursor = []byte{rowPrefix}
	} else if cursor[0] != rowPrefix {
		return nil, nil, errors.New("the cursor is not from a scan of an embedded shard")
	}
	now := s.now().UnixMilli()
	var byteCount, entryCount int
	err = s.iterateEntries(cursor, []byte{rowPrefix + 1}, false, func(address, value []byte) (bool, error) {
		if limit > 0 && len(rows) == limit || byteCount >= maxPageBytes || entryCount == maxPageEntries {
			next = slices.Clone(address)
			return false, nil
		}
		byteCount += len(value)
		entryCount++
		stored, err := decodeRecord(value)
		if !stored.isLive(now) {
			return true, err
		}
		key, clusteringKey, err := splitAddress(address)
		rows = append(rows, stored.toRow(key, clusteringKey, now))
		return true, err
	})
	if err != nil {
		return nil, nil, err
	}
	s.waitForAllSyncs()
	return rows, next, nil
}

// An entryVisitor returns whether to continue. key and value are valid only during the call.
type entryVisitor func(key, value []byte) (more bool, err error)

// iterateEntries calls visit for the Pebble entries in [from, to).
func (s *Store) iterateEntries(from, to []byte, reverse bool, visit entryVisitor) error {
	if bytes.Compare(from, to) >= 0 {
		return nil
	}
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return wrapUnavailable(err)
	}
	err = visitEntries(iter, reverse, visit)
	return wrapUnavailable(errors.Join(err, iter.Close()))
}

func visitEntries(iter *pebble.Iterator, reverse bool, visit entryVisitor) error {
	seekStart, advance := iter.First, iter.Next
	if reverse {
		seekStart, advance = iter.Last, iter.Prev
	}
	for isValid := seekStart(); isValid; isValid = advance() {
		value, err := iter.ValueAndErr()
		if err != nil {
			return err
		}
		more, err := visit(iter.Key(), value)
		if err != nil || !more {
			return err
		}
	}
	return nil
}
