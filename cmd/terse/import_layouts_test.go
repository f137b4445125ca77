package main

import (
	"os"
	"path/filepath"
	"testing"

	"terse/internal/testutil"
)

func readImportSample(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", "imports", name))
	testutil.RequireNoError(t, err)
	return string(content)
}

func TestImportSampleLayouts(t *testing.T) {
	f := newNodeFixture(t)
	f.runImport(readImportSample(t, "kutt.csv"), "", 0, "3 created", "Kutt layout", "key=address", "disabled=banned")
	f.node.Do("GET /v1/links/kt1", nil).ExpectStatus(200, `"title":"Menu"`)
	f.expectClicks("kt1", "12")
	f.node.Visit("kt1").ExpectRedirect("https://example.com/k1")
	f.node.Visit("kt2").ExpectStatus(410)
	f.node.Visit("kt3").ExpectStatus(410)

	polr := readImportSample(t, "polr.csv")
	f.runImport(polr, "", 1, "1 created, 1 failed", "line 3: secret_key is set")
	f.node.Visit("pl2").ExpectStatus(410)
	f.node.Visit("pl3").ExpectStatus(404)
	f.runImport(polr, "--column password=secret_key", 0, "1 created")
	f.node.Visit("pl3").ExpectStatus(401)

	f.runImport(readImportSample(t, "rebrandly-slashtag.csv"), "--domain sho.example", 0, "1 created")
	f.node.Visit("rb2").ExpectRedirect("https://example.com/r2")

	f.runImport(readImportSample(t, "wp-redirection.csv"), "", 0, "2 created")
	f.node.Visit("menu1").ExpectRedirect("https://example.com/menu")
	f.node.Visit("302").ExpectStatus(404)
	f.runImport("source,target,regex,code,status\n/moved,https://example.com,0,301,active\n", "", 0)
	f.node.Visit("moved").ExpectStatus(301)

	f.runImport(readImportSample(t, "no-header.csv"), "", 0, "2 created", "Columns: url, key, title")
	f.node.Visit("yb1").ExpectRedirect("https://example.com/y1")
}

func TestImportStopsAtUnmappedRestriction(t *testing.T) {
	const file = "key,url,locked\na,https://example.com,\nb,https://example.com,yes\n"
	f := newNodeFixture(t)
	f.runImport(file, "", 1, `line 3: the column "locked" may restrict access`, "0 created")
	f.runImport(file, "--ignore-column locked --dry-run", 0, "2 created")
	f.runImport(file, "--column disabled=locked", 0, "2 created")
	f.node.Visit("b").ExpectStatus(410)
}

func TestImportReportsLinkWithFewerRestrictions(t *testing.T) {
	const header = "key,url,disabled,expiresAt,maxClicks,clicks\n"
	const open = "a,example.com,,,,\nb,example.com,,,,\nc,example.com,,,9,\nd,example.com,,,2,0\n"
	const restricted = "a,example.com,true,,,\nb,example.com,,2020-01-01,,\nc,example.com,,,1,\nd,example.com,,,2,2\n"
	f := newNodeFixture(t)
	f.runImport(header+open+restricted, "", 1, "4 created, 4 failed")
	f.runImport(header+restricted, "", 1, "0 created, 4 failed", "--update would restrict it")
	f.runImport(header+restricted, "--update", 0, "0 failed")
	f.runImport(header+restricted, "", 0, "4 already there")
	f.node.Visit("c").ExpectStatus(302)
	for _, key := range []string{"a", "b", "c", "d"} {
		f.node.Visit(key).ExpectStatus(410)
	}
}

func TestImportStopsAtAmbiguousLineBesideProbableRow(t *testing.T) {
	const file = "https://example.com/y0\nhttps://example.com/y1?a=1,yb1,Menu\nhttps://example.com/y2,yb2,Menu\n"
	f := newNodeFixture(t)
	if result := f.runImport(file, "", 1, "line 2", "--no-header url-key-title"); result.stdout != "" {
		t.Errorf("printed %q, expected no links", result.stdout)
	}
	f.runImport(file, "--no-header url-key-title", 0, "3 created")
	f.node.Visit("yb1").ExpectRedirect("https://example.com/y1?a=1")
}
