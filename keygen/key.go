package keygen

import (
	"encoding/binary"
	"math/bits"
)

// An ID is a counter below 2^40. It determines a generated key and the location of its row.
type ID uint64

const (
	// BlockSize is the number of consecutive IDs that are stored together.
	BlockSize = 64
	// KeyLength is the number of characters in a generated key.
	KeyLength = 8

	idLimit ID = 1 << 40
)

// Block returns the number of the block that holds id.
func (id ID) Block() uint64 { return uint64(id / BlockSize) }

// Slot returns id's index within its block.
func (id ID) Slot() int { return int(id % BlockSize) }

const (
	alphabet      = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	base          = uint64(len(alphabet))
	halfModulus   = base * base * base * base
	feistelRounds = 8
)

// digitValues maps a character to its value, and any other byte to base.
var digitValues = func() (digits [256]byte) {
	for c := range digits {
		digits[c] = byte(base)
	}
	for digit, c := range alphabet {
		digits[c] = byte(digit)
	}
	return digits
}()

// A secret selects one permutation of the 62^8 keys: a Feistel network over two
// halves of four characters, with SipHash-2-4 as its round function. The
// permutation is part of the storage format, and must never change.
type secret [16]byte

func (s *secret) formatKey(id ID) string {
	left, right := uint64(id)/halfModulus, uint64(id)%halfModulus
	for round := range uint64(feistelRounds) {
		left, right = right, reduceHalf(left+s.hashRound(round, right))
	}
	var key [KeyLength]byte
	for i := KeyLength/2 - 1; i >= 0; i-- {
		key[i] = alphabet[left%base]
		key[KeyLength/2+i] = alphabet[right%base]
		left, right = left/base, right/base
	}
	return string(key[:])
}

func (s *secret) parseKey(key string) (ID, bool) {
	if len(key) != KeyLength {
		return 0, false
	}
	var left, right uint64
	for i := range KeyLength / 2 {
		leftDigit := uint64(digitValues[key[i]])
		rightDigit := uint64(digitValues[key[KeyLength/2+i]])
		if leftDigit == base || rightDigit == base {
			return 0, false
		}
		left, right = left*base+leftDigit, right*base+rightDigit
	}
	for round := uint64(feistelRounds); round > 0; round-- {
		left, right = reduceHalf(right+halfModulus-s.hashRound(round-1, left)), left
	}
	if id := ID(left*halfModulus + right); id < idLimit {
		return id, true
	}
	return 0, false
}

// reduceHalf reduces a number below 2*halfModulus modulo halfModulus, without a division.
// If n < halfModulus, the subtraction wraps around and min selects n.
func reduceHalf(n uint64) uint64 { return min(n, n-halfModulus) }

// hashRound is the round function. Its result is below halfModulus.
func (s *secret) hashRound(round, n uint64) uint64 {
	scaled, _ := bits.Mul64(s.sipHash(round<<32|n), halfModulus)
	return scaled
}

// sipHash is SipHash-2-4 of a message of seven bytes, given in little-endian
// order. A fixed length keeps it in registers.
func (s *secret) sipHash(message uint64) uint64 {
	k0 := binary.LittleEndian.Uint64(s[:8])
	k1 := binary.LittleEndian.Uint64(s[8:])
	v0 := k0 ^ 0x736f6d6570736575
	v1 := k1 ^ 0x646f72616e646f6d
	v2 := k0 ^ 0x6c7967656e657261
	v3 := k1 ^ 0x7465646279746573
	message |= 7 << 56
	v0, v1, v2, v3 = sipRound(sipRound(v0, v1, v2, v3^message))
	v0, v1, v2, v3 = sipRound(sipRound(sipRound(sipRound(v0^message, v1, v2^0xff, v3))))
	return v0 ^ v1 ^ v2 ^ v3
}

func sipRound(v0, v1, v2, v3 uint64) (_, _, _, _ uint64) {
	v0 += v1
	v2 += v3
	v1 = bits.RotateLeft64(v1, 13) ^ v0
	v3 = bits.RotateLeft64(v3, 16) ^ v2
	v0 = bits.RotateLeft64(v0, 32) + v3
	v2 += v1
	return v0, bits.RotateLeft64(v1, 17) ^ v2, bits.RotateLeft64(v2, 32), bits.RotateLeft64(v3, 21) ^ v0
}
