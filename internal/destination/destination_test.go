package destination

import (
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"

	"terse/internal/problem"
)

var (
	webSchemes  = []string{"http", "https"}
	manySchemes = []string{"http", "https", "mailto", "tel", "exampleapp", "javascript", "file"}
)

func TestNormalizePreservesValidURLs(t *testing.T) {
	for _, raw := range []string{
		"https://example.com/c%2B%2B.png?k=a%2Bb", "https://example.com/s?red+blue",
		"https://example.com/?flag&42=x#top", "https://example.com:7/x", "https://example.com",
		"HTTPS://EXAMPLE.com:443/a/../b/./c", "https://example.com?", "https://example.com/#",
		"https://user:secret@example.com/", "http://[::1]:80/", "https://example.com/?q='a'&path=c:\\x",
		"https://example.com/100%", "https://xn--bcher-kva.example.com/%c3%bc", "https://a_b.example.com./",
		"https://example.com/" + strings.Repeat("a", 30000),
		"mailto:team@example.com", "exampleapp://open?id=7", "tel:5550100",
	} {
		if actual, err := Normalize(raw, manySchemes); err != nil || actual.URL != raw {
			t.Errorf("Normalize(%.60q) = %.60q, %v, expected the same URL", raw, actual.URL, err)
		}
	}
}

func TestNormalizeRepairsURLs(t *testing.T) {
	for raw, expected := range map[string]string{
		"  https://example.com/q3 plan.pdf \r\n": "https://example.com/q3%20plan.pdf",
		"https://bücher.example.com/ü":           "https://xn--bcher-kva.example.com/%C3%BC",
		"example.com/docs":                       "https://example.com/docs",
		"example.com:8080/x":                     "https://example.com:8080/x",
		"example.com/?next=http://other.example": "https://example.com/?next=http://other.example",
		"localhost:3000":                         "https://localhost:3000",
		"//example.com":                          "https://example.com",
		"192.0.2.1:81/x":                         "https://192.0.2.1:81/x",
		"[::1]:81":                               "https://[::1]:81",
		"http:example.com":                       "http://example.com/",
		"https:/x":                               "https://x/",
		"https:///example.com":                   "https://example.com/",
		`https://example.com\@other.example/`:    "https://example.com/@other.example/",
		`https:\\example.com\a`:                  "https://example.com/a",
		"https://a@b@example.com/":               "https://a%40b@example.com/",
		`https://example.com/<a>?"b"`:            "https://example.com/%3Ca%3E?%22b%22",
		"mailto:a b@example.com":                 "mailto:a%20b@example.com",
	} {
		if actual, err := Normalize(raw, manySchemes); err != nil || actual.URL != expected {
			t.Errorf("Normalize(%q) = %q, %v, expected %q", raw, actual.URL, err, expected)
		}
	}
}

func TestNormalizeErrorNamesCause(t *testing.T) {
	for cause, inputs := range map[string][]string{
		"required": {"", " \n"},
		"never allowed": {
			"javascript:alert(1)", " JavaScript:1", "data:text/html,x", "vbscript:x", "file:///etc/hosts",
		},
		"links.schemes": {"mailto:team@example.com", "exampleapp://open?id=7", "tel:5550100"},
		"control character": {
			"https://example.com/a\r\nb", "java\tscript:1", "https://example.com/\x7f", "https://example.com/\u0085",
		},
		"UTF-8": {"https://example.com/\xff"},
		"absolute URL": {
			"hello", "hello.", "not a url", "/docs", "./a.html", "../a", "a/b.html", "?q",
			"3.14", "42", "team@example.com", `\\example.com`,
		},
		"no host":           {"https://", "https://user@/"},
		"port":              {"https://example.com:65536/", "https://example.com:x/"},
		`contains " "`:      {"https://exa mple.com/"},
		"IP address":        {"https://1.2.3.256/", "https://[[::1]]/", "https://1.2.3.+4/", "https://./"},
		"the limit is 2048": {"https://" + strings.Repeat("é", 2000)},
	} {
		for _, raw := range inputs {
			_, err := Normalize(raw, []string{"http", "https", "javascript", "data", "vbscript", "file"})
			if problem.KindOf(err) != problem.Invalid || !strings.Contains(err.Error(), cause) {
				t.Errorf("Normalize(%.60q) returned %v, expected an error containing %q", raw, err, cause)
			}
		}
	}
}

func TestNormalizeLimitsEncodedLength(t *testing.T) {
	full := "https://example.com/" + strings.Repeat("a", MaxLength-len("https://example.com/"))
	if _, err := Normalize(full, webSchemes); err != nil {
		t.Error(err)
	}
	for _, raw := range []string{
		full + "a",
		full[len("https://"):] + "a",
		"https://example.com/" + strings.Repeat("ü", 6000),
	} {
		if _, err := Normalize(raw, webSchemes); problem.KindOf(err) != problem.TooLarge {
			t.Errorf("Normalize of %d bytes returned %v, expected a TooLarge error", len(raw), err)
		}
	}
}

func TestNormalizeParsesHostPortAndPath(t *testing.T) {
	for _, expected := range []Destination{
		{"https://example.com?x", "example.com", 443, "/"},
		{"http://example.com:8080/a/b#c", "example.com", 8080, "/a/b"},
		{"https://user@EX%41MPLE.com.:443/a/%2e%2E/b", "example.com", 443, "/b"},
		{"http://0x7f.1/", "127.0.0.1", 80, "/"},
		{"http://[0::1]:0/", "::1", 0, "/"},
		{URL: "exampleapp://open/x"},
	} {
		if actual, err := Normalize(expected.URL, manySchemes); err != nil || actual != expected {
			t.Errorf("Normalize = %+v, %v, expected %+v", actual, err, expected)
		}
	}
}

