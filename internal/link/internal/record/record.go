// Package record defines how links are stored: their names, rows, encoding and
// use counts. Packages link and transfer share it.
package record

import (
	"bytes"
	"time"

	"terse/internal/wire"
	"terse/shard"
)

// Flags are the boolean fields of a Record. Their decimal form is hashed into
// the stored identity of an imported entry, so the type must not have a String method.
type Flags uint64

// The bit positions are stored: append only.
const (
	ForwardsQuery Flags = 1 << iota
	TokenOnly
	HasPassword
	HasClickLimit
	Disabled
	Deleted
	Aliased     // the key was chosen by the caller, not generated
	TakenDown   // set by an admin; the owner cannot clear it
	SoftDeleted // set by the sweep after expiry
)

const (
	// Strict flags require a store read on every visit.
	Strict = HasPassword | HasClickLimit
	// Protected flags make the destination a secret.
	Protected = Strict | TokenOnly
)

// HasAny reports whether any flag of mask is set.
func (f Flags) HasAny(mask Flags) bool { return f&mask != 0 }

// Set sets or clears the flags of mask.
func (f *Flags) Set(mask Flags, enabled bool) {
	if enabled {
		*f |= mask
	} else {
		*f &^= mask
	}
}

// These limits bound the size of a Record and its number of index terms. A create
// or an edit above them is rejected, and an import truncates.
const (
	MaxTitleBytes = 1024
	MaxTagBytes   = 128
	MaxTagCount   = 32
)

// A Record is a stored link. A deleted link keeps a tombstone record, so that its
// key is never generated again. Times are Unix milliseconds, and 0 means none.
type Record struct {
	// These fields are encoded first, and form the Header.
	Flags      Flags
	Status     int // 0 follows links.status
	ExpiresAt  int64
	Generation int64 // distinguishes the successive links of one alias
	URL        string

	Owner     string
	CreatedAt int64
	// Version is the one that the API shows, and 0 if the link does not exist.
	// The version of the row may be higher.
	Version int64
	// Nonce lets a retried create recognize the alias that it stored.
	Nonce        uint64
	Title        string
	Tags         []string
	PasswordHash string
	MaxClicks    int64
	// ImportedClicks were counted by another service.
	ImportedClicks int64
	// CreatedMicros is the microseconds past CreatedAt. It orders the links of one millisecond.
	CreatedMicros int64
	// These are the record versions for which the current index postings were written.
	ListPostingVersion   int64
	ExpiryPostingVersion int64
	EditedAt             int64
}

// Named is a Record with the name that it is stored under.
type Named struct {
	Record
	Name Name
}

// A Header is the prefix of an encoded Record that a redirect needs. Caches hold only this.
type Header struct {
	Flags      Flags
	Status     int
	ExpiresAt  int64
	Generation int64
	URL        []byte // aliases the encoded record
}

// integerFieldsSize is the usual encoded size of a record's integers and length prefixes.
const integerFieldsSize = 48

// Encode returns the stored form of r. New fields are appended.
func (r *Record) Encode() []byte {
	value := make([]byte, 0, len(r.URL)+len(r.Owner)+len(r.Title)+integerFieldsSize)
	value = wire.AppendInt(value, r.Flags)
	value = wire.AppendInt(value, r.Status)
	value = wire.AppendInt(value, r.ExpiresAt)
	value = wire.AppendInt(value, r.Generation)
	value = wire.AppendBytes(value, r.URL)

	value = wire.AppendBytes(value, r.Owner)
	value = wire.AppendInt(value, r.CreatedAt)
	value = wire.AppendInt(value, r.Version)
	value = wire.AppendInt(value, r.Nonce)
	value = wire.AppendBytes(value, r.Title)
	value = wire.AppendInt(value, len(r.Tags))
	for _, tag := range r.Tags {
		value = wire.AppendBytes(value, tag)
	}
	value = wire.AppendBytes(value, r.PasswordHash)
	value = wire.AppendInt(value, r.MaxClicks)
	value = wire.AppendInt(value, r.ImportedClicks)
	value = wire.AppendInt(value, r.CreatedMicros)
	value = wire.AppendInt(value, r.ListPostingVersion)
	value = wire.AppendInt(value, r.ExpiryPostingVersion)
	return wire.AppendInt(value, r.EditedAt)
}

