// Package idempotency makes creates idempotent. The first request under a key stores
// its plan, such as the IDs that it will use. Every retry loads that plan and completes it.
package idempotency

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"terse/internal/problem"
	"terse/shard"
)

// Lifetime is how long a key stays bound to its first request.
const Lifetime = 24 * time.Hour

// MaxKeyLength is the longest idempotency key, in bytes.
const MaxKeyLength = 255

// keyPrefix is stored format.
const keyPrefix = "claim/"

// A Request identifies one attempt at a create.
type Request struct {
	// Scope separates the keys of links from those of pastes.
	Scope, Owner, Key string
	// Fingerprint is a hash of the request's payload.
	Fingerprint [sha256.Size]byte
}

// GetOrCreate binds the request's key to the result of propose, unless an earlier
// attempt bound it. It returns the stored plan and whether that is an
// earlier attempt's. The same key with another fingerprint is a Conflict.
func GetOrCreate(
	ctx context.Context, store shard.Store, request Request, propose func() ([]byte, error),
) (plan []byte, replay bool, err error) {
	if len(request.Key) > MaxKeyLength {
		return nil, false, problem.New(problem.Invalid,
			"an idempotency key is limited to %d bytes, and this one has %d", MaxKeyLength, len(request.Key))
	}
	key := keyPrefix + request.Scope + "/" + request.Owner + "\x00" + request.Key
	row, err := shard.Update(ctx, store, key, "", func(row *shard.Row) error {
		replay = row.Exists()
		if replay {
			return shard.ErrUnchanged
		}
		plan, err := propose()
		row.Value = slices.Concat(request.Fingerprint[:], plan)
		row.TTL = Lifetime
		return err
	})
	if err != nil {
		return nil, false, err
	}
	plan, isSameRequest := bytes.CutPrefix(row.Value, request.Fingerprint[:])
	if !isSameRequest {
		return nil, false, problem.New(problem.Conflict,
			"the idempotency key %q was already used for a different request", request.Key)
	}
	return plan, replay, nil
}
