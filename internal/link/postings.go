package link

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"terse/internal/destination"
	"terse/internal/idempotency"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/shard"
)

// Lists and the sweep find links through postings in the index. A posting adds a link to the
// ordered list of each of its terms, such as an owner or a tag. It is written before its
// record (or with it, by flushInserts), and validated against the record on every read.
//
// A posting carries the record version for which it was written. When any of a link's
// list terms changes, the link gets a new posting under all of them. So if
// record.Version >= posting.RecordVersion and the record does not match the posting, no
// later version will need that posting, and any reader may delete it.

// blindInsertVersion is the RecordVersion of the postings of a blind insert.
const blindInsertVersion = 0

// blindInsertMaxDelay is the age at which a blind insert has either been stored or been
// abandoned. Such a write cannot be cancelled, and a replay may repeat it for idempotency.Lifetime.
const blindInsertMaxDelay = 2 * idempotency.Lifetime

var allLinksTerm = newOwnerTerm(AllOwners)

// The work queues of the sweep, each ranked by time.
var (
	expiringTerm = index.NewTerm("expiring") // links to soft-delete at their expiry
	expiredTerm  = index.NewTerm("expired")  // links to erase after links.retention
	erasedTerm   = index.NewTerm("erased")   // subjects whose counts are to be deleted
)

func newOwnerTerm(owner string) index.Term          { return index.NewTerm("owner", owner) }
func newHostTerm(owner, host string) index.Term     { return index.NewTerm("host", owner, host) }
func newTagTerm(owner, tag string) index.Term       { return index.NewTerm("tag", owner, tag) }
func newTombstoneTerm(owner string) index.Term      { return index.NewTerm("deleted", owner) }
func newDomainTerm(owner, domain string) index.Term { return index.NewTerm("domain", owner, domain) }

// computeListRank sorts the newest link first. An imported link may have a negative CreatedAt.
func computeListRank(r *record.Record) uint64 {
	return uint64(math.MaxInt64 - (r.CreatedAt*microsPerMillisecond + r.CreatedMicros))
}

// getCreationTime is the inverse of computeListRank.
func getCreationTime(listRank uint64) time.Time {
	return time.UnixMicro(math.MaxInt64 - int64(listRank))
}

func computeExpiryRank(r *record.Record) uint64 { return uint64(max(r.ExpiresAt, 1)) }

// extractHost returns the host of a stored destination. It ignores links.schemes, which may have changed.
func extractHost(url string) string {
	scheme, _, _ := strings.Cut(url, ":")
	parsed, _ := destination.Normalize(url, []string{strings.ToLower(scheme)})
	return parsed.Host
}

// buildListPosting has every term under which a Filter can find r or, for a
// tombstone, the terms that an export reads. It is empty if r does not exist.
func buildListPosting(r *record.Record, linkHandle handle) index.Posting {
	rank := computeListRank(r)
	if r.IsDeleted() {
		return newPosting(rank, string(linkHandle), r.ListPostingVersion,
			newTombstoneTerm(AllOwners), newTombstoneTerm(r.Owner))
	}
	if !r.IsLive() {
		return index.Posting{}
	}
	const maxTermsWithoutTags = 5
	terms := make([]index.Term, 0, maxTermsWithoutTags+len(r.Tags))
	terms = append(terms, allLinksTerm, newOwnerTerm(r.Owner), newDomainTerm(r.Owner, linkHandle.getDomain()))
	if host := extractHost(r.URL); host != "" {
		terms = append(terms, newHostTerm(r.Owner, host), newHostTerm(AllOwners, host))
	}
	for _, tag := range r.Tags {
		terms = append(terms, newTagTerm(r.Owner, tag))
	}
	return newPosting(rank, string(linkHandle), r.ListPostingVersion, terms...)
}

// buildExpiryPosting queues r for its next step of the sweep. It is empty if there is none.
func buildExpiryPosting(r *record.Record, linkHandle handle) index.Posting {
	if !r.IsLive() || r.ExpiresAt == 0 {
		return index.Posting{}
	}
	term := expiringTerm
	if r.Flags.HasAny(record.SoftDeleted) {
		term = expiredTerm
	}
	return newPosting(computeExpiryRank(r), string(linkHandle), r.ExpiryPostingVersion, term)
}

