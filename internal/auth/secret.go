package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

// A token is Prefix, its public ID, and 130 random bits, in lower-case base32.
// Those bits cannot be guessed, so it is safe to store a fast hash of the token.
const (
	// Prefix starts every token that Terse issues, so that a leaked one can be recognized.
	Prefix       = "terse_"
	idLength     = 12
	randomLength = 26
	tokenLength  = len(Prefix) + idLength + randomLength
)

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

func newSecret() (id, secret string) {
	id = newID()
	return id, Prefix + id + strings.ToLower(rand.Text()[:randomLength])
}

// parseTokenID returns the ID within secret, if secret has the format of a token.
func parseTokenID(secret string) (string, bool) {
	rest, ok := strings.CutPrefix(secret, Prefix)
	if !ok || len(secret) != tokenLength || !isBase32(rest) {
		return "", false
	}
	return rest[:idLength], true
}

func isValidID(id string) bool { return len(id) == idLength && isBase32(id) }

func isBase32(text string) bool {
	for _, char := range []byte(text) {
		if (char < 'a' || char > 'z') && (char < '2' || char > '7') {
			return false
		}
	}
	return true
}

type digest = [sha256.Size]byte

func hashSecret(secret string) digest { return sha256.Sum256([]byte(secret)) }
