package cassandra

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/gocql/gocql"

	"terse/shard"
)

const (
	// initialScanPageRows is small because the size of the rows is not yet known.
	initialScanPageRows = 16
	// A token window that cannot be read shrinks 16-fold, to no less than 2^-48 of the ring.
	// After that, Scan returns the error. Each window that is read doubles the next.
	windowShiftStep = 4
	maxWindowShift  = 48
)

// Scan implements shard.Backend. Rows are ordered by the tokens of their keys.
func (s *Store) Scan(ctx context.Context, cursor []byte, limit int) ([]shard.Row, []byte, error) {
	position, err := decodePosition(cursor)
	if err != nil {
		return nil, nil, err
	}
	page := &scanPage{store: s, position: position, limit: max(limit, 1)}
	page.pager = pager{
		pageSize:      initialScanPageRows,
		remainingRows: page.limit,
		destination:   &page.stored,
		scanTargets:   append([]any{&page.position.token, &page.position.key}, page.stored.getScanTargets()...),
	}

	finished, err := page.fillBeforeDeadline(ctx)
	timedOut := errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
	switch {
	case (timedOut || isReadTooLarge(err)) && page.position.windowShift+windowShiftStep <= maxWindowShift:
		page.position.windowShift += windowShiftStep
	case err != nil:
		return nil, nil, wrapUnavailable(err)
	case finished:
		return page.rows, nil, nil
	}
	return page.rows, page.position.encode(), nil
}

// isReadTooLarge reports whether err is one that Cassandra returns for a query over too many tombstones.
func isReadTooLarge(err error) bool {
	return hasCode(err, gocql.ErrCodeReadFailure) || hasCode(err, gocql.ErrCodeReadTimeout)
}

// A scanPage collects the result of one Scan. Reading a row advances position to that row.
type scanPage struct {
	store    *Store
	position scanPosition
	pager    pager
	stored   record

	rows             []shard.Row
	limit, byteCount int
}

// fillBeforeDeadline uses half of the time that ctx has left. The caller's deadline is
// shorter than Cassandra's timeout, so a window that is too slow would otherwise never shrink.
func (p *scanPage) fillBeforeDeadline(ctx context.Context) (finished bool, err error) {
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	return p.fill(ctx)
}

// fill reads at most one token window, and reports whether it reached the end of the ring.
func (p *scanPage) fill(ctx context.Context) (finished bool, err error) {
	if p.position.key != "" {
		if exhausted, err := p.readRestOfToken(ctx); !exhausted {
			return false, err
		}
	}
	if p.position.token == math.MaxInt64 {
		return true, nil
	}
	end := p.position.getWindowEnd()
	if exhausted, err := p.readRows(ctx, p.store.cql.scanTokens, p.position.token, end); !exhausted {
		return false, err
	}
	p.position = scanPosition{token: end, windowShift: max(p.position.windowShift, 1) - 1}
	return end == math.MaxInt64, nil
}

// readRestOfToken reads the remaining rows of the current key, and the rows of
// any greater key that hashes to the same token.
func (p *scanPage) readRestOfToken(ctx context.Context) (exhausted bool, err error) {
	from := p.position
	exhausted, err = p.readRows(ctx, p.store.cql.scanKey, from.key, shard.GetSuccessorKey(from.clusteringKey))
	if !exhausted {
		return false, err
	}
	keys := p.newQuery(ctx, p.store.cql.keysAtToken, from.token).Iter()
	var key string
	for keys.Scan(&key) {
		if key <= from.key {
			continue
		}
		if exhausted, err := p.readRows(ctx, p.store.cql.scanKey, key, ""); !exhausted {
			return false, err
		}
	}
	err = keys.Close()
	return err == nil, err
}

// newQuery does not hedge: scans are slow by nature, and run only in the background.
func (p *scanPage) newQuery(ctx context.Context, statement string, values ...any) *gocql.Query {
	return p.store.session.Query(statement, values...).WithContext(ctx).RetryPolicy(nextHostRetryPolicy{})
}

func (p *scanPage) readRows(ctx context.Context, statement string, values ...any) (exhausted bool, err error) {
	newQuery := func() *gocql.Query { return p.newQuery(ctx, statement, values...) }
	return p.pager.readRows(newQuery, func() bool {
		p.position.clusteringKey = p.stored.clusteringKey
		if row, exists := p.stored.toRow(p.position.key, p.store.now); exists {
			p.rows = append(p.rows, row)
			p.byteCount += estimateSize(row)
		}
		return len(p.rows) < p.limit && p.byteCount < maxPageBytes
	})
}