// ReadHeader reads the start of an encoded Record. It does not allocate.
func ReadHeader(fields *wire.Reader) Header {
	return Header{
		Flags:      Flags(fields.Int()),
		Status:     int(fields.Int()),
		ExpiresAt:  fields.Int(),
		Generation: fields.Int(),
		URL:        fields.Bytes(),
	}
}

// Decode returns the Record in row, or the zero Record if row does not exist.
func Decode(row shard.Row) (Record, error) {
	fields := wire.NewReader(row.Value)
	header := ReadHeader(&fields)
	r := Record{
		Flags:      header.Flags,
		Status:     header.Status,
		ExpiresAt:  header.ExpiresAt,
		Generation: header.Generation,
		URL:        string(header.URL),
		Owner:      fields.Text(),
		CreatedAt:  fields.Int(),
		Version:    fields.Int(),
		Nonce:      uint64(fields.Int()),
		Title:      fields.Text(),
	}
	for remaining := fields.Int(); remaining > 0 && fields.HasMore(); remaining-- {
		r.Tags = append(r.Tags, fields.Text())
	}
	r.PasswordHash = fields.Text()
	r.MaxClicks = fields.Int()
	r.ImportedClicks = fields.Int()
	r.CreatedMicros = fields.Int()
	r.ListPostingVersion = fields.Int()
	r.ExpiryPostingVersion = fields.Int()
	r.EditedAt = fields.Int()
	return r, fields.Err()
}

// IsDeleted reports whether r is a tombstone.
func (r *Record) IsDeleted() bool { return r.Flags.HasAny(Deleted) }

// IsLive reports whether r exists and is not a tombstone. It may have expired.
func (r *Record) IsLive() bool { return r.Version > 0 && !r.IsDeleted() }

// IsExpired reports whether r has expired at now.
func (r *Record) IsExpired(now time.Time) bool { return isExpired(r.ExpiresAt, now) }

// IsExpired reports whether the link has expired at now.
func (h *Header) IsExpired(now time.Time) bool { return isExpired(h.ExpiresAt, now) }

func isExpired(expiresAt int64, now time.Time) bool {
	return expiresAt != 0 && now.UnixMilli() >= expiresAt
}

// Equal reports whether r and other have the same encoding.
func (r *Record) Equal(other *Record) bool { return bytes.Equal(r.Encode(), other.Encode()) }

// HasEditsSince reports whether r differs from before in a field other than
// Version, ImportedClicks and EditedAt.
func (r *Record) HasEditsSince(before *Record) bool {
	masked := *r
	masked.Version = before.Version
	masked.ImportedClicks = before.ImportedClicks
	masked.EditedAt = before.EditedAt
	return !masked.Equal(before)
}

// UpdateEditTime sets EditedAt if r has edits since before, unless an import has
// already raised it. EditedAt increases even if the clock has gone back.
func (r *Record) UpdateEditTime(before *Record, now time.Time) {
	if r.EditedAt <= before.EditedAt && r.HasEditsSince(before) {
		r.EditedAt = max(now.UnixMilli(), before.EditedAt+1)
	}
}

// ToTombstone returns the record that replaces r when the link is deleted.
func (r *Record) ToTombstone() Record {
	return Record{
		Flags:      Deleted | r.Flags&(Aliased|TakenDown),
		Generation: r.Generation,
		Owner:      r.Owner,
		CreatedAt:  r.CreatedAt,
		Version:    r.Version,
		Nonce:      r.Nonce,
	}
}

// ToTime converts a stored time to UTC, and 0 to the zero time.
func ToTime(unixMilliseconds int64) time.Time {
	if unixMilliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilliseconds).UTC()
}
