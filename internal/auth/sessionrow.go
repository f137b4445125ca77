package auth

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/chacha20poly1305"

	"terse/shard"
)

// sessionKeyLength bytes of a digest are enough to rule out collisions between store keys.
const sessionKeyLength = 16

// A sessionRow is the encrypted row of one session or invitation. Its store key and its
// encryption key are both derived from the browser's secret, so the store alone reveals nothing.
type sessionRow struct {
	store         shard.Store
	storeKey      string
	encryptionKey digest
	now           func() time.Time
}

func (t *Tokens) locateSession(prefix, secret string) sessionRow {
	address := hashSecret("address " + secret)
	return sessionRow{
		store:         t.store,
		storeKey:      prefix + string(address[:sessionKeyLength]),
		encryptionKey: hashSecret("key " + secret),
		now:           t.now,
	}
}

// encrypt returns the row that replaces the given version by s.
func (r sessionRow) encrypt(s session, version int64) (shard.Row, error) {
	plaintext, err := json.Marshal(s)
	if err != nil {
		return shard.Row{}, err
	}
	cipher, _ := chacha20poly1305.New(r.encryptionKey[:]) // fails only for a wrong key size
	nonce := make([]byte, cipher.NonceSize())
	rand.Read(nonce)
	return shard.Row{
		Key:     r.storeKey,
		Value:   cipher.Seal(nonce, nonce, plaintext, nil),
		Version: version,
		TTL:     max(s.ExpiresAt.Sub(r.now()), time.Second), // a TTL of 0 would never expire
	}, nil
}

func (r sessionRow) compareAndSwap(ctx context.Context, s session, version int64) error {
	row, err := r.encrypt(s, version)
	if err != nil {
		return err
	}
	return r.store.CompareAndSwap(ctx, row)
}

// load returns the session and its row version, or errNoSession if it is absent or has expired.
func (r sessionRow) load(ctx context.Context) (s session, version int64, err error) {
	row, err := r.store.Get(ctx, r.storeKey, "")
	if err != nil {
		return session{}, 0, err
	}
	const nonceSize = chacha20poly1305.NonceSize
	if len(row.Value) < nonceSize {
		return session{}, 0, errNoSession
	}
	cipher, _ := chacha20poly1305.New(r.encryptionKey[:]) // fails only for a wrong key size
	plaintext, err := cipher.Open(nil, row.Value[:nonceSize], row.Value[nonceSize:], nil)
	if err != nil || json.Unmarshal(plaintext, &s) != nil || !r.now().Before(s.ExpiresAt) {
		return session{}, 0, errNoSession
	}
	return s, row.Version, nil
}
