// Package reindex rebuilds the link index of a running service from the link records.
//
// A rebuild scans the store and adds the index entries of each record, as a restore
// does. It removes nothing and takes no lock, so it is safe beside any other operation:
//
//   - A record that exists throughout the scan is read at least once.
//   - A write that changes a record's entries adds the new ones itself.
//   - An entry added for an outdated record is harmless, because readers validate
//     every entry against its record.
//
// The client requests one page at a time, and the cursor holds all state. So any node
// can serve the next page, and a page can be repeated.
package reindex

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/concurrency"
	"terse/internal/problem"
	"terse/shard"
	"terse/shard/cluster"
)

const (
	// DefaultRate is the rows per second of a Request without a Rate.
	DefaultRate = 10_000

	// maxPageRows bounds the memory and the duration of one request.
	maxPageRows = 1024
	// queueTimeout is how long a request waits for the pages of other rebuilds on this node.
	queueTimeout = 20 * time.Second
	// idLength base32 characters hold 80 random bits.
	idLength = 16
)

// Dependencies are the arguments of New.
type Dependencies struct {
	Store *cluster.Store
	Audit *audit.Trail
	// IndexRows adds the index entries of the link records among rows, and
	// returns how many of those links are not deleted.
	IndexRows func(rows []shard.Row) (linkCount int, err error)
}

// A Service serves the pages of index rebuilds.
type Service struct {
	deps Dependencies
	// pageLock is held during a page and its delay, so concurrent rebuilds share one throttle.
	pageLock *concurrency.Limiter
}

// New returns a Service.
func New(dependencies Dependencies) *Service {
	return &Service{
		deps:     dependencies,
		pageLock: concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1, MaxWait: queueTimeout}),
	}
}

// A Request requests one page of a rebuild.
type Request struct {
	// Cursor is the Next of the previous page. Without one, a rebuild starts.
	Cursor string `json:"cursor,omitzero"`
	// Rate is the maximum number of rows to scan per second, or 0 for no throttle. Nil is DefaultRate.
	Rate *int `json:"rate,omitzero"`
}

// Counts are the totals of a rebuild.
type Counts struct {
	// RowCount includes rows of every kind, such as clicks and pastes.
	RowCount int64 `json:"rows"`
	// LinkCount excludes deleted links, whose keys are indexed too.
	LinkCount int64 `json:"links"`
}

// Progress is the state of a rebuild after a page.
type Progress struct {
	// ID is the target of the rebuild's audit events.
	ID string `json:"id"`
	Counts
	// Restarted reports that a shard move invalidated the scan, which starts again at Next.
	Restarted bool `json:"restarted,omitzero"`
	// Next is empty once the rebuild is complete.
	Next string `json:"next,omitzero"`
}

// RebuildPage indexes the links in the next page of the store, and returns after the throttle's delay.
func (s *Service) RebuildPage(ctx context.Context, principal auth.Principal, request Request) (Progress, error) {
	if err := principal.RequireAdmin("rebuild the index"); err != nil {
		return Progress{}, err
	}
	rate := DefaultRate
	if request.Rate != nil {
		rate = *request.Rate
	}
	if rate < 0 {
		return Progress{}, problem.NewFieldError("rate",
			"rate is %d, expected rows per second, or 0 for no limit", rate)
	}
	state, err := s.loadCheckpoint(ctx, principal, request.Cursor)
	if err != nil {
		return Progress{}, err
	}
	state, err = s.indexPage(ctx, state, rate)
	restarted := errors.Is(err, cluster.ErrRingChanged)
	if restarted {
		state = checkpoint{id: state.id}
	} else if err != nil {
		return Progress{}, err
	}
	progress := Progress{ID: state.id, Counts: state.counts, Restarted: restarted}
	if restarted || len(state.scanCursor) > 0 {
		progress.Next = state.encodeCursor(s.deps.Store.ID())
		return progress, nil
	}
	return progress, s.deps.Audit.Record(ctx, principal.NewEvent("index.complete", state.id, "", nil, state.counts))
}

// loadCheckpoint decodes cursor or, if that is empty, starts a rebuild.
func (s *Service) loadCheckpoint(ctx context.Context, principal auth.Principal, cursor string) (checkpoint, error) {
	if cursor != "" {
		return decodeCursor(cursor, s.deps.Store.ID())
	}
	id := strings.ToLower(rand.Text()[:idLength])
	return checkpoint{id: id}, s.deps.Audit.Record(ctx, principal.NewEvent("index.rebuild", id, "", nil, nil))
}

// indexPage returns state advanced by one page, or unchanged with an error.
func (s *Service) indexPage(ctx context.Context, state checkpoint, rate int) (checkpoint, error) {
	if err := s.pageLock.Acquire(ctx); err != nil {
		return state, fmt.Errorf("%w: wait for other index rebuilds on this node: %w", shard.ErrUnavailable, err)
	}
	defer s.pageLock.Release()

	start := time.Now()
	rows, next, err := s.deps.Store.Scan(ctx, state.scanCursor, computePageSize(rate))
	if err != nil {
		return state, err
	}
	linkCount, err := s.deps.IndexRows(rows)
	if err != nil {
		return state, err
	}
	state.scanCursor = next
	state.counts.RowCount += int64(len(rows))
	state.counts.LinkCount += int64(linkCount)
	// The delay ignores ctx, so that a client cannot bypass the throttle by disconnecting.
	time.Sleep(computeDelay(len(rows), rate, time.Since(start)))
	return state, nil
}
