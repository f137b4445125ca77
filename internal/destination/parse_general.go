package destination

import (
	"regexp"
	"strconv"
	"strings"

	urlerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"

	"terse/internal/problem"
)

// maxAuthorityLength bounds the credentials, host and port, on which the parser's
// time is quadratic. DNS itself stops at 253 bytes.
const maxAuthorityLength = 2 << 10

var hostAndPortPattern = regexp.MustCompile(`^(?i:localhost|[^:]+\.[^:]+):\d+([/?#]|$)`)

// startsWithHostAndPort distinguishes "example.com:8080/x" from a URL with a scheme.
func startsWithHostAndPort(raw string) bool { return hostAndPortPattern.MatchString(raw) }

// parseSchemeless prefixes https:// if raw starts with a host name. It rejects single
// words, paths, numbers and e-mail addresses, which would parse as unintended hosts.
func parseSchemeless(raw string, schemes []string) (Destination, error) {
	rest := strings.TrimPrefix(raw, "//")
	authority := extractAuthority(rest)
	if authority == "" || strings.ContainsAny(authority, " @") || authority[0] == '.' {
		return Destination{}, newNotAbsoluteError()
	}
	parsed, err := parseAbsolute("https://"+rest, schemes)
	if err != nil {
		return Destination{}, err
	}
	isNumber := strings.Trim(parsed.Host, "0123456789.") == "" && !strings.HasPrefix(authority, parsed.Host)
	isWord := parsed.Host != "localhost" && !strings.ContainsAny(parsed.Host, ".:")
	if isNumber || isWord {
		return Destination{}, newNotAbsoluteError()
	}
	return parsed, nil
}

func newNotAbsoluteError() error {
	return problem.NewFieldError(errorField, "url must be an absolute URL, such as https://example.com/page")
}

// parseAbsolute parses raw, which has a scheme, according to the WHATWG URL Standard.
func parseAbsolute(raw string, schemes []string) (Destination, error) {
	scheme, rest := cutScheme(raw)
	if err := validateScheme(scheme, schemes); err != nil {
		return Destination{}, err
	}
	var authority string
	if getDefaultPort(scheme) != 0 || strings.HasPrefix(rest, "//") {
		authority = extractAuthority(strings.TrimLeft(rest, `/\`))
	}
	if len(authority) > maxAuthorityLength {
		return Destination{}, problem.NewFieldError(errorField,
			"url has %d bytes of host and credentials; the limit is %d", len(authority), maxAuthorityLength)
	}
	parsed, err := whatwg.Parse(raw)
	if err != nil {
		return Destination{}, problem.NewFieldError(errorField, "url is not valid: %s", describeParseError(err))
	}
	result := Destination{URL: raw}
	if parsed.IsSpecialScheme() {
		result.Host = strings.TrimRight(strings.Trim(parsed.Hostname(), "[]"), ".")
		result.Port = getPort(parsed)
		result.Path = parsed.Pathname()
		if result.Host == "" || isMisparsedAsIP(parsed, authority) {
			return Destination{}, problem.NewFieldError(errorField,
				"url is not valid: its host is neither a name nor an IP address")
		}
	}
	if !isHeaderSafe(raw) || parsed.IsSpecialScheme() && !isUnambiguous(rest, authority) {
		// The standard keeps spaces in opaque URLs such as mailto:, but a Location header must not.
		result.URL = strings.ReplaceAll(parsed.Href(false), " ", "%20")
	}
	if len(result.URL) > MaxLength {
		return Destination{}, newTooLongError("encodes to", result.URL)
	}
	return result, nil
}

// extractAuthority returns the credentials, host and port with which rest starts.
func extractAuthority(rest string) string { return truncateAtAny(rest, `/\?#`) }

func truncateAtAny(text, delimiters string) string {
	if end := strings.IndexAny(text, delimiters); end >= 0 {
		return text[:end]
	}
	return text
}

// isMisparsedAsIP detects two kinds of host that the parser accepts as an IP address
// and a browser does not: "[[::1]]" and "1.2.3.+4".
func isMisparsedAsIP(parsed *whatwg.Url, authority string) bool {
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	return strings.Count(host, "[") > 1 || strings.Count(host, "]") > 1 ||
		parsed.IsIPv4() && strings.ContainsAny(host, "+-")
}

// isUnambiguous reports whether all clients find the same host and path in rest,
// whatever their base URL. From an https page, "https:/x" is a path.
func isUnambiguous(rest, authority string) bool {
	return strings.HasPrefix(rest, "//"+authority) &&
		strings.Count(authority, "@") <= 1 &&
		!strings.Contains(truncateAtAny(rest, "?#"), `\`)
}

func getDefaultPort(scheme string) int {
	switch scheme {
	case "https", "wss":
		return 443
	case "http", "ws":
		return 80
	case "ftp":
		return 21
	}
	return 0
}

func getPort(parsed *whatwg.Url) int {
	if port, err := strconv.Atoi(parsed.Port()); err == nil {
		return port
	}
	return getDefaultPort(parsed.Scheme())
}

// describeParseError explains the parser's error, whose own text would repeat the URL.
func describeParseError(err error) string {
	kind := urlerrors.Type(err)
	switch {
	case kind == urlerrors.HostMissing || kind == urlerrors.InvalidCredentials:
		return "it has no host"
	case kind == urlerrors.PortInvalid || kind == urlerrors.PortOutOfRange:
		return "its port is not a number from 0 to 65535"
	case kind == urlerrors.DomainInvalidCodePoint || kind == urlerrors.HostInvalidCodePoint:
		return "its host contains " + strconv.Quote(urlerrors.Description(err))
	case strings.Contains(string(kind), "IPv"):
		return "its host is a malformed IP address"
	}
	return "its host is not a valid domain name"
}
