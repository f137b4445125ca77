package record

import (
	"slices"
	"time"

	"terse/internal/retrytoken"
	"terse/internal/wire"
	"terse/shard"
)

// UsesPrefix starts the store key of a Uses row. The row is apart from the link's,
// so that its transactions do not delay those of the link's block.
const UsesPrefix = "uses/"

// FormatUsesKey returns the store key of the Uses of subject.
func FormatUsesKey(subject string) string { return UsesPrefix + subject }

// maxRecentUses bounds a Uses row to about 12 KiB. Above it the oldest retry
// token is dropped before its lifetime ends, and its retry counts as a new visit.
const maxRecentUses = 512

// Uses tracks the admitted visits of a strict link. The count and the retry tokens
// are in one row, so one compare-and-swap both consumes a use and records its token.
type Uses struct {
	useCount   int64
	recentUses []recentUse // oldest first
}

// A recentUse is an admitted visit that had a retry token.
type recentUse struct {
	retryToken retrytoken.Digest
	expiresAt  int64 // Unix milliseconds
}

// DecodeUseCount returns only the count of a Uses row, or 0 if row does not exist.
func DecodeUseCount(row shard.Row) int64 {
	fields := wire.NewReader(row.Value)
	return fields.Int()
}

// DecodeUses omits the retry tokens that have expired at now.
func DecodeUses(row shard.Row, now time.Time) (Uses, error) {
	fields := wire.NewReader(row.Value)
	uses := Uses{useCount: fields.Int()}
	for remaining := fields.Int(); remaining > 0 && fields.HasMore(); remaining-- {
		use := recentUse{retryToken: retrytoken.Digest(fields.Text()), expiresAt: fields.Int()}
		if now.UnixMilli() < use.expiresAt {
			uses.recentUses = append(uses.recentUses, use)
		}
	}
	return uses, fields.Err()
}

// Encode returns the stored form of u.
func (u *Uses) Encode() []byte {
	value := wire.AppendInt(nil, u.useCount)
	value = wire.AppendInt(value, len(u.recentUses))
	for _, use := range u.recentUses {
		value = wire.AppendBytes(value, use.retryToken)
		value = wire.AppendInt(value, use.expiresAt)
	}
	return value
}

// A UseOutcome is the decision on one visit's request for a use.
type UseOutcome int

// The values of UseOutcome.
const (
	UseDenied   UseOutcome = iota // the limit is reached
	UseGranted                    // the visit is admitted, and is a click
	UseRepeated                   // an earlier visit with the same retry token was granted
)

// DecideUse does not modify u. A limit of 0 means none.
func (u *Uses) DecideUse(limit int64, retryToken retrytoken.Digest) UseOutcome {
	hasToken := func(use recentUse) bool { return use.retryToken == retryToken }
	switch {
	case retryToken != "" && slices.ContainsFunc(u.recentUses, hasToken):
		return UseRepeated
	case limit > 0 && u.useCount >= limit:
		return UseDenied
	}
	return UseGranted
}

// AddUse records a granted use. Uses count only while the link has a limit.
func (u *Uses) AddUse(limit int64, retryToken retrytoken.Digest, now time.Time) {
	if limit > 0 {
		u.useCount++
	}
	if retryToken == "" {
		return
	}
	use := recentUse{retryToken: retryToken, expiresAt: now.Add(retrytoken.Lifetime).UnixMilli()}
	u.recentUses = append(u.recentUses, use)
	u.recentUses = u.recentUses[max(0, len(u.recentUses)-maxRecentUses):]
}
