package blocklist

import (
	"bufio"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"terse/internal/destination"
	"terse/internal/problem"
)

// These bound the examples in Skips, and so the size of a response. Its counts are exact.
const (
	maxReportedLines    = 10
	maxReportedSuffixes = 100
)

// Skips are the lines of a feed that are neither hosts nor comments, or that name a private suffix.
type Skips struct {
	Skipped int `json:"skipped,omitzero"`
	// SkippedLines has the numbers of the first maxReportedLines of them.
	SkippedLines []int `json:"skippedLines,omitzero"`
	// SkippedSuffixCount is the number of entries that are private suffixes.
	SkippedSuffixCount int `json:"skippedSuffixCount,omitzero"`
	// SkippedSuffixes has the first distinct ones.
	SkippedSuffixes []string `json:"skippedSuffixes,omitzero"`
}

func (s *Skips) addLine(number int) {
	s.Skipped++
	if len(s.SkippedLines) < maxReportedLines {
		s.SkippedLines = append(s.SkippedLines, number)
	}
}

// removePrivateSuffixes returns hosts without the private suffixes, which it records.
func (s *Skips) removePrivateSuffixes(hosts []string) []string {
	return slices.DeleteFunc(hosts, func(host string) bool {
		if !isPrivateSuffix(host) {
			return false
		}
		s.SkippedSuffixCount++
		if len(s.SkippedSuffixes) < maxReportedSuffixes && !slices.Contains(s.SkippedSuffixes, host) {
			s.SkippedSuffixes = append(s.SkippedSuffixes, host)
		}
		return true
	})
}

// isPrivateSuffix reports whether the Public Suffix List gives the subdomains of a canonical
// host to unrelated parties, as with github.io. It looks up a subdomain so that the parent
// of a wildcard rule, such as compute.amazonaws.com, matches too.
func isPrivateSuffix(host string) bool {
	suffix, _ := publicsuffix.PublicSuffix("_." + host)
	isIPv6 := strings.Contains(host, ":")
	return !isIPv6 && len(suffix) >= len(host)
}

// readFeed reads lines such as "bad.example", "0.0.0.0 bad.example # why",
// "*.bad.example" and "||bad.example^".
func readFeed(feed io.Reader) (hosts []string, skips Skips, _ error) {
	lines := bufio.NewScanner(transform.NewReader(feed, unicode.BOMOverride(transform.Nop)))
	lineNumber := 1
	invalidLineCount := 0
	for ; lines.Scan(); lineNumber++ {
		found, isValid := parseFeedLine(lines.Text())
		kept := skips.removePrivateSuffixes(found)
		hosts = append(hosts, kept...)
		if len(hosts) > MaxHosts {
			return nil, skips, errTooManyHosts
		}
		if !isValid {
			invalidLineCount++
		}
		if !isValid || len(kept) < len(found) {
			skips.addLine(lineNumber)
		}
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, skips, problem.New(problem.Invalid, "line %d exceeds the limit of 64 KiB", lineNumber)
	case err != nil:
		return nil, skips, err
	case len(hosts) == 0 && skips.SkippedSuffixCount > 0:
		return nil, skips, problem.New(problem.Invalid,
			"the feed has only private suffixes such as %s, which feeds skip; to block every site below one, "+
				"run: terse blocklist add %[1]s", skips.SkippedSuffixes[0])
	case len(hosts) == 0 || invalidLineCount > len(hosts)+1:
		// A failed download must not empty a list.
		return nil, skips, problem.New(problem.Invalid,
			"this is neither a hosts file nor a list of hosts: %d hosts, and %d lines of something else",
			len(hosts), invalidLineCount)
	}
	return hosts, skips, nil
}

// parseFeedLine returns the hosts of line, up to its first invalid one.
func parseFeedLine(line string) (hosts []string, isValid bool) {
	words := strings.Fields(line)
	// A "#" within a word does not start a comment: "site.example##.ad" is an element-hiding rule.
	startsComment := func(word string) bool { return strings.ContainsAny(word[:1], "#!;") }
	if commentIndex := slices.IndexFunc(words, startsComment); commentIndex >= 0 {
		words = words[:commentIndex]
	}
	switch len(words) {
	case 0:
		return nil, true
	case 1:
		host, err := canonicalizeHost(words[0])
		if err != nil {
			return nil, false
		}
		return []string{host}, true
	}
	return parseHostsFileLine(words[0], words[1:])
}

// parseHostsFileLine parses a line in the format of /etc/hosts: an IP address and its host names.
func parseHostsFileLine(address string, names []string) (hosts []string, isValid bool) {
	address, _, _ = strings.Cut(address, "%") // an IPv6 zone
	if _, err := netip.ParseAddr(address); err != nil {
		return nil, false
	}
	for _, word := range names {
		name, _, hasComment := strings.Cut(word, "#")
		// Hosts files start with entries for the local machine.
		isLocal := !strings.Contains(name, ".") || name == "localhost.localdomain" || name == "0.0.0.0"
		if !isLocal {
			host, err := canonicalizeHost(name)
			if err != nil {
				return hosts, false
			}
			hosts = append(hosts, host)
		}
		if hasComment {
			break
		}
	}
	return hosts, true
}

// canonicalizeHost returns entry in the form of Destination.Host. It rejects a URL with a
// path, which would block a whole site for one page, and a suffix such as "com" or "co.uk".
func canonicalizeHost(entry string) (string, error) {
	host := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(entry), "||"), "^")
	host = strings.TrimPrefix(strings.TrimPrefix(host, "*"), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Is6() {
		host = "[" + host + "]"
	}
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	parsed, err := destination.Normalize(host, webSchemes)
	isSingleLabel := !strings.ContainsAny(parsed.Host, ".:")
	if err != nil || parsed.Path != "/" || strings.ContainsAny(host, "#?@*,;<>\"$") || isSingleLabel {
		return "", problem.New(problem.Invalid, "%.300q is not a host such as bad.example", entry)
	}
	suffix, isICANN := publicsuffix.PublicSuffix(parsed.Host)
	if isICANN && suffix == parsed.Host {
		return "", problem.New(problem.Invalid,
			"%s is a registry's suffix, and would block every site below it", suffix)
	}
	return unmapIPv4(parsed.Host), nil
}
