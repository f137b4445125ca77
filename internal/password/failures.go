package password

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"terse/shard"
)

const (
	failureWindow = time.Minute
	// maxFailuresPerNetwork is the number of wrong passwords that one network may send in failureWindow.
	maxFailuresPerNetwork = 10
	// globalFailureThreshold is the count over all networks at which each network's limit drops to one.
	globalFailureThreshold = 100
	// ipv6SiteBits is the prefix of one site, which may use any of its addresses.
	ipv6SiteBits = 48
)

// An Attempt is a password and the address that sent it.
type Attempt struct {
	Password string
	// From is the zero address for an owner, whose retries and imports are counted separately.
	From netip.Addr
}

// counterKeys are the store keys under which a wrong password is counted.
type counterKeys struct{ network, global string }

// getCounterKeys identifies a network by two bytes of a salted digest, which
// separates networks without storing an address.
func getCounterKeys(subject string, salt []byte, from netip.Addr) counterKeys {
	from = from.Unmap()
	if from.Is6() {
		from = netip.PrefixFrom(from, ipv6SiteBits).Masked().Addr()
	}
	digest := sha256.Sum256(append(from.AsSlice(), salt...))
	return counterKeys{network: fmt.Sprintf("pw/%x/%s", digest[:2], subject), global: "pw/all/" + subject}
}

// failureCounter counts wrong passwords in the store, so that limits hold across nodes.
// A network without a failure is never throttled, whatever other networks send.
type failureCounter struct {
	store shard.Store
	// lastWriteErrorAt is when a failure last could not be stored.
	lastWriteErrorAt atomic.Pointer[time.Time]
}

func (f *failureCounter) checkLimits(ctx context.Context, keys counterKeys) error {
	// A store that reads but cannot write must not allow unlimited attempts.
	if last := f.lastWriteErrorAt.Load(); last != nil && time.Since(*last) < failureWindow/maxFailuresPerNetwork {
		return fmt.Errorf("wrong passwords cannot be counted: %w", shard.ErrUnavailable)
	}
	network, err := f.store.Get(ctx, keys.network, "")
	if err != nil || !network.Exists() {
		return err
	}
	global, err := f.store.Get(ctx, keys.global, "")
	if err == nil && (decodeCount(network) >= maxFailuresPerNetwork || decodeCount(global) >= globalFailureThreshold) {
		return newThrottledError(network.TTL, "too many wrong passwords have come from your network in the last minute")
	}
	return err
}

// recordFailure uses the row's TTL as the window, so it needs no clock.
func (f *failureCounter) recordFailure(ctx context.Context, keys counterKeys) error {
	for _, key := range []string{keys.network, keys.global} {
		_, err := shard.Update(ctx, f.store, key, "", func(row *shard.Row) error {
			if decodeCount(*row) >= globalFailureThreshold {
				return shard.ErrUnchanged
			}
			row.Value = binary.AppendUvarint(nil, decodeCount(*row)+1)
			if row.TTL == 0 {
				row.TTL = failureWindow
			}
			return nil
		})
		if err != nil {
			f.lastWriteErrorAt.Store(new(time.Now()))
			return err
		}
	}
	return nil
}

func decodeCount(row shard.Row) uint64 {
	n, _ := binary.Uvarint(row.Value)
	return n
}
