package paste

import (
	"crypto/rand"
	"strings"
)

const (
	// idLength base62 characters hold 95.3 bits, so an ID cannot be guessed and never collides.
	idLength     = 16
	base62Digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// maxIDAttempts makes it unlikely that every attempt falls on an unhealthy shard, even if most shards are.
	maxIDAttempts = 64
)

// newID uses rejection sampling on 6 bits of each random byte, so all digits are equally likely.
func newID() string {
	id := make([]byte, 0, idLength)
	var random [idLength + 8]byte // 1 byte in 32 is rejected, so one read almost always suffices
	for len(id) < idLength {
		rand.Read(random[:])
		for _, randomByte := range random {
			digit := int(randomByte & 0b111111)
			if digit < len(base62Digits) && len(id) < idLength {
				id = append(id, base62Digits[digit])
			}
		}
	}
	return string(id)
}

// chooseID returns a new ID on a healthy shard. If maxIDAttempts find none, it
// returns the last ID, and the write to that shard reports the failure.
func (s *Service) chooseID() string {
	id := newID()
	for attempt := 1; attempt < maxIDAttempts && !s.isHealthy(getRecordKey(id)); attempt++ {
		id = newID()
	}
	return id
}

func isValidID(id string) bool {
	return len(id) == idLength && !strings.ContainsFunc(id, func(c rune) bool {
		return (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
	})
}
