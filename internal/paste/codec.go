package paste

import "terse/internal/wire"

// An encoder builds a stored value from wire fields. New fields go at the end of a value.
type encoder []byte

func (e encoder) appendInt(number int64) encoder { return wire.AppendInt(e, number) }

func (e encoder) appendText(texts ...string) encoder {
	for _, text := range texts {
		e = wire.AppendBytes(e, text)
	}
	return e
}

// packFlags returns a bit set in which bit i is flags[i].
func packFlags(flags ...bool) (bits int64) {
	for index, isSet := range flags {
		if isSet {
			bits |= 1 << index
		}
	}
	return bits
}

// unpackFlags is the inverse of packFlags.
func unpackFlags(bits int64, flags ...*bool) {
	for index, flag := range flags {
		*flag = bits&(1<<index) != 0
	}
}
