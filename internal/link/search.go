package link

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"terse/internal/auth"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/shard"
)

const (
	// maxScannedPerPage bounds the cost of a selective filter. At it, a short page with a cursor is returned.
	maxScannedPerPage = 4096
	// maxConcurrentReads bounds the store reads that one page has in flight.
	maxConcurrentReads = 32
)

// A RecordKind selects the records that SearchRecords returns.
type RecordKind int

// The values of RecordKind.
const (
	LiveRecords RecordKind = iota
	Tombstones
)

// SearchRecords returns the records of one page, newest first, and the cursor of the next page.
func (s *Service) SearchRecords(
	ctx context.Context, principal auth.Principal, query Query, kind RecordKind,
) (matches []record.Named, next string, err error) {
	filter, err := s.compileFilter(principal, query.Filter)
	if err != nil {
		return nil, "", err
	}
	filter.selectsTombstones = kind == Tombstones
	if query.Limit < 0 || query.Limit > MaxPageSize {
		return nil, "", problem.NewFieldError("limit", "limit must be from 1 to 1,000")
	}
	position, err := parseCursor(query.Cursor)
	if err != nil {
		return nil, "", err
	}
	scan := pageScan{
		service:  s,
		filter:   filter,
		terms:    filter.listTerms(),
		pageSize: cmp.Or(query.Limit, defaultPageSize),
		position: position,
	}
	if err := scan.fillPage(ctx); err != nil {
		return nil, "", err
	}
	if scan.hasMore {
		next = formatCursor(scan.position)
	}
	return scan.matches, next, nil
}

// A pageScan validates index entries against their records until its page is full.
type pageScan struct {
	service  *Service
	filter   compiledFilter
	terms    []index.Term
	pageSize int

	matches      []record.Named
	position     index.SortKey // of the last entry processed
	scannedCount int
	hasMore      bool
}

func (p *pageScan) fillPage(ctx context.Context) error {
	var entries []index.Entry
	for entry, err := range p.service.index.Walk(ctx, p.position, p.terms...) {
		if err != nil {
			return err
		}
		entries = append(entries, entry)
		// The first batch exceeds the page by one, to detect a next page. Later batches double the scan.
		if len(entries) <= max(p.pageSize, p.scannedCount) {
			continue
		}
		if err := p.processEntries(ctx, entries); err != nil {
			return err
		}
		if p.hasMore || p.scannedCount >= maxScannedPerPage {
			p.hasMore = true
			return nil
		}
		entries = entries[:0]
	}
	return p.processEntries(ctx, entries)
}

// processEntries adds the matching records to the page, and deletes obsolete entries from the index.
func (p *pageScan) processEntries(ctx context.Context, entries []index.Entry) error {
	records, err := p.service.readRecords(ctx, entries)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		stored := &records[i]
		linkHandle := handle(entry.Name)
		name := p.service.getName(linkHandle)
		hasSameRank := computeListRank(stored) == entry.Rank
		switch {
		case hasSameRank && p.filter.matchesRecord(name, stored):
			if entry.SortKey == p.position {
				continue // during an edit, a link has entries of two versions
			}
			if len(p.matches) == p.pageSize {
				p.hasMore = true
				return nil
			}
			p.matches = append(p.matches, record.Named{Record: *stored, Name: name})
		case hasSameRank && slices.Contains(buildListPosting(stored, linkHandle).Terms, p.terms[0]):
			// The entry is valid, but another field of the filter excludes the link.
		case p.service.isEntryObsolete(stored, entry, getCreationTime(entry.Rank)):
			p.service.index.DeleteAsync(index.Posting{Entry: entry, Terms: p.terms[:1]})
		}
		p.position = entry.SortKey
	}
	p.scannedCount += len(entries)
	return nil
}

// A recordRead requests the row at clusteringKey to be decoded into output.
type recordRead struct {
	clusteringKey string
	output        *record.Record
}

// readRecords returns the record of each entry, or the zero record if its row does not exist.
func (s *Service) readRecords(ctx context.Context, entries []index.Entry) ([]record.Record, error) {
	records := make([]record.Record, len(entries))
	readsByKey := map[string][]recordRead{}
	for i, entry := range entries {
		key, clusteringKey := handle(entry.Name).locateRow()
		readsByKey[key] = append(readsByKey[key], recordRead{clusteringKey: clusteringKey, output: &records[i]})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentReads)
	for key, reads := range readsByKey {
		group.Go(func() error {
			if err := s.readPartition(ctx, key, reads); err != nil {
				return fmt.Errorf("read links at store key %q: %w", key, err)
			}
			return nil
		})
	}
	return records, group.Wait()
}

// readPartition serves reads, which share key, with one store call.
func (s *Service) readPartition(ctx context.Context, key string, reads []recordRead) error {
	slices.SortFunc(reads, func(a, b recordRead) int { return cmp.Compare(a.clusteringKey, b.clusteringKey) })
	rows, err := s.readRange(ctx, key, reads[0].clusteringKey, reads[len(reads)-1].clusteringKey)
	if err != nil {
		return err
	}
	for _, read := range reads {
		for len(rows) > 0 && rows[0].ClusteringKey < read.clusteringKey {
			rows = rows[1:]
		}
		if len(rows) == 0 || rows[0].ClusteringKey != read.clusteringKey {
			continue
		}
		*read.output, err = record.Decode(rows[0])
		if err != nil {
			return err
		}
	}
	return nil
}

// readRange reads the rows of key from clustering key first through last.
func (s *Service) readRange(ctx context.Context, key, first, last string) ([]shard.Row, error) {
	if first != last {
		return s.deps.Store.Range(ctx, key, shard.Span{From: first, To: shard.GetSuccessorKey(last)})
	}
	row, err := s.deps.Store.Get(ctx, key, first)
	return []shard.Row{row}, err
}
