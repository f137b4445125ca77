package blocklist

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"terse/internal/testutil"
)

const mixedFeed = "Bad hosts, March\r\n" +
	"# a comment\r\n" +
	"\r\n" +
	"127.0.0.1 localhost localhost.localdomain\r\n" +
	"fe80::1%lo0 localhost\r\n" +
	"0.0.0.0 0.0.0.0\r\n" +
	"0.0.0.0\tone.example TWO.example. # why\r\n" +
	"0.0.0.0 three.example#why not.example\r\n" +
	"*.four.example\r\n" +
	"||five.example^\r\n" +
	"! another comment\r\n" +
	"https://bücher.example/\r\n" +
	"192.0.2.7\r\n" +
	"2001:db8::1\r\n" +
	"com\r\n" +
	"https://big.example/one/page\r\n" +
	"site.example##.ad\r\n" +
	"co.uk\r\n" +
	"::ffff:192.0.2.8\r\n"

func TestReadFeedAcceptsCommonFormatsAndEncodings(t *testing.T) {
	utf16Feed, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(mixedFeed)
	testutil.RequireNoError(t, err)
	expected := []string{
		"one.example", "two.example", "three.example", "four.example", "five.example",
		"xn--bcher-kva.example", "192.0.2.7", "2001:db8::1", "192.0.2.8",
	}
	expectedSkippedLines := []int{1, 15, 16, 17, 18}
	for _, feed := range []string{mixedFeed, "\uFEFF" + mixedFeed, utf16Feed, strings.ReplaceAll(mixedFeed, "\r", "")} {
		hosts, skips, err := readFeed(strings.NewReader(feed))
		if err != nil || !slices.Equal(hosts, expected) || !slices.Equal(skips.SkippedLines, expectedSkippedLines) {
			t.Errorf("readFeed = %q, %v, %v, expected %q and skipped lines %v",
				hosts, skips, err, expected, expectedSkippedLines)
		}
	}
}

func TestReadFeedRejectsErrorPages(t *testing.T) {
	for _, feed := range []string{
		"", "404: Not Found", "<html>\n<h1>Moved</h1>\nexample.com\n</html>", strings.Repeat("x", 1<<17),
	} {
		if hosts, _, err := readFeed(strings.NewReader(feed)); err == nil {
			t.Errorf("readFeed(%.40q) = %q, expected an error", feed, hosts)
		}
	}
}

func TestReadFeedSkipsPrivateSuffixes(t *testing.T) {
	feed := strings.Join([]string{
		"github.io", "bad.github.io", "||GitHub.io^", "*.pages.dev", "0.0.0.0 blogspot.com bad.example",
		"compute.amazonaws.com", "s3.amazonaws.com", "2001:db8::1", "192.0.2.7",
	}, "\n")
	hosts, skips, err := readFeed(strings.NewReader(feed))
	testutil.RequireNoError(t, err)
	if diff := cmp.Diff([]string{"bad.github.io", "bad.example", "2001:db8::1", "192.0.2.7"}, hosts); diff != "" {
		t.Errorf("hosts (-expected +actual):\n%s", diff)
	}
	expected := Skips{
		Skipped:            6,
		SkippedLines:       []int{1, 3, 4, 5, 6, 7},
		SkippedSuffixCount: 6,
		SkippedSuffixes: []string{
			"github.io", "pages.dev", "blogspot.com", "compute.amazonaws.com", "s3.amazonaws.com",
		},
	}
	if diff := cmp.Diff(expected, skips); diff != "" {
		t.Errorf("skips (-expected +actual):\n%s", diff)
	}
}

func TestReadFeedRejectsFeedOfOnlyPrivateSuffixes(t *testing.T) {
	_, _, err := readFeed(strings.NewReader("github.io\n"))
	if err == nil || !strings.Contains(err.Error(), "private suffixes such as github.io") {
		t.Errorf("readFeed returned %v, expected an error that names the suffix", err)
	}
}

func FuzzFeed(f *testing.F) {
	f.Add(mixedFeed)
	f.Fuzz(func(t *testing.T, feed string) {
		hosts, _, _ := readFeed(strings.NewReader(feed))
		for _, host := range hosts {
			if host == "" || strings.ContainsAny(host, "\n /") {
				t.Errorf("readFeed returned the invalid host %q", host)
			}
		}
	})
}
