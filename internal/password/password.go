// Package password hashes the passwords of links and pastes, and limits guessing.
package password

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"runtime"
	"time"

	"golang.org/x/crypto/argon2"

	"terse/internal/concurrency"
	"terse/internal/problem"
	"terse/shard"
)

// MaxLength is the longest password, in bytes.
const MaxLength = 1024

// A hash is a scheme byte, a salt and a key. Different cost parameters need a new scheme byte.
const (
	argon2id  = 1
	passes    = 2
	memoryKiB = 19 << 10
	saltSize  = 16
	keySize   = 32
)

const (
	// maxParallelHashes bounds the memory of hashing, at memoryKiB each.
	maxParallelHashes = 4
	// maxQueuedHashes bounds the wait for a slot. Further requests are Throttled.
	maxQueuedHashes = 128
)

// A Hasher makes and checks hashes. It runs a few at a time, which bounds their
// memory and leaves processors for other requests.
//
// A correct password costs no write. The failure count is read and incremented while
// a hashing slot is held, so concurrent attempts exceed the limit by at most the slot count.
type Hasher struct {
	failures failureCounter
	slots    *concurrency.Limiter
}

// New returns a Hasher that counts wrong passwords in store. A node needs one.
func New(store shard.Store) *Hasher {
	slotCount := min(max(runtime.GOMAXPROCS(0)/2, 1), maxParallelHashes)
	return &Hasher{
		failures: failureCounter{store: store},
		slots:    concurrency.NewLimiter(concurrency.Limits{MaxInFlight: slotCount, MaxQueued: maxQueuedHashes}),
	}
}

// Validate rejects a password that Hash would reject.
func Validate(password string) error {
	if len(password) > MaxLength {
		return problem.NewFieldError("password", "a password is limited to %d bytes", MaxLength)
	}
	return nil
}

// Hash returns a salted, slow hash of password.
func (h *Hasher) Hash(ctx context.Context, password string) ([]byte, error) {
	salt := make([]byte, saltSize)
	rand.Read(salt)
	return h.hashWithSalt(ctx, password, salt)
}

func (h *Hasher) hashWithSalt(ctx context.Context, password string, salt []byte) ([]byte, error) {
	if err := Validate(password); err != nil {
		return nil, err
	}
	if err := h.acquireSlot(ctx); err != nil {
		return nil, err
	}
	defer h.slots.Release()
	return computeHash(password, salt), nil
}

// IsHash reports whether hash has the form that Hash gives.
func IsHash(hash []byte) bool { return len(hash) == 1+saltSize+keySize && hash[0] == argon2id }

// Check returns nil if hash was made from attempt.Password. A wrong or missing password
// is Unauthenticated. Any password is Throttled once attempt.From's network has too many
// failures for subject, which names the protected resource ("paste/ID").
func (h *Hasher) Check(ctx context.Context, subject string, hash []byte, attempt Attempt) error {
	if !IsHash(hash) {
		return errors.New("the stored password hash is corrupt")
	}
	if attempt.Password == "" {
		return problem.New(problem.Unauthenticated, "a password is needed").WithField("password")
	}
	if err := Validate(attempt.Password); err != nil {
		return err
	}
	salt := hash[1 : 1+saltSize]
	keys := getCounterKeys(subject, salt, attempt.From)
	// A throttled client, or one whose shard hangs, must not occupy a slot.
	if err := h.failures.checkLimits(ctx, keys); err != nil {
		return err
	}
	if err := h.acquireSlot(ctx); err != nil {
		return err
	}
	defer h.slots.Release()
	if err := h.failures.checkLimits(ctx, keys); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(hash, computeHash(attempt.Password, salt)) == 1 {
		return nil
	}
	if err := h.failures.recordFailure(ctx, keys); err != nil {
		return err
	}
	return problem.New(problem.Unauthenticated, "the password is wrong").WithField("password")
}

func computeHash(password string, salt []byte) []byte {
	hash := append([]byte{argon2id}, salt...)
	return append(hash, argon2.IDKey([]byte(password), salt, passes, memoryKiB, 1, keySize)...)
}

func (h *Hasher) acquireSlot(ctx context.Context) error {
	if h.slots.Acquire(ctx) != nil {
		return newThrottledError(time.Second, "too many passwords are being checked at once")
	}
	return nil
}

func newThrottledError(retryAfter time.Duration, format string, args ...any) error {
	err := problem.New(problem.Throttled, format, args...)
	err.RetryAfter = retryAfter
	return err
}

// HashWithSeed is Hash with a salt taken from seed, so that equal arguments give
// equal hashes. Derive seed from whatever identifies the protected resource.
func (h *Hasher) HashWithSeed(ctx context.Context, password string, seed [sha256.Size]byte) ([]byte, error) {
	return h.hashWithSalt(ctx, password, seed[:saltSize])
}
