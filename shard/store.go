// Package shard defines Store, the storage interface that every feature is
// written on. Services call the Store of package cluster, which routes each key
// to one shard's Backend: package embedded or package cassandra.
package shard

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A Row is a versioned value at the address (Key, ClusteringKey). Both are
// arbitrary bytes, and Key is never empty. Rows with the same Key are stored
// together, ordered by ClusteringKey, and are cheap to write in one call.
// Callers must bound the amount of data under each Key.
type Row struct {
	Key, ClusteringKey string
	Value              []byte
	// Version is 0 for an absent row.
	Version int64
	// TTL is the remaining lifetime, rounded up to a second. 0 means no expiry.
	TTL time.Duration
}

// Exists reports whether the row was found in the store.
func (r Row) Exists() bool { return r.Version > 0 }

// A Span selects the clustering keys in [From, To) under one key. An empty To
// means no upper bound, and a Limit of 0 means no limit.
type Span struct {
	From, To string
	Limit    int
	Reverse  bool
}

// A Store holds rows. An acknowledged write is synced to disk and visible to
// every node. A write that fails with anything but ErrConflict may still take
// effect, even after it returns. There are no transactions across rows.
type Store interface {
	// Get returns the row at (key, clusteringKey). An absent row is returned with
	// its address and Version 0, so that it can be passed to CompareAndSwap.
	Get(ctx context.Context, key, clusteringKey string) (Row, error)

	// Range returns the rows of key within span, ordered by clustering key.
	Range(ctx context.Context, key string, span Span) ([]Row, error)

	// Insert is a blind write, with no read and no transaction. It is for values
	// that cannot conflict: all Inserts with the same address and Version (0 means
	// 1) must have the same Value. Among Inserts the highest Version wins, and
	// every Insert loses to any CompareAndSwap or Delete, even an earlier one.
	// An expired row still hides Inserts up to its Version. Rows with the same
	// Key that total less than 256 KiB are written atomically.
	Insert(ctx context.Context, rows ...Row) error

	// CompareAndSwap stores row.Value and row.TTL as version row.Version+1 if the
	// stored version is still row.Version, and otherwise returns ErrConflict.
	CompareAndSwap(ctx context.Context, row Row) error

	// Delete removes rows permanently. Their addresses must not be reused, because
	// a later write there may be silently lost. To free an address for reuse,
	// call CompareAndSwap with a short TTL instead.
	Delete(ctx context.Context, key string, clusteringKeys ...string) error
}

// A Backend is the Store of one shard.
type Backend interface {
	Store

	// Scan returns a page of about limit rows, fewer if they are large, and the
	// cursor of the next page. A scan starts and ends with an empty cursor, and a
	// page may be empty before the end. Cursors remain valid across restarts. Every
	// row that exists throughout a scan is returned at least once.
	Scan(ctx context.Context, cursor []byte, limit int) (rows []Row, next []byte, err error)

	Close() error
}

// MaxValueSize is the size in bytes of the largest value that every back end accepts.
const MaxValueSize = 4 << 20

var (
	// ErrConflict means that CompareAndSwap found another version and changed nothing.
	ErrConflict = errors.New("the row has changed")
	// ErrUnavailable is wrapped by the error of every call that a store could not serve.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrFull is wrapped when a store has no disk space for a write.
	ErrFull = errors.New("the disk is full")
)

// ControlPrefix starts the keys that are stored on the control shard instead of being hashed.
const ControlPrefix = "!"

// IsControlKey reports whether key is stored on the control shard.
func IsControlKey(key string) bool { return strings.HasPrefix(key, ControlPrefix) }
