package link

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/shard"
)

const (
	// sweepPageSize bounds the index entries that a sweep holds in memory.
	sweepPageSize = 1024
	// countsGracePeriod lets the last buffered clicks of an erased link be stored before
	// its total is deleted. Otherwise they would create a new total.
	countsGracePeriod = 24 * time.Hour
)

// Sweep soft-deletes expired links, erases those that expired more than links.retention
// ago, and deletes the counts of erased links. It reads only the index entries that are
// due, and deletes an entry only after its work is done, so a failed sweep loses nothing.
// Any number of nodes may sweep concurrently.
//
// It publishes no cache invalidations, because every read of a cached link checks its expiry.
func (s *Service) Sweep(ctx context.Context) error {
	now := s.deps.Now()
	softDeleteErr := s.sweepTerm(ctx, expiringTerm, now, s.softDeleteExpired)
	var eraseErr error
	if retention := time.Duration(s.deps.Settings.Retention); retention > 0 {
		eraseErr = s.sweepTerm(ctx, expiredTerm, now.Add(-retention), s.eraseExpired)
	}
	deleteCountsErr := s.sweepTerm(ctx, erasedTerm, now.Add(-countsGracePeriod), s.deleteCounts)
	return cmp.Or(deleteCountsErr, eraseErr, softDeleteErr)
}

// A sweepHandler processes a due index entry, and reports whether the entry can be deleted.
type sweepHandler func(ctx context.Context, entry index.Entry) (isDone bool, err error)

// sweepTerm calls handler for the entries of term that are due by cutoff. It continues
// after a handler fails, because only that link's shard may be down.
func (s *Service) sweepTerm(ctx context.Context, term index.Term, cutoff time.Time, handler sweepHandler) error {
	var position index.SortKey
	var handlerErr error
	for {
		entries, err := s.listDueEntries(ctx, term, position, cutoff)
		if err != nil || len(entries) == 0 {
			return cmp.Or(err, handlerErr)
		}
		var handlers errgroup.Group
		handlers.SetLimit(maxConcurrentSwaps)
		for _, entry := range entries {
			handlers.Go(func() error {
				isDone, err := handler(ctx, entry)
				if isDone && err == nil {
					s.index.DeleteAsync(index.Posting{Entry: entry, Terms: []index.Term{term}})
				}
				return err
			})
		}
		handlerErr = cmp.Or(handlers.Wait(), handlerErr)
		position = entries[len(entries)-1].SortKey
	}
}

func (s *Service) listDueEntries(
	ctx context.Context, term index.Term, after index.SortKey, cutoff time.Time,
) ([]index.Entry, error) {
	var entries []index.Entry
	for entry, err := range s.index.Walk(ctx, after, term) {
		if err != nil {
			return nil, err
		}
		if len(entries) == sweepPageSize || int64(entry.Rank) > cutoff.UnixMilli() {
			break
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// An expiryUpdate sets the new value of row, which holds the expired link r.
type expiryUpdate func(row *shard.Row, r *record.Record) (obsolete []index.Posting, err error)

// updateIfDue applies update to the link of entry, if its expiry is still that of entry. It
// races safely with an edit of the expiry: the later compare-and-swap fails and reads again.
func (s *Service) updateIfDue(ctx context.Context, entry index.Entry, update expiryUpdate) (isDone bool, err error) {
	var obsolete []index.Posting
	key, clusteringKey := handle(entry.Name).locateRow()
	_, err = shard.Update(ctx, s.deps.Store, key, clusteringKey, func(row *shard.Row) error {
		obsolete = nil
		stored, err := record.Decode(*row)
		if err != nil {
			return err
		}
		isDue := stored.IsLive() && stored.ExpiresAt != 0 && computeExpiryRank(&stored) == entry.Rank
		if !isDue {
			isDone = s.isEntryObsolete(&stored, entry, time.UnixMilli(int64(entry.Rank)))
			return shard.ErrUnchanged
		}
		isDone = true
		obsolete, err = update(row, &stored)
		return err
	})
	if err == nil {
		s.index.DeleteAsync(obsolete...)
	}
	return isDone, err
}

// softDeleteExpired keeps the link's version, so that it fails no client's If-Match.
func (s *Service) softDeleteExpired(ctx context.Context, entry index.Entry) (isDone bool, err error) {
	return s.updateIfDue(ctx, entry, func(row *shard.Row, r *record.Record) ([]index.Posting, error) {
		if r.Flags.HasAny(record.SoftDeleted) {
			return nil, shard.ErrUnchanged
		}
		r.Flags |= record.SoftDeleted
		row.Value = r.Encode()
		return nil, s.index.Add(buildExpiryPosting(r, handle(entry.Name)))
	})
}

// eraseExpired keeps the expiry in the tombstone, so that visitors get the same response as before.
func (s *Service) eraseExpired(ctx context.Context, entry index.Entry) (isDone bool, err error) {
	return s.updateIfDue(ctx, entry, func(row *shard.Row, r *record.Record) ([]index.Posting, error) {
		tombstone := r.ToTombstone()
		tombstone.ExpiresAt = r.ExpiresAt
		tombstone.Version++
		return s.indexAndEncode(row, s.getName(handle(entry.Name)), r, &tombstone)
	})
}

// deleteCounts deletes the click total and the use count of a link that has been
// deleted or replaced. entry.Name is its subject, not a handle.
func (s *Service) deleteCounts(ctx context.Context, entry index.Entry) (isDone bool, err error) {
	subject := entry.Name
	name, generation := record.ParseSubject(subject)
	row, err := s.records.GetRow(ctx, name)
	if err != nil {
		return false, err
	}
	stored, err := record.Decode(row)
	if err != nil {
		return false, err
	}
	hasEnded := stored.Generation > generation || stored.Generation == generation && stored.IsDeleted()
	if !hasEnded {
		// The write that the entry preceded is still in flight, or has lost to another.
		return stored.Version >= entry.RecordVersion, nil
	}
	return true, errors.Join(
		s.deps.Clicks.DeleteTotal(ctx, subject),
		s.deps.Store.Delete(ctx, record.FormatUsesKey(subject), ""),
	)
}
