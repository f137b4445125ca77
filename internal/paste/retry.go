package paste

import (
	"time"

	"terse/internal/paste/cleanup"
	"terse/internal/retrytoken"
	"terse/internal/wire"
)

// A retryGrant lets the reader who burnt a paste reveal it again. It is written
// by the compare-and-swap that burns the paste, so every node sees it, and is
// cleared by a delete or when the text is purged.
//
// It holds its own copy of the metadata that a tombstone omits. A node that does
// not know this field therefore drops the metadata when it rewrites the record.
type retryGrant struct {
	token    retrytoken.Digest // empty if there is no grant
	deadline int64             // Unix milliseconds
	metadata metadata
}

func (e encoder) appendRetryGrant(grant retryGrant) encoder {
	if grant == (retryGrant{}) {
		return e
	}
	return e.appendText(string(grant.token)).appendInt(grant.deadline).appendMetadata(grant.metadata)
}

func readRetryGrant(fields *wire.Reader) retryGrant {
	return retryGrant{token: retrytoken.Digest(fields.Text()), deadline: fields.Int(), metadata: readMetadata(fields)}
}

// markBurnt turns r into a tombstone, and defers the purge of its text until
// token's last retry and the download that it starts have ended.
func (r *record) markBurnt(token retrytoken.Digest, now time.Time, downloadTimeout time.Duration) {
	var grant retryGrant
	lastRead := now
	if token != "" {
		lastRead = now.Add(retrytoken.Lifetime)
		grant = retryGrant{token: token, deadline: lastRead.UnixMilli(), metadata: r.metadata}
	}
	r.markTombstone(stateBurnt)
	r.retry = grant
	r.retainUntil = grant.deadline
	if r.size > chunkSize {
		r.retainUntil = lastRead.Add(downloadTimeout + cleanup.SlotDuration).UnixMilli()
	}
}

func (r *record) acceptsRetry(token retrytoken.Digest, now time.Time) bool {
	return token != "" && token == r.retry.token && now.UnixMilli() < r.retry.deadline && !r.isExpiredAt(now)
}
