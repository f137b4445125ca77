package paste

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"terse/internal/auth"
	"terse/internal/paste/quota"
	"terse/internal/wire"
	"terse/shard"
)

const (
	// recordPrefix starts the store keys of records and chunks.
	recordPrefix = "p/"
	// typicalRecordSize lets most records be encoded with one allocation.
	typicalRecordSize = 128
)

// A state is a stage of a paste's lifecycle. The transitions are:
//
//	pending -> live -> deleted, burnt or expired
//	pending -> abandoned
//
// Each is a compare-and-swap, so if a create and a sweeper race, exactly one wins.
type state int64

const (
	stateAbsent state = iota
	statePending
	stateLive
	stateAbandoned
	stateDeleted
	stateBurnt
	stateExpired
)

// A record is the row that authorizes every read. It holds no text, so it is cheap
// to load. In the states after stateLive it is a tombstone.
type record struct {
	id        string
	state     state
	isPurged  bool // the tombstone's text and usage entry have been deleted
	isPrivate bool
	isBurn    bool // the paste can be read once
	owner     string
	pageIndex int64 // in the owner's usage tree
	createdAt int64 // Unix nanoseconds
	expiresAt int64 // Unix milliseconds
	// retainUntil, in Unix milliseconds, keeps the sweeper from abandoning an
	// upload, or from purging text that the reader of a burnt paste may still fetch.
	retainUntil int64
	// size is the length of the text or, during an upload, its upper bound.
	size int64
	metadata
	// burnID tells a reader whose compare-and-swap had an unknown outcome whether it succeeded.
	burnID string
	retry  retryGrant
}

// metadata is the part of a record that could reveal its text. A tombstone has none, except in its retryGrant.
type metadata struct {
	digest       string // the raw SHA-256 of the text
	title        string
	language     string
	passwordHash string
}

func (e encoder) appendMetadata(m metadata) encoder {
	return e.appendText(m.digest, m.title, m.language, m.passwordHash)
}

func readMetadata(fields *wire.Reader) metadata {
	return metadata{digest: fields.Text(), title: fields.Text(), language: fields.Text(), passwordHash: fields.Text()}
}

func (r *record) encode() []byte {
	return make(encoder, 0, typicalRecordSize).
		appendInt(int64(r.state)).
		appendInt(packFlags(r.isPurged, r.isPrivate, r.isBurn)).
		appendText(r.owner).
		appendInt(r.pageIndex).
		appendInt(r.createdAt).
		appendInt(r.expiresAt).
		appendInt(r.retainUntil).
		appendInt(r.size).
		appendMetadata(r.metadata).
		appendText(r.burnID).
		appendRetryGrant(r.retry)
}

func decodeRecord(id string, value []byte) (record, error) {
	fields := wire.NewReader(value)
	r := record{id: id, state: state(fields.Int())}
	unpackFlags(fields.Int(), &r.isPurged, &r.isPrivate, &r.isBurn)
	r.owner = fields.Text()
	r.pageIndex = fields.Int()
	r.createdAt = fields.Int()
	r.expiresAt = fields.Int()
	r.retainUntil = fields.Int()
	r.size = fields.Int()
	r.metadata = readMetadata(&fields)
	r.burnID = fields.Text()
	r.retry = readRetryGrant(&fields)
	return r, fields.Err()
}

func getRecordKey(id string) string { return recordPrefix + id }

func (r *record) wasPublished() bool { return r.state == stateLive || r.state > stateAbandoned }

func (r *record) isTombstone() bool { return r.state > stateLive }

func (r *record) isExpiredAt(now time.Time) bool { return now.UnixMilli() >= r.expiresAt }

func (r *record) isReadableAt(now time.Time) bool { return r.state == stateLive && !r.isExpiredAt(now) }

// isVisibleTo reports whether principal may learn that the paste exists, or ever did.
func (r *record) isVisibleTo(principal auth.Principal) bool {
	return r.wasPublished() && (!r.isPrivate || principal.Manages(r.owner))
}

func (r *record) markTombstone(finalState state) {
	r.state = finalState
	r.retainUntil = 0
	r.metadata = metadata{}
	r.retry = retryGrant{}
}

func (r *record) getEntryKey() string { return quota.EncodeEntryKey(r.createdAt, r.id) }

func (r *record) getUsagePage() quota.Page { return quota.Page{Owner: r.owner, Index: r.pageIndex} }

func (r *record) toPaste() Paste {
	visibility := Public
	if r.isPrivate {
		visibility = Private
	}
	return Paste{
		ID:          r.id,
		Owner:       r.owner,
		Title:       r.title,
		Language:    r.language,
		Visibility:  visibility,
		Burn:        r.isBurn,
		HasPassword: r.passwordHash != "",
		Size:        r.size,
		SHA256:      hex.EncodeToString([]byte(r.digest)),
		CreatedAt:   time.Unix(0, r.createdAt).UTC().Truncate(time.Millisecond),
		ExpiresAt:   time.UnixMilli(r.expiresAt).UTC(),
	}
}

func (s *Service) loadRecord(ctx context.Context, id string) (record, error) {
	row, err := s.store.Get(ctx, getRecordKey(id), "")
	if err != nil {
		return record{}, fmt.Errorf("reading a paste: %w", err)
	}
	return decodeRecord(id, row.Value)
}

// updateRecord is shard.Update for a record. A purged tombstone is stored with a TTL.
func (s *Service) updateRecord(ctx context.Context, id string, edit func(*record) error) (record, error) {
	var r record
	_, err := shard.Update(ctx, s.store, getRecordKey(id), "", func(row *shard.Row) (err error) {
		r, err = decodeRecord(id, row.Value)
		if err != nil {
			return err
		}
		if err := edit(&r); err != nil {
			return err
		}
		row.Value = r.encode()
		if r.isPurged {
			row.TTL = time.Duration(s.settings.TombstoneRetention)
		}
		return nil
	})
	return r, err
}
