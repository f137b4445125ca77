package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terse/internal/testutil"
)

// parsePrintedKeys returns the keys that an import printed, and checks that there are expectedCount distinct ones.
func parsePrintedKeys(t *testing.T, stdout string, expectedCount int) []string {
	t.Helper()
	var keys []string
	for line := range strings.Lines(stdout) {
		keys = append(keys, strings.TrimPrefix(strings.Fields(line)[0], "https://sho.example/"))
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(keys))); len(distinct) != expectedCount {
		t.Fatalf("printed %q, expected %d distinct links", stdout, expectedCount)
	}
	return keys
}

func TestImportGivesDistinctKeylessRowsOwnLinks(t *testing.T) {
	const file = `url,title,tags,password,maxClicks,expiresAt,phone
example.com/a,,,,,,
example.com/a,Menu,,,,,
example.com/a,,x,,,,
example.com/a,,,first,,,
example.com/a,,,second,,,
example.com/a,,,,1,,
example.com/a,,,,1,,
https://example.com/a,,,,1,,
example.com/a,,,,,2999-01-01,
example.com/a,,,,,,555-0100
example.com/a,,,,,,555-0101
`
	f := newNodeFixture(t)
	first := f.runImport(file, "", 0, "11 created")
	keys := parsePrintedKeys(t, first.stdout, 11)
	for _, flags := range []string{"", "--update", "--dry-run", "--verify"} {
		f.runImport(file, flags, 0).expectOutput(t, 0, first.stdout, "0 failed")
	}
	if count := strings.Count(first.stdout, " https://example.com/a\n"); count != len(keys) {
		t.Errorf("printed %q, expected the normalized destination on every line", first.stdout)
	}
	f.node.Visit(keys[4], "Terse-Password: first").ExpectStatus(401)
	f.node.Visit(keys[4], "Terse-Password: second").ExpectRedirect("https://example.com/a")
	f.node.Visit(keys[5]).ExpectRedirect("https://example.com/a")
	f.node.Visit(keys[6]).ExpectRedirect("https://example.com/a")

	rerun := f.runImport(file, "--update", 0, "0 created", "line 7: https://sho.example/"+keys[5]+" is not listed")
	parsePrintedKeys(t, rerun.stdout, 9)
}

func TestImportKeylessRowAfterLinkChanged(t *testing.T) {
	const destination = "https://example.com/a"
	for name, test := range map[string]struct {
		method, body string
		// Each is "same", "new" or "reported".
		expected, expectedWithUpdate string
	}{
		"title":       {"PATCH", `{"title":"Menu"}`, "same", "same"},
		"destination": {"PATCH", `{"url":"https://example.com/b"}`, "new", "new"},
		"password":    {"PATCH", `{"password":"secret"}`, "new", "new"},
		"limit":       {"PATCH", `{"maxClicks":1}`, "new", "new"},
		"disabled":    {"PATCH", `{"disabled":true}`, "reported", "new"},
		"deleted":     {"DELETE", "", "reported", "new"},
		"taken down":  {"PATCH", `{"takenDown":true}`, "reported", "reported"},
		"expired":     {"", "", "new", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newNodeFixture(t)
			oldKey := parsePrintedKeys(t, f.runImport(destination, "", 0).stdout, 1)[0]
			if test.method == "" {
				f.runImport("key,url,expiresAt\n"+oldKey+","+destination+",2020-01-01\n", "--update", 0, "1 updated")
			} else {
				f.node.Do(test.method+" /v1/links/"+oldKey, test.body)
			}
			checkImport := func(flags, expected string) {
				if expected == "reported" {
					parsePrintedKeys(t, f.runImport(destination, flags, 1, "line 1: an earlier import made").stdout, 0)
					return
				}
				key := parsePrintedKeys(t, f.runImport(destination, flags, 0).stdout, 1)[0]
				if (key == oldKey) != (expected == "same") {
					t.Errorf("import %s printed %s after %s, expected the %s link", flags, key, oldKey, expected)
				}
				f.node.Visit(key).ExpectRedirect(destination)
				f.runImport(destination, flags, 0, "0 created", "1 already there")
			}
			checkImport("", test.expected)
			checkImport("--update", test.expectedWithUpdate)
		})
	}
}

func TestImportDoesNotPrintInactiveKeylessRows(t *testing.T) {
	const file = `{"url":"example.com","disabled":true}` + "\n" + `{"url":"example.com","expiresAt":"2020-01-01"}`
	f := newNodeFixture(t)
	parsePrintedKeys(t, f.runImport(file, "", 0, "2 created", "do not redirect: 2").stdout, 0)
	parsePrintedKeys(t, f.runImport(file, "", 0, "2 already there", "do not redirect: 2").stdout, 0)
}

func TestImportCorrectedRejectGetsOwnClickLimit(t *testing.T) {
	f := newNodeFixture(t)
	rejectsPath := filepath.Join(t.TempDir(), "rejects.csv")
	first := f.runImport("url,maxClicks\nhttps://example.com,1\nftp://example.com,1\n", "--rejects "+rejectsPath, 1)
	rejects, err := os.ReadFile(rejectsPath)
	testutil.RequireNoError(t, err)
	second := f.runImport(strings.ReplaceAll(string(rejects), "ftp://", "https://"), "", 0, "1 created")
	parsePrintedKeys(t, first.stdout+second.stdout, 2)
}

func TestImportAPIGivesEqualLimitedEntriesOwnLinks(t *testing.T) {
	const batch = `{"links":[{"url":"example.com","maxClicks":1},{"url":"example.com","maxClicks":1}]}`
	f := newNodeFixture(t)
	for _, verdict := range []string{"created", "unchanged"} {
		body := string(f.node.Do("POST /v1/import", batch).ExpectStatus(200).Body)
		if strings.Count(body, verdict) != 2 {
			t.Errorf("got %s, expected two results with the verdict %q", body, verdict)
		}
	}
}
