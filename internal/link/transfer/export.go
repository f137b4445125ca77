package transfer

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/internal/link/internal/record"
	"terse/internal/patch"
)

const (
	// tombstoneCursorPrefix marks the cursors of an export's second phase, which lists deleted links.
	tombstoneCursorPrefix = "~"
	// maxConcurrentUseReads bounds the use counts that one page reads at a time.
	maxConcurrentUseReads = 32
)

// An ExportPage is one page of an export. Next is empty on the last page.
type ExportPage struct {
	Links []Entry `json:"links"`
	Next  string  `json:"next,omitzero"`
}

// Export lists links with every field that Import needs to recreate them, including password
// hashes, and then the tombstones of deleted links. query.Limit defaults to the maximum.
func (s *Service) Export(ctx context.Context, principal auth.Principal, query link.Query) (ExportPage, error) {
	query.Limit = cmp.Or(query.Limit, link.MaxPageSize)
	matches, next, err := s.searchPage(ctx, principal, query)
	if err != nil {
		return ExportPage{}, err
	}
	clickTotals, err := s.links.GetClickTotals(ctx, matches)
	if err != nil {
		return ExportPage{}, err
	}
	page := ExportPage{Links: make([]Entry, len(matches)), Next: next}
	var reads errgroup.Group
	reads.SetLimit(maxConcurrentUseReads)
	for i := range matches {
		match := &matches[i]
		page.Links[i] = s.buildEntry(match, clickTotals[i])
		if match.MaxClicks > 0 {
			reads.Go(func() (err error) {
				page.Links[i].Uses.Value, err = s.records.GetUseCount(ctx, match.Name, &match.Record)
				return err
			})
		}
	}
	return page, reads.Wait()
}

// searchPage continues with tombstones after the last live link, unless query
// filters by a field that tombstones do not have.
func (s *Service) searchPage(
	ctx context.Context, principal auth.Principal, query link.Query,
) (matches []record.Named, next string, err error) {
	cursor, isTombstonePhase := strings.CutPrefix(query.Cursor, tombstoneCursorPrefix)
	query.Cursor = cursor
	if !isTombstonePhase {
		matches, next, err = s.links.SearchRecords(ctx, principal, query, link.LiveRecords)
		includesTombstones := query.Filter == link.Filter{Owner: query.Owner, Domain: query.Domain}
		if err != nil || next != "" || !includesTombstones {
			return matches, next, err
		}
		query.Cursor = ""
		query.Limit -= len(matches)
		if query.Limit == 0 {
			return matches, tombstoneCursorPrefix, nil
		}
	}
	tombstones, next, err := s.links.SearchRecords(ctx, principal, query, link.Tombstones)
	if next != "" {
		next = tombstoneCursorPrefix + next
	}
	return append(matches, tombstones...), next, err
}

// buildEntry leaves the value of Uses for the caller to read.
func (s *Service) buildEntry(stored *record.Named, clickTotal int64) Entry {
	described := s.links.DescribeRecord(stored.Name, &stored.Record)
	entry := Entry{
		Key:        described.Key,
		Domain:     described.Domain,
		ShortURL:   described.ShortURL,
		CreatedAt:  described.CreatedAt,
		ExpiresAt:  newTimeField(stored.ExpiresAt),
		TakenDown:  described.TakenDown,
		Deleted:    stored.IsDeleted(),
		Generated:  described.Alias == "",
		Owner:      described.Owner,
		ExportedBy: Exporter,
	}
	if entry.Deleted {
		return entry
	}
	entry.URL = described.URL
	entry.EditedAt = newTimeField(stored.EditedAt)
	entry.Clicks = patch.NewField(clickTotal)
	entry.Uses = patch.NewField[int64](0)
	entry.HasPassword = described.HasPassword
	entry.PasswordHash = patch.NewField(hex.EncodeToString([]byte(stored.PasswordHash)))
	entry.OptionsPatch = link.OptionsPatch{
		Title:        patch.NewField(described.Title),
		Tags:         patch.NewField(described.Tags),
		Status:       patch.NewField(stored.Status), // 0 keeps following links.status
		ForwardQuery: patch.NewField(described.ForwardQuery),
		Visibility:   patch.NewField(described.Visibility),
		MaxClicks:    patch.NewField(described.MaxClicks),
		Disabled:     patch.NewField(described.Disabled),
	}
	return entry
}

// newTimeField exports 0 as an explicit null.
func newTimeField(unixMilliseconds int64) patch.Field[*time.Time] {
	if unixMilliseconds == 0 {
		return patch.NewField[*time.Time](nil)
	}
	return patch.NewField(new(record.ToTime(unixMilliseconds)))
}