// buildErasedPosting queues the deletion of the counts of r, which recordVersion deletes or replaces.
func (s *Service) buildErasedPosting(name record.Name, r *record.Record, recordVersion int64) index.Posting {
	return newPosting(uint64(s.deps.Now().UnixMilli()), r.FormatSubject(name), recordVersion, erasedTerm)
}

func newPosting(rank uint64, name string, recordVersion int64, terms ...index.Term) index.Posting {
	entry := index.Entry{SortKey: index.SortKey{Rank: rank, Name: name}, RecordVersion: recordVersion}
	return index.Posting{Entry: entry, Terms: terms}
}

func appendNonEmpty(postings []index.Posting, posting index.Posting) []index.Posting {
	if len(posting.Terms) == 0 {
		return postings
	}
	return append(postings, posting)
}

// appendPostings appends the list posting and the expiry posting of r.
func appendPostings(postings []index.Posting, r *record.Record, linkHandle handle) []index.Posting {
	postings = appendNonEmpty(postings, buildListPosting(r, linkHandle))
	return appendNonEmpty(postings, buildExpiryPosting(r, linkHandle))
}

// indexAndEncode sets row's value to after, and stores the postings that after needs. Call it
// before any compare-and-swap that raises a record's version. before is the record in row,
// or the zero record. The caller deletes the obsolete postings if its swap succeeds.
func (s *Service) indexAndEncode(
	row *shard.Row, name record.Name, before, after *record.Record,
) (obsolete []index.Posting, err error) {
	linkHandle := s.newHandle(name)
	var added []index.Posting
	replaceIfChanged := func(build func(*record.Record, handle) index.Posting) (postingVersion int64) {
		previous := build(before, linkHandle)
		next := build(after, linkHandle)
		if previous.SortKey == next.SortKey && slices.Equal(previous.Terms, next.Terms) {
			return previous.RecordVersion
		}
		next.RecordVersion = after.Version
		obsolete = appendNonEmpty(obsolete, previous)
		added = appendNonEmpty(added, next)
		return next.RecordVersion
	}
	if after.ExpiresAt != before.ExpiresAt {
		after.Flags.Set(record.SoftDeleted, false)
	}
	after.ListPostingVersion = replaceIfChanged(buildListPosting)
	after.ExpiryPostingVersion = replaceIfChanged(buildExpiryPosting)
	if before.IsLive() && (!after.IsLive() || after.Generation != before.Generation) {
		added = append(added, s.buildErasedPosting(name, before, after.Version))
	}
	row.Value = after.Encode()
	return obsolete, s.index.Add(added...)
}

// IndexNewRecords stores the postings of links in one write, and sets their posting
// versions. Call it before inserting the records.
func (s *Service) IndexNewRecords(links []*record.Named) error {
	postings := make([]index.Posting, 0, len(links))
	for _, link := range links {
		link.ListPostingVersion = link.Version
		link.ExpiryPostingVersion = link.Version
		postings = appendPostings(postings, &link.Record, s.newHandle(link.Name))
	}
	return s.index.Add(postings...)
}

// isEntryObsolete reports whether no version of r will need entry, which r does not match
// now. writtenBy is an upper bound on the time at which entry was written.
func (s *Service) isEntryObsolete(r *record.Record, entry index.Entry, writtenBy time.Time) bool {
	if r.Version == 0 {
		return entry.RecordVersion == blindInsertVersion && s.deps.Now().Sub(writtenBy) > blindInsertMaxDelay
	}
	return r.Version >= entry.RecordVersion
}

// Reindex adds the postings of the links among rows, which were copied into the
// store without the index, as by a restore. It is idempotent.
func (s *Service) Reindex(rows []shard.Row) error {
	_, err := s.IndexRows(rows)
	return err
}

// IndexRows is Reindex, and also returns how many of the links are not deleted.
func (s *Service) IndexRows(rows []shard.Row) (linkCount int, err error) {
	var postings []index.Posting
	for _, row := range rows {
		linkHandle, isLink := parseRowHandle(row)
		if !isLink {
			continue
		}
		stored, err := record.Decode(row)
		if err != nil {
			return 0, fmt.Errorf("decode link %q: %w", s.getName(linkHandle), err)
		}
		if stored.IsLive() {
			linkCount++
		}
		postings = appendPostings(postings, &stored, linkHandle)
		if stored.IsDeleted() {
			postings = append(postings, s.buildErasedPosting(s.getName(linkHandle), &stored, stored.Version))
		}
	}
	return linkCount, s.index.Add(postings...)
}
