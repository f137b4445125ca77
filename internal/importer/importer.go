// Package importer is the client side of an import: it sends the rows of a file to a service, in batches.
package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terse/internal/client"
	"terse/internal/link/transfer"
	"terse/internal/linkfile"
)

const (
	// maxBatchesInFlight overlaps reading, sending and storing.
	maxBatchesInFlight = 3
	// maxDeferredRows bounds memory. Above it, a chained row is reported as rejected without a retry.
	maxDeferredRows = 10_000
)

// Repeated is the status of an entry that duplicates an earlier entry of the file.
const Repeated transfer.ImportStatus = "repeated"

// Options configure Run.
type Options struct {
	transfer.ImportMode
	// Owner and Domain, if set, replace those of every row.
	Owner, Domain string
	// Report is called for each row in file order, except that rows which point
	// to a link later in the file are reported last.
	Report func(ImportedRow) error
	// OnRetry receives the cause before each retry of a request. It may be called concurrently.
	OnRetry func(error)
}

// An ImportedRow is a row and, unless it could not be parsed, the result of each of its entries.
type ImportedRow struct {
	linkfile.Row
	Results []ImportResult
}

func (r ImportedRow) isChained() bool {
	return slices.ContainsFunc(r.Results, func(result ImportResult) bool { return result.Chained })
}

// An ImportResult is the result of one entry.
type ImportResult struct {
	transfer.ImportResult
	Error *EntryError `json:"error"`
}

func (r ImportResult) isDone() bool { return r.Status != "" || r.Error != nil }

// An EntryError is the reason why an entry was rejected.
type EntryError struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field"`
}

// An importer keeps several batches in flight, and reports them in file order.
type importer struct {
	options Options
	client  *client.Client
	// firstByKey holds the first occurrence of each key.
	firstByKey *spillMap
	// limitedRowCounts counts the identical keyless rows that have a click limit.
	limitedRowCounts *spillMap
	inFlight         []*pendingBatch // oldest first
	// deferredRows point to links of the service that may come later in the file.
	deferredRows []ImportedRow
}

type pendingBatch struct {
	rows []ImportedRow
	done chan error
}

// Run imports every row of file. The service recognizes the links that it already
// has, so an import that ends early can be run again.
func Run(ctx context.Context, api *client.Client, file *linkfile.Reader, options Options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	im := &importer{
		options: options,
		client:  api,
		// In the other modes, the service itself rejects a key that an earlier batch stored.
		firstByKey:       newSpillMap(options.Update || options.DryRun),
		limitedRowCounts: newSpillMap(true),
	}
	defer func() { err = errors.Join(err, im.firstByKey.close(), im.limitedRowCounts.close()) }()

	batches := make(chan []ImportedRow)
	var readErr error
	go func() {
		defer close(batches)
		readErr = readBatches(ctx, file, batches)
	}()
	for {
		select {
		case <-ctx.Done(): // the reader may be blocked on a terminal
			return context.Cause(ctx)
		case rows, isOpen := <-batches:
			if !isOpen {
				return cmp.Or(im.finishBatches(ctx), readErr)
			}
			if err := im.startBatch(ctx, rows); err != nil {
				return err
			}
		}
	}
}

func (im *importer) startBatch(ctx context.Context, rows []ImportedRow) error {
	for _, row := range rows {
		if err := im.prepareRow(ctx, row); err != nil {
			return err
		}
	}
	if len(im.inFlight) == maxBatchesInFlight {
		if err := im.reportOldestBatch(); err != nil {
			return err
		}
	}
	batch := &pendingBatch{rows: rows, done: make(chan error, 1)}
	im.inFlight = append(im.inFlight, batch)
	go func() { batch.done <- im.sendRows(ctx, rows) }()
	return nil
}

// prepareRow applies the overrides of the options, and sets the results of duplicate keys.
func (im *importer) prepareRow(ctx context.Context, row ImportedRow) (err error) {
	for i := range row.Entries {
		entry := &row.Entries[i]
		entry.Owner = cmp.Or(im.options.Owner, entry.Owner)
		entry.Domain = cmp.Or(im.options.Domain, entry.Domain)
		if err := im.numberLimitedEntry(ctx, entry); err != nil {
			return err
		}
		row.Results[i], err = im.checkDuplicateKey(ctx, entry, row.Line)
		if err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) reportOldestBatch() error {
	batch := im.inFlight[0]
	im.inFlight = slices.Delete(im.inFlight, 0, 1)
	if err := <-batch.done; err != nil {
		return err
	}
	return im.reportRows(batch.rows, !im.options.DryRun)
}

// reportRows reports rows or, if mayDefer is set, adds the chained ones to deferredRows.
func (im *importer) reportRows(rows []ImportedRow, mayDefer bool) error {
	for _, row := range rows {
		if mayDefer && len(im.deferredRows) < maxDeferredRows && row.isChained() {
			im.deferredRows = append(im.deferredRows, row)
		} else if err := im.options.Report(row); err != nil {
			return err
		}
	}
	return nil
}

// finishBatches reports the batches in flight, and then resends the deferred rows until a round makes no progress.
func (im *importer) finishBatches(ctx context.Context) error {
	for len(im.inFlight) > 0 {
		if err := im.reportOldestBatch(); err != nil {
			return err
		}
	}
	for len(im.deferredRows) > 0 {
		rows := im.deferredRows
		im.deferredRows = nil
		clearChainedResults(rows)
		if err := im.sendRows(ctx, rows); err != nil {
			return err
		}
		if err := im.reportRows(rows, true); err != nil {
			return err
		}
		if len(im.deferredRows) == len(rows) {
			return im.reportRows(rows, false)
		}
	}
	return nil
}

func clearChainedResults(rows []ImportedRow) {
	for _, row := range rows {
		for i, result := range row.Results {
			if result.Chained {
				row.Results[i] = ImportResult{}
			}
		}
	}
}