func TestValidateSchemes(t *testing.T) {
	if err := ValidateSchemes([]string{"https", "web+app", "MAILTO"}); err != nil {
		t.Error(err)
	}
	for _, schemes := range [][]string{nil, {""}, {"https:"}, {"https://"}, {"https", "JavaScript"}, {"data"}} {
		if ValidateSchemes(schemes) == nil {
			t.Errorf("ValidateSchemes(%q) returned nil, expected an error", schemes)
		}
	}
}

func TestAppendForwarded(t *testing.T) {
	for _, c := range []struct{ target, query, expected string }{
		{"/p?a=1#s", "My%20Key=2&t=1&t=2", "/p?a=1&My%20Key=2&t=1&t=2#s"},
		{"/p#s?x", "b", "/p?b#s?x"},
		{"/p?", "b", "/p?b"},
		{"/p?a&", "b", "/p?a&b"},
		{"/p?a?", "b", "/p?a?&b"},
		{"/p#s", "", "/p#s"},
		{"/p", "a b\r\n#<é", "/p?a%20b%0D%0A%23%3C%C3%A9"},
	} {
		const site = "https://example.com"
		actual := AppendForwarded([]byte("to "), []byte(site+c.target), []byte(c.query))
		if expected := "to " + site + c.expected; string(actual) != expected {
			t.Errorf("AppendForwarded(%q, %q) = %q, expected %q", c.target, c.query, actual, expected)
		}
	}
}

func TestFastPathsDoNotAllocate(t *testing.T) {
	const raw = "https://example.com:8443/a/b.html?c=d#e"
	buffer := make([]byte, 0, 100)
	target := []byte(raw)
	query := []byte("x=é")
	allocationCount := testing.AllocsPerRun(10, func() {
		_, _ = Normalize(raw, webSchemes)
		AppendForwarded(buffer, target, query)
	})
	if allocationCount != 0 {
		t.Errorf("%v allocations, expected 0", allocationCount)
	}
}

// checkInvariants asserts for any input that the fast path agrees with the parser, and that
// the result is printable, idempotent, independent of the base URL and equivalent to raw.
func checkInvariants(t rapid.TB, raw string) {
	if fast, ok := parsePlain(raw, manySchemes); ok {
		if full, err := parseGeneral(raw, manySchemes); err != nil || full != fast {
			t.Fatalf("parsePlain(%q) = %+v, but parseGeneral = %+v, %v", raw, fast, full, err)
		}
	}
	actual, err := Normalize(raw, manySchemes)
	if err != nil {
		return
	}
	isUnprintable := func(r rune) bool { return r <= ' ' || r > '~' }
	if strings.ContainsFunc(actual.URL, isUnprintable) || actual.Host != strings.ToLower(actual.Host) {
		t.Fatalf("Normalize(%q) = %+v, expected printable ASCII and a lower-case host", raw, actual)
	}
	if again, err := Normalize(actual.URL, manySchemes); err != nil || again != actual {
		t.Fatalf("Normalize(%q) = %+v, but normalizing that again = %+v, %v", raw, actual, again, err)
	}
	expected := resolveLocation(t, "", actual.URL)
	for _, base := range []string{"http://sho.example/a/b", "https://sho.example/a/b"} {
		if href := resolveLocation(t, base, actual.URL); href != expected {
			t.Fatalf("%q resolves to %q against %s, expected %q", actual.URL, href, base, expected)
		}
	}
	original, err := whatwg.Parse(raw)
	isWebURL := err == nil && actual.Host != "" && containsScheme(webSchemes, original.Scheme())
	if isWebURL && original.Href(false) != expected {
		t.Fatalf("normalized %q resolves to %q, expected %q", raw, expected, original.Href(false))
	}
}

func resolveLocation(t rapid.TB, base, location string) string {
	parsed, err := whatwg.ParseRef(base, location)
	if err != nil {
		t.Fatalf("resolve %q: %v", location, err)
	}
	return parsed.Href(false)
}

func TestNormalizeInvariants(t *testing.T) {
	prefixes := rapid.SampledFrom([]string{"https://", "http://a.com", "https://a.com/", "https:", "mailto:", ""})
	fragments := rapid.SampledFrom(append(strings.Split("/\\.:@?#%-_[]{^|'\"< é09aA", ""),
		"/..", "/%2e", "/%2E.", "xn--", "0x", ":80", ":65536", ".com", "//"))
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			prefix := prefixes.Draw(t, "prefix")
			checkInvariants(t, prefix+strings.Join(rapid.SliceOfN(fragments, 0, 6).Draw(t, "fragments"), ""))
		}
	})
}

func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{
		"https://example.com:81/a/b?c#d", "example.com/ü", `http:\\u:p@[::1]/../`, "mailto:a b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) { checkInvariants(t, raw) })
}

func BenchmarkNormalize(b *testing.B) {
	for name, raw := range map[string]string{
		"plain":        "https://www.example.com/articles/2030/how-links-are-shortened?utm_source=newsletter&id=12345",
		"unicode":      "https://bücher.example.com/artikel/über-links",
		"long plain":   "https://example.com/" + strings.Repeat("a", 30000),
		"long encoded": "https://example.com/ü" + strings.Repeat("%41", 10000),
		"long opaque":  "mailto:" + strings.Repeat("a", 30000),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Normalize(raw, manySchemes); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
