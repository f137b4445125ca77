package keygen

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"terse/shard"
)

// AllocatorKey is the key of the row, with an empty clustering key, that holds the
// secret and the counter. It is a prefix of every other key of this package.
const AllocatorKey = shard.ControlPrefix + "keygen"

var (
	errNoAllocatorState = errors.New("the control shard has lost the secret of the generated keys")
	errExhausted        = errors.New("the cluster has run out of generated keys")
)

// An idRange is the IDs in [From, To).
type idRange struct{ From, To ID }

// allocatorState is the value of the row at AllocatorKey. Every ID that a node
// has leased and may still issue is in [Retired, Next).
type allocatorState struct {
	Secret secret `json:"secret"`
	Next   ID     `json:"next"`
	// Retired is the value of Next immediately after the last restore.
	Retired ID `json:"retired,omitzero"`
}

// advance increases Next by at least size, up to a block boundary, and returns the IDs that it passed.
func (s *allocatorState) advance(size ID) (idRange, error) {
	passed := idRange{From: s.Next, To: (s.Next + size + BlockSize - 1) / BlockSize * BlockSize}
	if passed.To > idLimit {
		return idRange{}, errExhausted
	}
	s.Next = passed.To
	return passed, nil
}

func decodeAllocatorState(value []byte) (allocatorState, error) {
	var state allocatorState
	if json.Unmarshal(value, &state) != nil { // not wrapped, because the message could quote the secret
		return allocatorState{}, errors.New("the allocator state of generated keys is corrupt")
	}
	return state, nil
}

func readAllocatorState(ctx context.Context, store shard.Store) (allocatorState, error) {
	row, err := store.Get(ctx, AllocatorKey, "")
	if err != nil {
		return allocatorState{}, err
	}
	if !row.Exists() {
		return allocatorState{}, errNoAllocatorState
	}
	return decodeAllocatorState(row.Value)
}

// updateAllocatorState applies change to the stored state by compare-and-swap, and returns the
// result. If no state is stored, it starts from initial, or fails if initial is nil.
func updateAllocatorState(
	ctx context.Context, store shard.Store, initial *allocatorState, change func(*allocatorState) error,
) (allocatorState, error) {
	var state allocatorState
	_, err := shard.Update(ctx, store, AllocatorKey, "", func(row *shard.Row) (err error) {
		switch {
		case row.Exists():
			state, err = decodeAllocatorState(row.Value)
		case initial != nil:
			state = *initial
		default:
			err = errNoAllocatorState
		}
		if err != nil {
			return err
		}
		if err := change(&state); err != nil {
			return err
		}
		row.Value, err = json.Marshal(&state)
		return err
	})
	return state, err
}
