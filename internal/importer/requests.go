package importer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"terse/internal/client"
	"terse/internal/link"
	"terse/internal/link/transfer"
)

// A pendingEntry is an entry and the location of its result.
type pendingEntry struct {
	entry  *transfer.Entry
	result *ImportResult
}

type importRequest struct {
	transfer.ImportMode
	Links []*transfer.Entry `json:"links"`
}

type importResponse struct {
	Results []ImportResult `json:"results"`
}

// sendRows obtains a result for every entry of rows that has none.
func (im *importer) sendRows(ctx context.Context, rows []ImportedRow) error {
	entries := make([]pendingEntry, 0, len(rows))
	for _, row := range rows {
		for i := range row.Entries {
			entries = append(entries, pendingEntry{entry: &row.Entries[i], result: &row.Results[i]})
		}
	}
	for chunk := range slices.Chunk(entries, link.MaxBatchSize) {
		err := client.RetryThroughOutage(ctx, im.options.OnRetry, func() error { return im.sendEntries(ctx, chunk) })
		if err != nil {
			return err
		}
	}
	return nil
}

// sendEntries sends the entries that have no result. It stores the rejection of an entry
// as its result, and returns only failures of the service.
func (im *importer) sendEntries(ctx context.Context, entries []pendingEntry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(pending pendingEntry) bool {
		return pending.result.isDone()
	})
	if len(entries) == 0 {
		return nil
	}
	body := importRequest{ImportMode: im.options.ImportMode, Links: make([]*transfer.Entry, len(entries))}
	for i, pending := range entries {
		body.Links[i] = pending.entry
	}
	request := client.Request{Method: http.MethodPost, Path: "/v1/import", JSON: &body}
	response, err := client.Do[importResponse](ctx, im.client, request)
	isTooLarge := client.GetStatus(err) == http.StatusRequestEntityTooLarge
	switch {
	case isTooLarge && len(entries) > 1: // a proxy may have a lower limit than Terse
		half := len(entries) / 2
		return errors.Join(im.sendEntries(ctx, entries[:half]), im.sendEntries(ctx, entries[half:]))
	case isTooLarge:
		entries[0].result.Error = &EntryError{Status: http.StatusRequestEntityTooLarge, Detail: err.Error()}
		return nil
	case err != nil:
		return err
	case len(response.Value.Results) != len(entries):
		return fmt.Errorf("%s returned %d results for %d links",
			im.client.Server(), len(response.Value.Results), len(entries))
	}
	return storeResults(entries, response.Value.Results)
}

// storeResults leaves an entry with a transient error without a result, and returns that error to cause a retry.
func storeResults(entries []pendingEntry, results []ImportResult) (transientErr error) {
	for i, result := range results {
		if result.Error != nil && isTransientStatus(result.Error.Status) {
			transientErr = &client.Error{Status: result.Error.Status, Detail: result.Error.Detail}
		} else {
			*entries[i].result = result
		}
	}
	return transientErr
}

func isTransientStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}
