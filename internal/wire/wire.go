// Package wire encodes numbers and strings into stored values, and decodes them
// without allocating. Numbers are varints; strings are length-prefixed.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrCorrupt means that a value ended in the middle of a field.
var ErrCorrupt = errors.New("a stored value is corrupt")

// AppendInt appends n as an unsigned varint. A negative n takes 10 bytes.
func AppendInt[N ~int | ~int64 | ~uint64](dst []byte, n N) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

// AppendBytes appends the length of s, and then s.
func AppendBytes[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(AppendInt(dst, len(s)), s...)
}

// A Reader consumes the fields of a value in order. After a failure every field
// is zero, so callers check Err once, at the end.
type Reader struct {
	value               []byte
	offset              int
	isStrict, isCorrupt bool
}

// NewReader returns a Reader for which fields past the end are zero, so that a
// format can grow by appending fields.
func NewReader(value []byte) Reader { return Reader{value: value} }

// NewStrictReader returns a Reader for which a missing field is corruption.
func NewStrictReader(value []byte) Reader { return Reader{value: value, isStrict: true} }

// HasMore reports whether any field is left.
func (r *Reader) HasMore() bool { return r.offset < len(r.value) }

// Offset returns the number of bytes read.
func (r *Reader) Offset() int { return r.offset }

// Rest returns the unread bytes.
func (r *Reader) Rest() []byte { return r.value[r.offset:] }

// Uint reads a number.
func (r *Reader) Uint() uint64 {
	if r.HasMore() && r.value[r.offset] < 0x80 { // fast path: a one-byte varint
		r.offset++
		return uint64(r.value[r.offset-1])
	}
	n, size := binary.Uvarint(r.Rest())
	if size > 0 {
		r.offset += size
	} else if r.isStrict || r.HasMore() {
		r.Fail()
	}
	return n
}

// Int reads a number that may be negative.
func (r *Reader) Int() int64 { return int64(r.Uint()) }

// Bytes reads a string, without copying it: the result aliases the value.
func (r *Reader) Bytes() []byte {
	size := r.Uint()
	if size > uint64(len(r.value)-r.offset) {
		r.Fail()
		return nil
	}
	start := r.offset
	r.offset += int(size)
	return r.value[start:r.offset:r.offset]
}

// Text reads a string and copies it.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Fail marks the value as corrupt and skips its remaining bytes.
func (r *Reader) Fail() {
	r.offset = len(r.value)
	r.isCorrupt = true
}

// Err returns ErrCorrupt if any field could not be read.
func (r *Reader) Err() error {
	if r.isCorrupt {
		return ErrCorrupt
	}
	return nil
}
