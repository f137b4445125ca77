package visitor

import (
	"bytes"
	"strings"
)

const (
	// maxHostLength is the longest host that gets a label of its own.
	maxHostLength = 100
	// maxAuthorityLength bounds the bytes that a referrer adds to the click buffer.
	maxAuthorityLength = 255
)

var invalidAuthority = []byte("/")

// ExtractAuthority returns the part of a Referer header between "//" and the next
// slash, truncated to maxAuthorityLength. It is empty only if header is.
func ExtractAuthority(header []byte) []byte {
	if len(header) == 0 {
		return nil
	}
	slash := bytes.IndexByte(header, '/')
	if slash < 0 || slash+2 >= len(header) || header[slash+1] != '/' || header[slash+2] == '/' {
		return invalidAuthority
	}
	authority := header[slash+2:]
	if end := bytes.IndexByte(authority, '/'); end >= 0 {
		authority = authority[:end]
	}
	return authority[:min(len(authority), maxAuthorityLength)]
}

// GetHostLabel turns a result of ExtractAuthority into a label: a host name in lower
// case, Direct, or Other for anything that is not a host name, IP addresses included.
func GetHostLabel(authority []byte) string {
	if len(authority) == 0 {
		return Direct
	}
	host := string(authority)
	if end := strings.IndexAny(host, "?#"); end >= 0 {
		host = host[:end]
	}
	host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	topLevelLabel := host[strings.LastIndexByte(host, '.')+1:]
	if len(host) > maxHostLength || strings.ContainsFunc(host, isInvalidHostRune) ||
		topLevelLabel == "" || topLevelLabel[0] < 'a' || host[0] == '-' {
		return Other
	}
	return host
}

func isInvalidHostRune(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-' && r != '_'
}
