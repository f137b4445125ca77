package cassandra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"terse/shard"
)

// Store is a shard.Backend on one keyspace.
//
// Cassandra keeps the write with the highest timestamp, so timestamps give
// the three kinds of write their precedence, in whatever order they arrive:
//
//	Operation       Timestamp               Mechanism
//	Insert          the row's version       a quorum write, with no read
//	CompareAndSwap  the Paxos ballot's time a lightweight transaction
//	Delete          deleteTimestamp         a quorum write
//
// Rows are written with UPDATE. An INSERT adds a row marker, which would
// outlive a later TTL and make the row appear to exist.
type Store struct {
	session  *gocql.Session
	dialer   *dialer
	cql      statements
	identity string
	isHedged bool // the cluster has a second host to try
	locks    partitionLocks
	now      func() time.Time
}

var _ shard.Backend = (*Store)(nil)

// Identity is the same for every Store on this keyspace, whichever hosts it
// connects through, and differs from that of any other keyspace.
func (s *Store) Identity() string { return s.identity }

// Close closes the connections.
func (s *Store) Close() error {
	s.session.Close()
	return nil
}

// newIdempotentQuery returns a query that is safe to repeat on another host.
func (s *Store) newIdempotentQuery(ctx context.Context, key, statement string, values ...any) *gocql.Query {
	query := s.session.Query(statement, values...).WithContext(ctx).RoutingKey([]byte(key)).
		Idempotent(true).RetryPolicy(nextHostRetryPolicy{})
	if s.isHedged {
		query.SetSpeculativeExecutionPolicy(hedgingPolicy)
	}
	return query
}

// Get implements shard.Store.
func (s *Store) Get(ctx context.Context, key, clusteringKey string) (shard.Row, error) {
	var stored record
	iter := s.newIdempotentQuery(ctx, key, s.cql.get, key, clusteringKey).Iter()
	iter.Scan(stored.getScanTargets()...)
	if err := iter.Close(); err != nil {
		return shard.Row{}, wrapUnavailable(err)
	}
	if row, exists := stored.toRow(key, s.now); exists {
		return row, nil
	}
	return shard.Row{Key: key, ClusteringKey: clusteringKey}, nil
}

// Range implements shard.Store.
func (s *Store) Range(ctx context.Context, key string, span shard.Span) ([]shard.Row, error) {
	values := []any{key, span.From}
	if span.To != "" {
		if span.To <= span.From {
			return nil, nil
		}
		values = append(values, span.To)
	}
	statement := s.cql.ranges[rangeShape{bounded: span.To != "", reverse: span.Reverse}]
	var (
		rows   []shard.Row
		stored record
	)
	pager := pager{
		pageSize:      maxPageRows,
		remainingRows: span.Limit,
		destination:   &stored,
		scanTargets:   stored.getScanTargets(),
	}
	newQuery := func() *gocql.Query { return s.newIdempotentQuery(ctx, key, statement, values...) }
	_, err := pager.readRows(newQuery, func() bool {
		if row, exists := stored.toRow(key, s.now); exists {
			rows = append(rows, row)
		}
		return span.Limit <= 0 || len(rows) < span.Limit
	})
	if err != nil {
		return nil, wrapUnavailable(err)
	}
	return rows, nil
}

// CompareAndSwap implements shard.Store.
func (s *Store) CompareAndSwap(ctx context.Context, row shard.Row) error {
	if err := s.checkWrite(row); err != nil {
		return err
	}
	return s.locks.runTransaction(ctx, row, func() error { return s.executeCompareAndSwap(ctx, row) })
}

func (s *Store) executeCompareAndSwap(ctx context.Context, row shard.Row) (err error) {
	var applied bool
	if row.Version == 0 {
		applied, err = s.createIfAbsent(ctx, row)
	} else {
		applied, err = s.newTransaction(ctx, s.cql.updateIfVersion, row, row.Version).ScanCAS(new(int64))
	}
	if err == nil && !applied {
		return shard.ErrConflict
	}
	return wrapUnavailable(err)
}

// createIfAbsent also replaces a row that is still stored but has expired by its column "expires".
func (s *Store) createIfAbsent(ctx context.Context, row shard.Row) (applied bool, err error) {
	var stored record
	statement := s.cql.updateIfVersionAndExpiry
	applied, err = s.newTransaction(ctx, statement, row, nil, nil).ScanCAS(&stored.version, &stored.expires)
	if err != nil || applied || !stored.isExpired(s.now) {
		return applied, err
	}
	return s.newTransaction(ctx, statement, row, stored.version, stored.expires).ScanCAS(new(int64), new(int64))
}

// newTransaction sets no retry policy: a retry would report the first attempt's write as a conflict.
func (s *Store) newTransaction(ctx context.Context, statement string, row shard.Row, conditions ...any) *gocql.Query {
	ttl, expires := encodeTTL(row.TTL, s.now)
	values := []any{ttl, toNonNullBlob(row.Value), row.Version + 1, expires, row.Key, row.ClusteringKey}
	values = append(values, conditions...)
	return s.session.Query(statement, values...).WithContext(ctx).RoutingKey([]byte(row.Key))
}

// Delete implements shard.Store.
func (s *Store) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	if err := s.checkWrite(); err != nil {
		return err
	}
	for chunk := range slices.Chunk(clusteringKeys, maxBatchRows) {
		if err := s.newIdempotentQuery(ctx, key, s.cql.delete, key, slices.Clone(chunk)).Exec(); err != nil {
			return wrapUnavailable(err)
		}
	}
	return nil
}

func (s *Store) checkWrite(rows ...shard.Row) error {
	for _, row := range rows {
		if row.Key == "" {
			return errors.New("the row's key is empty")
		}
		if len(row.Value) > shard.MaxValueSize {
			return fmt.Errorf("a value of %d bytes exceeds the limit of %d", len(row.Value), shard.MaxValueSize)
		}
	}
	return wrapUnavailable(s.dialer.getUnsyncedError())
}

// toNonNullBlob keeps an empty value from being bound as null, which would delete it.
func toNonNullBlob(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}
