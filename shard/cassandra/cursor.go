package cassandra

import (
	"encoding/binary"
	"errors"
	"math"
)

// A scanPosition is where a scan resumes. It consists only of a token and keys, so any
// host can resume it at any time. Cassandra's paging state is unsuitable, because
// it ends a query after 2^31 rows.
type scanPosition struct {
	token int64
	// key and clusteringKey identify the last row read. If key is empty, all rows of token have been read.
	key, clusteringKey string
	// windowShift limits one query to 2^-windowShift of the token ring. Cassandra
	// aborts a query that reads too many tombstones, as there are after resharding.
	windowShift uint8
}

// A cursor is an encoded scanPosition:
//
//	uint64(token) uint8(windowShift) uint16(len(key)) key clusteringKey
const (
	cursorShiftOffset     = 8
	cursorKeyLengthOffset = cursorShiftOffset + 1
	cursorHeaderSize      = cursorKeyLengthOffset + 2
)

var errInvalidCursor = errors.New("the cursor is not from a scan of Cassandra")

func (p scanPosition) encode() []byte {
	cursor := append(binary.BigEndian.AppendUint64(nil, uint64(p.token)), p.windowShift)
	cursor = binary.BigEndian.AppendUint16(cursor, uint16(len(p.key)))
	return append(append(cursor, p.key...), p.clusteringKey...)
}

func decodePosition(cursor []byte) (scanPosition, error) {
	if len(cursor) == 0 {
		return scanPosition{token: math.MinInt64}, nil // no key hashes to this token
	}
	if len(cursor) < cursorHeaderSize {
		return scanPosition{}, errInvalidCursor
	}
	windowShift := cursor[cursorShiftOffset]
	keyLength := int(binary.BigEndian.Uint16(cursor[cursorKeyLengthOffset:]))
	keys := string(cursor[cursorHeaderSize:])
	if windowShift > maxWindowShift || keyLength > len(keys) {
		return scanPosition{}, errInvalidCursor
	}
	return scanPosition{
		token:         int64(binary.BigEndian.Uint64(cursor)),
		key:           keys[:keyLength],
		clusteringKey: keys[keyLength:],
		windowShift:   windowShift,
	}, nil
}

// getWindowEnd returns the last token that the next query covers.
func (p scanPosition) getWindowEnd() int64 {
	remainingTokens := uint64(math.MaxInt64 - p.token)
	return p.token + int64(min(remainingTokens, math.MaxUint64>>p.windowShift))
}
