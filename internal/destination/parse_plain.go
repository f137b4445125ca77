package destination

import "strings"

const (
	maxPort = 65535
	// maxHostLength is the limit of DNS. A longer host is left to parseGeneral.
	maxHostLength = 253
)

// The bits of byteClasses.
const (
	hostByte       = 1 << iota // is not transformed in a host name
	pathByte                   // is not transformed in a path
	headerSafeByte             // needs no encoding in a header
)

var byteClasses = func() (table [256]uint8) {
	for c := byte('!'); c <= '~'; c++ {
		switch {
		case 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.':
			table[c] = headerSafeByte | pathByte | hostByte
		case strings.IndexByte("?#\\^`{}", c) >= 0:
			table[c] = headerSafeByte
		case strings.IndexByte(`"<>`, c) < 0:
			table[c] = headerSafeByte | pathByte
		}
	}
	return table
}()

// measurePrefix returns the length of text's longest prefix of bytes in class.
func measurePrefix(text string, class uint8) int {
	for i := range len(text) {
		if byteClasses[text[i]]&class == 0 {
			return i
		}
	}
	return len(text)
}

func isHeaderSafe(text string) bool { return measurePrefix(text, headerSafeByte) == len(text) }

// parsePlain accepts, without allocating, the http(s) URLs in whose host and
// path a browser would change nothing. Any other URL is left to parseGeneral.
func parsePlain(raw string, schemes []string) (Destination, bool) {
	scheme, rest, _ := strings.Cut(raw, ":")
	isWebScheme := scheme == "https" || scheme == "http"
	if !isWebScheme || !strings.HasPrefix(rest, "//") || !containsScheme(schemes, scheme) {
		return Destination{}, false
	}
	rest = rest[len("//"):]
	host := rest[:measurePrefix(rest, hostByte)]
	port, rest := cutPort(rest[len(host):], getDefaultPort(scheme))
	path := rest[:measurePrefix(rest, pathByte)]
	tail := rest[len(path):]
	isPathComplete := tail == "" || tail[0] == '?' || tail[0] == '#'
	if !isPlainHost(host) || !isPlainPath(path) || !isPathComplete || !isHeaderSafe(tail) {
		return Destination{}, false
	}
	if path == "" {
		path = "/"
	}
	return Destination{URL: raw, Host: host, Port: port, Path: path}, true
}

// cutPort reads ":8080" from the start of text. Without a valid port, it returns defaultPort and text.
func cutPort(text string, defaultPort int) (port int, rest string) {
	if !strings.HasPrefix(text, ":") {
		return defaultPort, text
	}
	end := 1
	for ; end < len(text) && end <= len("65535") && '0' <= text[end] && text[end] <= '9'; end++ {
		port = port*10 + int(text[end]-'0')
	}
	if end == 1 || port > maxPort {
		return defaultPort, text
	}
	return port, text[end:]
}

// isPlainHost excludes Punycode, which must be validated, and a last label that
// may be a number, which makes the host an IPv4 address.
func isPlainHost(host string) bool {
	lastLabel := host[strings.LastIndexByte(host, '.')+1:]
	return lastLabel != "" && lastLabel[0] >= 'a' && len(host) <= maxHostLength && !strings.Contains(host, "xn--")
}

// isPlainPath excludes anything that may be a dot segment.
func isPlainPath(path string) bool {
	return path == "" || path[0] == '/' && !strings.Contains(path, "/.") && !strings.Contains(path, "/%2")
}
