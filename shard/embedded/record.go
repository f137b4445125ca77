package embedded

import (
	"encoding/binary"
	"errors"
	"time"

	"terse/shard"
)

// A recordKind identifies the operation that wrote a record. The values are stored.
type recordKind byte

const (
	kindAbsent recordKind = iota
	kindInserted
	kindSwapped
	kindDeleted
)

// tombstoneRetention is how long a deleted or expired row continues to override delayed Inserts.
const tombstoneRetention = 24 * time.Hour

const millisecondsPerSecond = 1000

var errCorrupt = errors.New("a stored row is corrupt")

// A record is the value at an address: a row, or the tombstone of a deleted or expired row.
type record struct {
	kind    recordKind
	version int64
	// deadline is when the row expires or was deleted; zero means never.
	deadline int64
	value    []byte
}

func newRecord(kind recordKind, version int64, row shard.Row, now int64) record {
	r := record{kind: kind, version: version, value: row.Value}
	if row.TTL > 0 {
		r.deadline = now + millisecondsPerSecond*roundUpToSeconds(row.TTL, time.Second)
	}
	return r
}

// roundUpToSeconds converts a positive amount to seconds, given the length of a second in its unit.
func roundUpToSeconds[T ~int64](amount, second T) int64 { return int64((amount-1)/second) + 1 }

func (r record) isLive(now int64) bool {
	return (r.kind == kindInserted || r.kind == kindSwapped) && (r.deadline == 0 || now < r.deadline)
}

// getSweepTime returns when the sweeper must next process r, or 0 for never:
// at the deadline to remove the value, and tombstoneRetention later to remove the record.
func (r record) getSweepTime() int64 {
	if r.deadline == 0 || len(r.value) > 0 {
		return r.deadline
	}
	return r.deadline + tombstoneRetention.Milliseconds()
}

// toRow copies a live record out of Pebble's memory.
func (r record) toRow(key, clusteringKey string, now int64) shard.Row {
	row := shard.Row{
		Key:           key,
		ClusteringKey: clusteringKey,
		Value:         append([]byte(nil), r.value...),
		Version:       r.version,
	}
	if r.deadline != 0 {
		row.TTL = time.Duration(roundUpToSeconds(r.deadline-now, millisecondsPerSecond)) * time.Second
	}
	return row
}

const maxRecordHeaderSize = 1 + 2*binary.MaxVarintLen64

func (r record) appendHeader(b []byte) []byte {
	b = binary.AppendUvarint(append(b, byte(r.kind)), uint64(r.version))
	return binary.AppendUvarint(b, uint64(r.deadline))
}

// decodeRecord returns a record whose value points into b.
func decodeRecord(b []byte) (record, error) {
	if len(b) == 0 || recordKind(b[0]) == kindAbsent || recordKind(b[0]) > kindDeleted {
		return record{}, errCorrupt
	}
	version, versionSize := binary.Uvarint(b[1:])
	if versionSize <= 0 {
		return record{}, errCorrupt
	}
	deadline, deadlineSize := binary.Uvarint(b[1+versionSize:])
	if deadlineSize <= 0 {
		return record{}, errCorrupt
	}
	return record{
		kind:     recordKind(b[0]),
		version:  int64(version),
		deadline: int64(deadline),
		value:    b[1+versionSize+deadlineSize:],
	}, nil
}
