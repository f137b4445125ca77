package destination

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"terse/internal/testutil"
)

func TestNormalizeRealURLCorpus(t *testing.T) {
	var preservedCount, encodedCount, fastPathCount int
	for line := range strings.Lines(string(testutil.ReadCorpus(t, "real-urls.txt"))) {
		raw := strings.TrimSpace(line)
		checkInvariants(t, raw)
		actual, err := Normalize(raw, webSchemes)
		switch {
		case err != nil:
			t.Errorf("Normalize(%q) returned %v, expected no error", raw, err)
		case actual.URL == raw:
			preservedCount++
		case strings.ContainsFunc(raw, func(r rune) bool { return r > unicode.MaxASCII }):
			encodedCount++
		default:
			t.Errorf("Normalize(%q) = %q, expected the same URL", raw, actual.URL)
		}
		if _, ok := parsePlain(raw, webSchemes); ok {
			fastPathCount++
		}
	}
	t.Logf("%d preserved, %d encoded; %d took the fast path", preservedCount, encodedCount, fastPathCount)
	if fastPathCount < preservedCount*9/10 || preservedCount == 0 {
		t.Error("expected at least 90% of the preserved URLs to take the fast path")
	}
}

type webPlatformCase struct {
	Input, Href string
	Base        *string
	Failure     bool
}

// isAbsolute reports whether c is an http(s) URL that does not depend on its base.
func (c webPlatformCase) isAbsolute() bool {
	scheme, rest := cutScheme(strings.TrimLeftFunc(c.Input, func(r rune) bool { return r <= ' ' }))
	ignoresBase := c.Base == nil || strings.HasPrefix(rest, "//") || !strings.HasPrefix(*c.Base, scheme+":")
	return containsScheme(webSchemes, scheme) && ignoresBase
}

func TestNormalizeWebPlatformCorpus(t *testing.T) {
	var entries []json.RawMessage
	testutil.RequireNoError(t, json.Unmarshal(testutil.ReadCorpus(t, "urltestdata.json"), &entries))
	// The standard encodes "^" in a path; the parser leaves that to the browser.
	encodeCarets := strings.NewReplacer("^", "%5E").Replace
	counts := map[string]int{}
	for _, entry := range entries {
		var c webPlatformCase
		if json.Unmarshal(entry, &c) != nil || !c.isAbsolute() { // comments are strings
			continue
		}
		checkInvariants(t, c.Input)
		actual, err := Normalize(c.Input, webSchemes)
		switch {
		case c.Failure && err == nil:
			t.Errorf("Normalize(%q) = %q, expected an error", c.Input, actual.URL)
		case c.Failure:
			counts["invalid, rejected"]++
		case err != nil:
			counts["valid, rejected"]++
			t.Logf("%+q: %v", c.Input, err)
			if !isIntentionalRejection(c, err) {
				t.Errorf("Normalize(%+q) returned %v, expected no error", c.Input, err)
			}
		case encodeCarets(resolveLocation(t, "https://sho.example/", actual.URL)) != encodeCarets(c.Href):
			t.Errorf("Normalize(%q) = %q, expected %q", c.Input, actual.URL, c.Href)
		default:
			counts["valid, accepted"]++
		}
	}
	t.Log(counts)
	if counts["valid, accepted"] == 0 || counts["invalid, rejected"] == 0 {
		t.Error("expected the corpus to have both valid and invalid cases")
	}
}

// isIntentionalRejection matches the valid URLs that are not usable destinations: those
// with control characters, a host of dots alone, or Punycode that does not decode.
func isIntentionalRejection(c webPlatformCase, err error) bool {
	return strings.Contains(err.Error(), "control character") ||
		strings.Contains(c.Href, "://.") || strings.Contains(c.Href, "xn--")
}
