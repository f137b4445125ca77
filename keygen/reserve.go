package keygen

import (
	"context"
	"encoding/binary"
	"strconv"

	"terse/shard"
)

// A reservation is an empty row, whose version is its stage.
const (
	reservationRequested = 1
	reservationGranted   = 2
)

const (
	// bucketSize is the number of IDs whose reservations share a key. It equals
	// maxLeaseSize, so that a refill reads at most two keys.
	bucketSize ID = 1 << 26
	// reservationPageSize is the number of reservations that one Range reads.
	reservationPageSize = 1000
)

func getBucketKey(id ID) string {
	return AllocatorKey + "/reserved/" + strconv.FormatUint(uint64(id/bucketSize), 10)
}

func encodeClusteringKey(id ID) string { return string(binary.BigEndian.AppendUint64(nil, uint64(id))) }

// ReserveID prevents id from ever being issued, so that an alias can use its key.
// The caller must have found no row for id. ReserveID returns false if a node has leased
// id since the last restore. Once it has returned true for id, it always does.
//
// ReserveID writes a reservation and then reads the allocator state; a lease writes the
// allocator state and then reads the reservations. In any interleaving at least one
// observes the other's write, and does not use id.
func (g *Generator) ReserveID(ctx context.Context, id ID) (free bool, err error) {
	for _, stage := range []int64{reservationRequested, reservationGranted} {
		state, err := readAllocatorState(ctx, g.store)
		switch {
		case err != nil:
			return false, err
		case id < state.Retired:
			return true, nil
		case id < state.Next:
			row, err := g.store.Get(ctx, getBucketKey(id), encodeClusteringKey(id))
			return err == nil && row.Version == reservationGranted, err
		}
		reservation := shard.Row{Key: getBucketKey(id), ClusteringKey: encodeClusteringKey(id), Version: stage}
		if err := g.store.Insert(ctx, reservation); err != nil {
			return false, err
		}
	}
	return true, nil
}

// excludeReservedIDs removes the reserved IDs from a lease that the allocator state already records.
func excludeReservedIDs(ctx context.Context, store shard.Store, lease idRange) ([]idRange, error) {
	var ranges []idRange
	span := shard.Span{
		From:  encodeClusteringKey(lease.From),
		To:    encodeClusteringKey(lease.To),
		Limit: reservationPageSize,
	}
	for start := lease.From / bucketSize * bucketSize; start < lease.To; start += bucketSize {
		for row, err := range shard.IterateRows(ctx, store, getBucketKey(start), span) {
			if err != nil {
				return nil, err
			}
			reserved := ID(binary.BigEndian.Uint64([]byte(row.ClusteringKey)))
			ranges = append(ranges, idRange{From: lease.From, To: reserved})
			lease.From = reserved + 1
		}
	}
	return append(ranges, lease), nil
}
