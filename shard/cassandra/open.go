// Package cassandra stores a shard in a Cassandra keyspace.
//
// store.go explains how rows map to CQL; insert.go and scan.go have the bulk
// operations; setup.go and schema.go create the keyspace; durability.go and
// timestamp.go check each host's settings; route.go selects the host for a request.
package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"terse/shard"
)

var (
	// ErrRejected is wrapped by the errors of Open that a retry cannot fix.
	ErrRejected = errors.New("rejected")
	// ErrUnsynced means that a host may acknowledge a write before syncing it.
	// Open wraps it with ErrRejected, and later writes with shard.ErrUnavailable.
	ErrUnsynced = errors.New("a crash could lose acknowledged writes")
	// ErrNoSchema means that the keyspace or its tables are absent, and Options.Create would create them.
	ErrNoSchema = errors.New("the keyspace has not been set up yet")
)

// Options adjust Open.
type Options struct {
	// Log receives changes of host status. Nil discards them.
	Log *slog.Logger
	// Create creates the keyspace and its tables if they are absent. Without it,
	// Open changes nothing.
	Create bool
}

// Open connects to the keyspace of spec. Any number of nodes may open, and
// create, one keyspace concurrently. An error wraps ErrRejected, ErrNoSchema
// or shard.ErrUnavailable; the caller adds the shard's name.
func Open(ctx context.Context, spec shard.Cassandra, options Options) (*Store, error) {
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler)).With("keyspace", spec.Keyspace)
	store, err := openStore(ctx, spec, options.Create, log)
	if errors.Is(err, ErrRejected) || errors.Is(err, ErrNoSchema) {
		return nil, err
	}
	return store, wrapUnavailable(err)
}

func openStore(ctx context.Context, spec shard.Cassandra, create bool, log *slog.Logger) (*Store, error) {
	if err := Validate(spec); err != nil {
		return nil, wrapRejected(err)
	}
	dialer, err := newDialer(spec, log)
	if err != nil {
		return nil, wrapRejected(err)
	}
	// The driver routes by token only in a session that names its keyspace, and
	// cannot open such a session before the keyspace exists.
	setup, err := newKeyspaceSetup(ctx, spec, dialer, log)
	if err != nil {
		return nil, err
	}
	defer setup.session.Close()
	// ScyllaDB fails both checks, and allow_unsynced would not fix the first.
	if err := cmp.Or(setup.probeTimestamps(ctx, serverTimestampProbe), dialer.getUnsyncedError()); err != nil {
		return nil, wrapRejected(err)
	}
	identity, err := setup.ensureKeyspace(ctx, create)
	if err != nil {
		return nil, err
	}
	if err := setup.probeTimestamps(ctx, tableTimestampProbes...); err != nil {
		return nil, wrapRejected(err)
	}
	session, err := dialer.connect(ctx, spec.Keyspace, newHostPolicy(dialer, setup.datacenter))
	if err != nil {
		return nil, err
	}
	dialer.isOpen.Store(true)
	if err := dialer.getUnsyncedError(); err != nil {
		session.Close()
		return nil, wrapRejected(err)
	}
	store := &Store{
		session:  session,
		dialer:   dialer,
		cql:      newStatements(spec.Keyspace),
		identity: identity,
		isHedged: setup.hostCounts[setup.datacenter] > 1 || len(setup.hostCounts) > 1,
		locks:    newPartitionLocks(),
		now:      time.Now,
	}
	if err := store.preloadBatchRouting(ctx); err != nil {
		session.Close()
		return nil, err
	}
	return store, nil
}

func wrapRejected(err error) error { return fmt.Errorf("%w: %w", ErrRejected, err) }

func wrapUnavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", shard.ErrUnavailable, err)
}
