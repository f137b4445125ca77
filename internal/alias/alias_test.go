package alias

import (
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"

	"terse/internal/problem"
	"terse/internal/testutil"
)

func TestNormalizeAcceptsValidKeys(t *testing.T) {
	for _, key := range []string{
		"SaLe7", "sale7", "地図", "admin", "007", "team/docs", "v1.2", "v10", "Pastes", "a/v1",
		"c++", "a-", "a_", "❤️", strings.Repeat("a", MaxLength),
	} {
		if actual, err := Normalize(key); actual != key || err != nil {
			t.Errorf("Normalize(%q) = %q, %v, expected the same key", key, actual, err)
		}
	}
}

func TestNormalizeLimitsComposedLength(t *testing.T) {
	if actual, err := Normalize(strings.Repeat("e\u0301", 64)); actual != strings.Repeat("é", 64) {
		t.Errorf("Normalize = %q, %v, expected 64 composed characters", actual, err)
	}
}

func TestNormalizeErrorNamesCause(t *testing.T) {
	for cause, inputs := range map[string][]string{
		"empty":       {"", "a//b", "/a", "a/../b", "./a"},
		"128 bytes":   {strings.Repeat("a", 129), strings.Repeat("地", 43), strings.Repeat("a", 9999)},
		"in a URL":    {"promo?v=2", "a#b", "a%20b", `a\b`},
		"spaces":      {"a b", " a", "a\u00a0b"},
		"invisible":   {"a\x00", "a\u200bb", "a\u202eb", "a\u3164"},
		"UTF-8":       {"a\xff"},
		"punctuation": {"docs.", "docs/", "docs)", "docs!", "地図。", ".."},
		"reserved":    {"pastes", "-", "v1/links", "robots.txt", ".well-known/x"},
	} {
		for _, raw := range inputs {
			_, err := Normalize(raw)
			if problem.KindOf(err) != problem.Invalid || !strings.Contains(err.Error(), cause) {
				t.Errorf("Normalize(%.40q) returned %v, expected an error containing %q", raw, err, cause)
			}
		}
	}
}

func TestParsePath(t *testing.T) {
	for path, expected := range map[string]string{
		"/docs": "docs", "docs": "docs", "/a%2Fb": "a/b", "/a+b": "a+b", "/cafe%CC%81": "café", "/地図": "地図",
		"/": "", "/%zz": "", "/%ff": "", "/a%00": "", "/" + strings.Repeat("a", 129): "",
	} {
		if actual, ok := ParsePath([]byte(path)); actual != expected || ok != (expected != "") {
			t.Errorf("ParsePath(%q) = %q, %v, expected %q", path, actual, ok, expected)
		}
	}
}

func TestTrimPunctuation(t *testing.T) {
	for _, visited := range []string{"a.b", "a.b.", "a.b/", "a.b).", "a.b。"} {
		if actual := TrimPunctuation(visited); actual != "a.b" {
			t.Errorf("TrimPunctuation(%q) = %q, expected a.b", visited, actual)
		}
	}
}

func TestPathPredicatesDoNotAllocate(t *testing.T) {
	key := []byte("/" + strings.Repeat("k", 100))
	route := []byte("/v1/links")
	allocationCount := testing.AllocsPerRun(10, func() {
		if IsReserved(key) || !IsReserved(route) || !IsPlain(key) {
			t.Error("expected key to be plain and not reserved, and route to be reserved")
		}
	})
	if allocationCount != 0 {
		t.Errorf("%v allocations, expected 0", allocationCount)
	}
}

// checkInvariants asserts for any text that an alias is unchanged by a round trip
// through a browser, and that IsPlain agrees with ParsePath.
func checkInvariants(t rapid.TB, text string) {
	if key, _ := ParsePath([]byte("/" + text)); IsPlain([]byte("/"+text)) && key != text {
		t.Fatalf("IsPlain(%q) is true, but ParsePath returned %q", text, key)
	}
	key, err := Normalize(text)
	if err != nil {
		return
	}
	visited, err := whatwg.Parse("https://sho.example/" + Escape(key))
	testutil.RequireNoError(t, err)
	path := []byte(visited.Pathname())
	if actual, _ := ParsePath(path); actual != key || IsReserved(path) {
		t.Fatalf("key %q has path %q, which is reserved or parses as %q", key, path, actual)
	}
}

func TestAliasInvariants(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("ae\u0301/.-v1%2F+;地"))))
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			checkInvariants(t, text.Draw(t, "text"))
		}
	})
}

func FuzzAlias(f *testing.F) {
	f.Add("team/cafe\u0301")
	f.Add("a%2Fb.")
	f.Fuzz(func(t *testing.T, text string) { checkInvariants(t, text) })
}
