package reshard

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/shard"
	"terse/shard/control"
	"terse/shard/ring"
)

const (
	// maxConcurrentSources bounds the worker's memory, at two pages for each source.
	maxConcurrentSources = 4

	// The throttle charges one token for each row processed, one for every
	// skippedRowsPerToken rows that are only read, and one for every bytesPerToken read.
	skippedRowsPerToken = 4
	bytesPerToken       = 4 << 10
)

// A pageHandler processes the rows of one page that filterRows kept. Their keys are as source stores them.
type pageHandler func(ctx context.Context, r *ring.Ring, source string, rows []shard.Row) error

type page struct {
	rows       []shard.Row
	nextCursor []byte
}

// scanSources scans every source from its checkpointed cursor. If handle is nil, it only counts rows.
func (s *workerSession) scanSources(ctx context.Context, r *ring.Ring, handle pageHandler) error {
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(maxConcurrentSources)
	for _, source := range r.Move.Sources {
		if state := s.getCheckpoint().Sources[source]; !state.Finished {
			scans.Go(func() error { return s.scanSource(ctx, r, source, state.Cursor, handle) })
		}
	}
	return scans.Wait()
}

// scanSource is a two-stage pipeline that reads the next page while it handles the current one.
func (s *workerSession) scanSource(
	ctx context.Context, r *ring.Ring, source string, cursor []byte, handle pageHandler,
) error {
	pages := make(chan page)
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(pages)
		return s.readPages(ctx, r, source, cursor, pages)
	})
	stages.Go(func() error {
		for page := range pages {
			// After a long process pause, the tombstones that hide a stale copy may have been purged.
			if !s.node.HasValidLease(time.Now()) {
				return control.ErrLeaseExpired
			}
			if handle != nil && len(page.rows) > 0 {
				if err := handle(ctx, r, source, page.rows); err != nil {
					return err
				}
			}
			s.recordPage(source, page)
		}
		return nil
	})
	return stages.Wait()
}

// readPages waits for the throttle after it sends a page, not before, so that
// the TTLs in a page are still accurate when the page is copied.
func (s *workerSession) readPages(
	ctx context.Context, r *ring.Ring, source string, cursor []byte, pages chan<- page,
) error {
	for {
		rows, nextCursor, err := s.store.GetBackend(source).Scan(ctx, cursor, s.throttle.getPageSize())
		if err != nil {
			return err
		}
		readCount := len(rows)
		byteCount := 0
		for _, row := range rows {
			byteCount += len(row.Value)
		}
		rows = filterRows(r, source, rows)
		processedCount := len(rows)
		if r.Move.Phase == ring.Announce {
			processedCount = 0 // counting only reads
		}
		select {
		case pages <- page{rows: rows, nextCursor: nextCursor}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if len(nextCursor) == 0 {
			return nil
		}
		cursor = nextCursor
		tokenCount := processedCount + (readCount-processedCount)/skippedRowsPerToken + byteCount/bytesPerToken
		if err := s.throttle.waitForTokens(ctx, max(1, tokenCount)); err != nil {
			return err
		}
	}
}

func (s *workerSession) recordPage(source string, processed page) {
	s.updateCheckpoint(func(c *checkpoint) {
		if c.Sources == nil {
			c.Sources = map[string]scanState{}
		}
		c.Sources[source] = scanState{Cursor: processed.nextCursor, Finished: len(processed.nextCursor) == 0}
		c.ProcessedRows += int64(len(processed.rows))
		c.WaitReason = ""
		s.processedRows.WithLabelValues(string(c.Phase)).Add(float64(len(processed.rows)))
	})
}
