package alias

import (
	"bytes"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// IsReserved reports whether the first segment of path, with or without its
// leading slash, is a route of the service. Never add to the list: a new entry
// would shadow existing aliases.
func IsReserved(path []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/"))
	switch string(first) {
	case "-", "v1", "rest", "shorten", "pastes", "yourls-api.php", ".well-known", "robots.txt", "favicon.ico":
		return true
	}
	return false
}

// IsPlain reports whether rawPath, after its leading slash if it has one, is
// already the key that ParsePath would return.
func IsPlain(rawPath []byte) bool {
	rawPath = bytes.TrimPrefix(rawPath, []byte("/"))
	for _, c := range rawPath {
		if c == '%' || c <= ' ' || c > '~' {
			return false
		}
	}
	return len(rawPath) > 0 && len(rawPath) <= MaxLength
}

// ParsePath returns the key in a request's undecoded path, with or
// without its leading slash. ok is false if no link could have that key, even
// after TrimPunctuation.
func ParsePath(rawPath []byte) (key string, ok bool) {
	key, err := url.PathUnescape(string(bytes.TrimPrefix(rawPath, []byte("/"))))
	if err != nil || len(key) > maxUncomposedLength || !utf8.ValidString(key) {
		return "", false
	}
	key = norm.NFC.String(key)
	trimmed := TrimPunctuation(key)
	if key == "" || len(trimmed) > MaxLength || strings.ContainsFunc(trimmed, isControl) {
		return "", false
	}
	return key, true
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// Escape encodes key as the path of a short URL, without the leading slash.
func Escape(key string) string {
	return strings.ReplaceAll(url.PathEscape(key), "%2F", "/")
}
