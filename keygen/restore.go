package keygen

import (
	"context"
	"fmt"
	"math/rand/v2"

	"terse/shard"
)

// minRestoreGap is the least distance by which a restore advances the counter:
// eight years at two billion IDs a year.
const minRestoreGap ID = 1 << 34

// AdvanceAllocator replaces the allocator state with saved, the value from a backup. In the
// same write it advances the counter past any ID that the original cluster has leased since.
// The distance is random, which also separates two restores of one backup. It returns
// the counter of saved.
//
// Every node must call Reload before it issues another key. No node then holds an ID
// below the new counter, so such IDs without a row are free for aliases, and a later
// export of the original cluster can be imported.
func AdvanceAllocator(ctx context.Context, store shard.Store, saved []byte) (savedCounter ID, err error) {
	restored, err := decodeAllocatorState(saved)
	if err != nil {
		return 0, err
	}
	savedCounter = restored.Next
	if _, err := restored.advance(minRestoreGap + rand.N(minRestoreGap)); err != nil {
		return 0, err
	}
	restored.Retired = restored.Next
	_, err = updateAllocatorState(ctx, store, nil, func(state *allocatorState) error {
		*state = restored
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("advancing the key counter: %w", err)
	}
	return savedCounter, nil
}

// NewReservationRow returns the row that prevents id from being issued. A restore may
// insert it while no node issues keys. At any other time, use ReserveID.
func NewReservationRow(id ID) shard.Row {
	return shard.Row{Key: getBucketKey(id), ClusteringKey: encodeClusteringKey(id), Version: reservationGranted}
}
