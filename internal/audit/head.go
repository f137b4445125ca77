package audit

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"terse/shard"
)

const (
	headKey              = shard.ControlPrefix + "audit"
	blockSize            = 256 // events under one store key
	segmentsPerRetention = 32  // so an event outlives its retention by at most 1/16
)

// The trailHead assigns sequence numbers, and records which are still stored.
type trailHead struct {
	Next     uint64             `json:"next"`
	Segments []retentionSegment `json:"eras"`
}

// A retentionSegment is the events with sequence numbers in [From, To). They expire
// together, so a reader never scans expired ones.
type retentionSegment struct {
	From    uint64 `json:"from"`
	To      uint64 `json:"to"`
	Expires int64  `json:"expires"` // Unix seconds
}

// decodeHead returns the head without the segments that have expired.
func decodeHead(row shard.Row, now time.Time) (h trailHead, err error) {
	if row.Exists() {
		if err := json.Unmarshal(row.Value, &h); err != nil {
			return h, fmt.Errorf("decode the audit trail head: %w", err)
		}
	}
	h.Segments = slices.DeleteFunc(h.Segments, func(segment retentionSegment) bool {
		return segment.Expires <= now.Unix()
	})
	return h, nil
}

// reserveSequences returns the first of count new sequence numbers, and when their events expire.
func (h *trailHead) reserveSequences(
	count int, now time.Time, retention time.Duration,
) (first uint64, expires time.Time) {
	earliest := now.Add(retention).Unix()
	length := int64(retention.Seconds()) / segmentsPerRetention
	// Twice the length is allowed, so that a node with a slower clock does not start its own segment.
	canExtend := func(segment retentionSegment) bool {
		return segment.To == h.Next && earliest < segment.Expires && segment.Expires <= earliest+2*length
	}
	if len(h.Segments) == 0 || !canExtend(h.Segments[len(h.Segments)-1]) {
		h.Segments = append(h.Segments, retentionSegment{From: h.Next, Expires: earliest + length})
	}
	current := &h.Segments[len(h.Segments)-1]
	first = h.Next
	h.Next += uint64(count)
	current.To = h.Next
	return first, time.Unix(current.Expires, 0)
}

// findRangeBelow returns the highest stored sequence numbers below end that share a block, as
// [from, to). It is empty when there are none.
func (h *trailHead) findRangeBelow(end uint64) (from, to uint64) {
	for _, segment := range slices.Backward(h.Segments) {
		to = min(end, segment.To)
		if segment.From < to {
			return max(segment.From, (to-1)/blockSize*blockSize), to
		}
	}
	return 0, 0
}

func getBlockKey(sequence uint64) string {
	return headKey + "/" + strconv.FormatUint(sequence/blockSize, 10)
}

func encodeSequence(sequence uint64) string {
	return string(binary.BigEndian.AppendUint64(nil, sequence))
}

func decodeSequence(clusteringKey string) uint64 {
	return binary.BigEndian.Uint64([]byte(clusteringKey))
}
