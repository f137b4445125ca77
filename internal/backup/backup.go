// Package backup copies everything that a running cluster stores to a file, and
// restores that file into an empty cluster with any shard layout.
//
//	file.go      the file format, with writer.go and reader.go
//	state.go     the control rows that coordinate the nodes
//	lock.go      the cluster-wide lock that pauses maintenance
//	follower.go  each node's response to that lock
//	rows.go      how each kind of row is treated, given that a scan is not a snapshot
//	save.go      a backup
//	restore.go   a restore, with load.go
package backup

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"terse/internal/audit"
	"terse/internal/link"
	"terse/internal/retry"
	"terse/keygen"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/control"
)

const (
	// maxAttempts with retryBackoff outlasts a store outage of about two seconds.
	maxAttempts = 4
	// pageRowCount bounds the rows of one scan or bulk insert, and so its memory.
	pageRowCount = 2048
)

var retryBackoff = retry.Backoff{Initial: 100 * time.Millisecond, Max: 1600 * time.Millisecond, Multiplier: 4}

// Dependencies are the inputs of New.
type Dependencies struct {
	Store   *cluster.Store
	Control *control.Node
	Keys    *keygen.Generator
	Audit   *audit.Trail
	// Flush stores the writes that this node has acknowledged but holds only in memory.
	Flush func(context.Context) error
	// Reindex adds the links among restored rows to the index.
	Reindex func([]shard.Row) error
	// NewOneTimeTracker is link.Service's method of that name.
	NewOneTimeTracker func() *link.OneTimeTracker
	// Reload makes this node drop all state from before the restore of the given backup.
	Reload func(ctx context.Context, backupID string) error
	Now    func() time.Time
	Log    *slog.Logger
}

// A Service creates and restores backups, and pauses its node while any node does so.
type Service struct {
	deps     Dependencies
	follower *lockFollower
}

// New returns a Service. Call it before deps.Control starts, and call Run afterwards.
func New(deps Dependencies) *Service {
	s := &Service{deps: deps}
	s.follower = &lockFollower{deps: &s.deps, stateChanged: make(chan struct{}, 1)}
	deps.Control.Follow(controlTopic, s.follower)
	return s
}

// retryWithBackoff repeats a store call while the store is unavailable, so that
// hours of work survive a brief outage.
func retryWithBackoff(ctx context.Context, call func() error) error {
	for retryCount := 0; ; retryCount++ {
		err := call()
		isTransient := errors.Is(err, shard.ErrUnavailable) && !errors.Is(err, cluster.ErrRingChanged)
		if !isTransient || retryCount+1 == maxAttempts {
			return err
		}
		if err := retryBackoff.Sleep(ctx, retryCount); err != nil {
			return err
		}
	}
}

// scanRows passes every row of the cluster to handlePage, a page at a time.
func (s *Service) scanRows(ctx context.Context, handlePage func([]shard.Row) error) error {
	var cursor []byte
	for {
		var rows []shard.Row
		var next []byte
		err := retryWithBackoff(ctx, func() (err error) {
			rows, next, err = s.deps.Store.Scan(ctx, cursor, pageRowCount)
			return err
		})
		if err != nil {
			return err
		}
		if err := handlePage(rows); err != nil || len(next) == 0 {
			return err
		}
		cursor = next
	}
}
