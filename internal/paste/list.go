package paste

import (
	"cmp"
	"context"
	"encoding/base64"
	"math"

	"terse/internal/auth"
	"terse/internal/paste/quota"
	"terse/internal/problem"
	"terse/internal/wire"
)

// The default and the maximum of Query.Limit.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// maxSkippedEntries bounds the work of one List if cleanup lags. After this many
// entries of unreadable pastes, it returns a short Listing with a cursor.
const maxSkippedEntries = 1000

// A Query selects part of an owner's list. The zero Query is the start of the caller's list.
type Query struct {
	// Owner is for admins, who may list any owner's pastes.
	Owner  string
	Cursor string
	Limit  int
}

// A Listing is part of an owner's list, newest first.
type Listing struct {
	Pastes []Paste
	// Next is the cursor of the remainder, or empty at the end.
	Next string
}

func formatCursor(position quota.Position) string {
	return base64.RawURLEncoding.EncodeToString(encoder{}.appendInt(position.PageIndex).appendText(position.EntryKey))
}

func parseCursor(cursor string) (quota.Position, error) {
	if cursor == "" {
		return quota.Position{PageIndex: math.MaxInt64}, nil
	}
	value, err := base64.RawURLEncoding.DecodeString(cursor)
	fields := wire.NewReader(value)
	position := quota.Position{PageIndex: fields.Int(), EntryKey: fields.Text()}
	if err != nil || len(position.EntryKey) != entryKeyLength {
		return quota.Position{}, problem.NewFieldError("cursor", "the cursor is not one that a list returned")
	}
	return position, nil
}

// resolve applies q's defaults, checks q for principal, and returns the position of its cursor.
func (q *Query) resolve(principal auth.Principal) (quota.Position, error) {
	q.Owner = cmp.Or(q.Owner, principal.Owner)
	q.Limit = cmp.Or(q.Limit, DefaultLimit)
	if err := requireOwnerRole(principal); err != nil {
		return quota.Position{}, err
	}
	if !principal.Manages(q.Owner) {
		return quota.Position{}, problem.New(problem.Forbidden, "only an admin may list another owner's pastes")
	}
	if q.Limit < 1 || q.Limit > MaxLimit {
		return quota.Position{}, problem.NewFieldError("limit", "limit must be between 1 and %d", MaxLimit)
	}
	return parseCursor(q.Cursor)
}

// List returns the pastes of one owner that can still be read.
func (s *Service) List(ctx context.Context, principal auth.Principal, query Query) (Listing, error) {
	start, err := query.resolve(principal)
	if err != nil {
		return Listing{}, err
	}
	var listing Listing
	var candidates []quota.Position // entries whose records have not been loaded
	entryCount := 0
	for position, err := range s.usage.IterateEntries(ctx, query.Owner, start, query.Limit+1) {
		if err != nil {
			return Listing{}, err
		}
		if len(listing.Pastes)+len(candidates) == query.Limit {
			listing.Pastes, err = s.appendReadable(ctx, listing.Pastes, candidates)
			if err != nil {
				return Listing{}, err
			}
			if len(listing.Pastes) == query.Limit || entryCount-len(listing.Pastes) >= maxSkippedEntries {
				listing.Next = formatCursor(candidates[len(candidates)-1])
				return listing, nil
			}
			candidates = candidates[:0]
		}
		candidates = append(candidates, position)
		entryCount++
	}
	listing.Pastes, err = s.appendReadable(ctx, listing.Pastes, candidates)
	return listing, err
}

func (s *Service) appendReadable(ctx context.Context, pastes []Paste, candidates []quota.Position) ([]Paste, error) {
	records := make([]record, len(candidates))
	err := runParallel(len(candidates), func(index int) (err error) {
		_, id := quota.DecodeEntryKey(candidates[index].EntryKey)
		records[index], err = s.loadRecord(ctx, id)
		return err
	})
	now := s.now()
	for _, r := range records {
		if r.isReadableAt(now) {
			pastes = append(pastes, r.toPaste())
		}
	}
	return pastes, err
}

// GetUsedBytes returns the bytes that count against an owner's quota.
func (s *Service) GetUsedBytes(ctx context.Context, owner string) (int64, error) {
	return s.usage.GetUsedBytes(ctx, owner)
}
