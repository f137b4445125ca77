package importer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"terse/internal/link"
	"terse/internal/link/transfer"
)

var visitHashSeed = maphash.MakeSeed()

// checkDuplicateKey lets the first entry with a key win. It returns the result of a
// later entry with that key, and the zero result for an entry that must be sent.
func (im *importer) checkDuplicateKey(ctx context.Context, entry *transfer.Entry, line int) (ImportResult, error) {
	var result ImportResult
	if entry.Key == "" {
		return result, nil
	}
	name := strings.ToLower(entry.Domain) + "/" + entry.Key
	visitHash := hashVisitFields(entry)
	first, err := im.firstByKey.get(ctx, name)
	switch {
	case err != nil:
		return result, err
	case first.number == 0:
		return result, im.firstByKey.set(ctx, name, occurrence{number: line, visitHash: visitHash})
	case first.visitHash == visitHash:
		result.Status = Repeated
	default:
		result.Error = &EntryError{
			Status: http.StatusConflict,
			Detail: fmt.Sprintf("line %d already uses the key %q for another link", first.number, entry.Key),
			Field:  "key",
		}
	}
	return result, nil
}

// visitFields are the properties of an entry that determine the response to a visit.
type visitFields struct {
	url, password, passwordHash          string
	isTokenOnly, hasPassword, isInactive bool
	maxClicks, useCount, expiresAt       int64
}

func hashVisitFields(entry *transfer.Entry) uint64 {
	fields := visitFields{
		url:          entry.URL,
		password:     entry.Password,
		passwordHash: entry.PasswordHash.Value,
		isTokenOnly:  entry.Visibility.Value == link.TokenOnly,
		hasPassword:  entry.HasPassword,
		isInactive:   entry.Disabled.Value || entry.TakenDown || entry.Deleted,
		maxClicks:    entry.MaxClicks.Value,
		useCount:     min(max(entry.Uses.Value, entry.Clicks.Value), entry.MaxClicks.Value),
	}
	if entry.ExpiresAt.Value != nil {
		fields.expiresAt = entry.ExpiresAt.Value.UnixMilli()
	}
	return maphash.Comparable(visitHashSeed, fields)
}

// numberLimitedEntry makes the RowID of a keyless entry with a click limit unique
// within the file, so that identical rows do not share the limit. It counts
// occurrences, not lines, so sorting the file or removing another row changes nothing.
func (im *importer) numberLimitedEntry(ctx context.Context, entry *transfer.Entry) error {
	if entry.Key != "" || entry.MaxClicks.Value == 0 {
		return nil
	}
	// The service normalizes the URL, title and tags, so rows that differ in them may be equal there.
	rawFields, err := json.Marshal([]any{entry.RowID, entry.Domain, entry.URL, entry.Title.Value, entry.Tags.Value})
	if err != nil {
		return err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(rawFields))
	previous, err := im.limitedRowCounts.get(ctx, digest)
	if err != nil {
		return err
	}
	count := previous.number + 1
	entry.RowID = fmt.Sprintf("%s/%d", digest, count)
	return im.limitedRowCounts.set(ctx, digest, occurrence{number: count})
}
