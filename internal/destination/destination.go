// Package destination validates and normalizes the URLs that links point to.
//
// A valid absolute ASCII URL is kept byte for byte. Any other is only trimmed,
// prefixed with https://, or encoded as a browser would. Every accepted URL is
// printable ASCII and resolves to the same URL against every base, so it can be
// sent unchanged as a Location header.
package destination

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"terse/internal/problem"
)

// MaxLength is the maximum length of a destination in bytes, before and after encoding.
const MaxLength = 32 << 10

const errorField = "url"

// A Destination is an accepted URL and its parts as a browser parses them. Host,
// Port and Path are zero for schemes that name no server, such as mailto.
type Destination struct {
	// URL is what to store and to redirect to.
	URL string
	// Host is in lower-case ASCII, with no trailing dot and no IPv6 brackets.
	Host string
	// Port is the scheme's default if the URL names none.
	Port int
	// Path is percent-encoded, starts with "/" and has no dot segments.
	Path string
}

// Normalize returns raw as a destination with one of schemes, or an error that names the cause.
func Normalize(raw string, schemes []string) (Destination, error) {
	raw = strings.TrimFunc(raw, func(r rune) bool { return r <= ' ' })
	if len(raw) > MaxLength {
		return Destination{}, newTooLongError("is", raw)
	}
	if plain, ok := parsePlain(raw, schemes); ok {
		return plain, nil
	}
	return parseGeneral(raw, schemes)
}

// parseGeneral defines the result of Normalize. parsePlain is an equivalent fast path.
func parseGeneral(raw string, schemes []string) (Destination, error) {
	if err := validateText(raw); err != nil {
		return Destination{}, err
	}
	scheme, _ := cutScheme(raw)
	if scheme == "" || !containsScheme(schemes, scheme) && startsWithHostAndPort(raw) {
		return parseSchemeless(raw, schemes)
	}
	return parseAbsolute(raw, schemes)
}

func validateText(raw string) error {
	if raw == "" {
		return problem.NewFieldError(errorField, "url is required")
	}
	if !utf8.ValidString(raw) {
		return problem.NewFieldError(errorField, "url is not valid UTF-8")
	}
	for offset, r := range raw {
		if unicode.IsControl(r) {
			return problem.NewFieldError(errorField, "url has a control character, %U, at byte %d", r, offset+1)
		}
	}
	return nil
}

func newTooLongError(verb, url string) error {
	return problem.New(problem.TooLarge, "url %s %d bytes; the limit is 32 KiB (%d bytes)",
		verb, len(url), MaxLength).WithField(errorField)
}
