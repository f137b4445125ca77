package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"terse/internal/wire"
	"terse/shard"
)

const (
	leasesKey = controlPrefix + "writers"

	leaseRenewalInterval = time.Minute
	// leaseValidity is how long a writer relies on a renewal. It is longer than the node's
	// control lease, so it is never the first to end.
	leaseValidity = 90 * time.Minute
	// leaseLifetime is the TTL of the row. Its excess over leaseValidity covers clock drift.
	leaseLifetime = 2 * time.Hour
)

var errLeaseHeld = errors.New("another process holds the index lease")

// A lease keeps other nodes from sealing and flushing a writer's journals. The
// writer stops acknowledging, by its monotonic clock, well before the store lets
// the lease's row expire. Seals cover every other way to lose it: see seal.go.
type lease struct {
	clusteringKey string // the node name, unless another process has taken that over
	writer        storageID
	renewedAt     time.Time
	lost          bool // a journal of this writer was found sealed
}

func (l lease) isValid() bool { return time.Since(l.renewedAt) < leaseValidity }

func (x *Index) currentLease() lease {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.lease
}

// renewLease starts again as a new writer if the lease was lost.
func (x *Index) renewLease(ctx context.Context) error {
	held := x.currentLease()
	if !held.lost && time.Since(held.renewedAt) < leaseRenewalInterval {
		return nil
	}
	next, err := x.storeLease(ctx, cmp.Or(held.clusteringKey, x.options.Node), held)
	if errors.Is(err, errLeaseHeld) {
		// Taking the row back would revoke the other process's lease, and so on at each renewal.
		x.options.Log.Warn("another process took over this node's index lease; node_name must be unique",
			"name", x.options.Node)
		next, err = x.storeLease(ctx, fmt.Sprintf("%s\x00%x", x.options.Node, held.writer), held)
	}
	if err == nil {
		x.mu.Lock()
		x.lease = next
		x.mu.Unlock()
	}
	return err
}

// storeLease writes the lease row at clusteringKey. It overwrites another writer's row only if
// held is the zero lease, as in Open, and otherwise returns errLeaseHeld.
func (x *Index) storeLease(ctx context.Context, clusteringKey string, held lease) (lease, error) {
	next := lease{clusteringKey: clusteringKey, renewedAt: time.Now()}
	_, err := shard.Update(ctx, x.store, leasesKey, clusteringKey, func(row *shard.Row) error {
		stored := decodeID(*row)
		switch {
		case held.writer == 0 || stored == 0:
			next.writer = storageID(rand.Uint64() | 1) // 0 means no writer
		case stored == held.writer:
			next.writer = held.writer
		case clusteringKey == x.options.Node:
			return errLeaseHeld
		default: // this process's own row, from an attempt whose result was unknown
			next.writer = stored
		}
		row.Value = wire.AppendInt(nil, next.writer)
		row.TTL = leaseLifetime
		return nil
	})
	return next, err
}

// markLeaseLost stops the appends of writer, and makes the next renewLease go to the store.
func (x *Index) markLeaseLost(writer storageID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.lease.writer == writer {
		x.lease.lost = true
	}
}

// releaseLease ends all writing, and leaves the journals to any other node.
func (x *Index) releaseLease(ctx context.Context) error {
	x.mu.Lock()
	held := x.lease
	x.lease = lease{}
	x.mu.Unlock()
	_, err := shard.Update(ctx, x.store, leasesKey, held.clusteringKey, func(row *shard.Row) error {
		if decodeID(*row) != held.writer {
			return shard.ErrUnchanged
		}
		row.Value = nil
		row.TTL = time.Second
		return nil
	})
	return err
}

// listOtherWriters returns the writers besides this one that hold a lease.
func (x *Index) listOtherWriters(ctx context.Context) (map[storageID]bool, error) {
	rows, err := x.store.Range(ctx, leasesKey, shard.Span{})
	writers := map[storageID]bool{}
	for _, row := range rows {
		writers[decodeID(row)] = true
	}
	delete(writers, x.currentLease().writer)
	return writers, err
}
