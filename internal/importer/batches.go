package importer

import (
	"context"
	"errors"
	"io"

	"terse/internal/link"
	"terse/internal/linkfile"
)

const (
	// maxBatchBytes ends a batch early, which bounds the size of a request.
	maxBatchBytes = 2 << 20
	// passwordCostBytes allows 32 passwords in a batch, which the service hashes in about a second.
	passwordCostBytes = maxBatchBytes / 32
)

// readBatches sends the rows of file to batches. After a read error, it first sends the rows before it.
func readBatches(ctx context.Context, file *linkfile.Reader, batches chan<- []ImportedRow) error {
	for {
		rows, err := readBatch(file)
		if errors.Is(err, linkfile.ErrUnmappedRestriction) {
			return err // without the partial batch, so that a small file is not imported in part
		}
		select {
		case batches <- rows:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func readBatch(file *linkfile.Reader) ([]ImportedRow, error) {
	rows := make([]ImportedRow, 0, link.MaxBatchSize)
	var entryCount, byteCount int
	for entryCount < link.MaxBatchSize && byteCount < maxBatchBytes {
		row, err := file.Next()
		if err != nil {
			return rows, err
		}
		rows = append(rows, ImportedRow{Row: row, Results: make([]ImportResult, len(row.Entries))})
		entryCount += max(1, len(row.Entries))
		byteCount += row.Size()
		if len(row.Entries) > 0 && row.Entries[0].Password != "" {
			byteCount += passwordCostBytes
		}
	}
	return rows, nil
}
