// Package retrytoken identifies the reader who consumed one-time content, so
// that a double click or a retry after a lost response gets the same result.
//
// The reader chooses the token, or receives it in a form. The store keeps only
// its digest, in the write that consumes the content.
package retrytoken

import (
	"crypto/rand"
	"crypto/sha256"
	"time"

	"terse/internal/idempotency"
	"terse/internal/problem"
)

// Lifetime is how long after the first use a token repeats its result.
const Lifetime = time.Minute

const (
	// MinLength rejects counters and words, which another reader could guess.
	MinLength = 16
	// MaxLength is the limit of every Idempotency-Key.
	MaxLength = idempotency.MaxKeyLength

	// DigestSize is the length of a Digest in bytes.
	DigestSize = 16
)

// A Digest is the stored form of a token. It is empty for a request without a
// token, which never matches an earlier request.
type Digest string

// Generate returns a random token for a form or a client.
func Generate() string { return rand.Text() }

// Parse validates token and returns its digest.
func Parse(token string) (Digest, error) {
	if token == "" {
		return "", nil
	}
	if len(token) < MinLength || len(token) > MaxLength {
		return "", problem.New(problem.Invalid,
			"Idempotency-Key has %d bytes, expected %d to %d random bytes such as a UUID: "+
				"whoever knows it can repeat this request",
			len(token), MinLength, MaxLength)
	}
	sum := sha256.Sum256([]byte(token))
	return Digest(sum[:DigestSize]), nil
}
