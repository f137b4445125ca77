package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terse/router/routertest"
)

// A nodeFixture is a shell whose commands go to its own node.
type nodeFixture struct {
	*shell
	node *routertest.Node
}

func newNodeFixture(t *testing.T) nodeFixture {
	n := routertest.Start(t, routertest.Options{Config: `base_url = "https://sho.example"`})
	return nodeFixture{shell: newAdminShell(t, n), node: n}
}

// runImport imports text from standard input, and checks the exit code and phrases of stderr.
func (f nodeFixture) runImport(text, flags string, exitCode int, phrases ...string) commandResult {
	f.t.Helper()
	f.stdin = text
	result := f.run(append([]string{"import", "-"}, strings.Fields(flags)...)...)
	if result.exitCode != exitCode {
		f.t.Errorf("import %s: exit code %d, expected %d:\n%.2000s", flags, result.exitCode, exitCode, result.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.stderr, phrase) {
			f.t.Errorf("import %s: expected %q in stderr:\n%.2000s", flags, phrase, result.stderr)
		}
	}
	return result
}

func (f nodeFixture) expectClicks(key, expected string) {
	f.t.Helper()
	if clicks := f.node.Do("GET /v1/links/"+key+"/stats", nil).GetField("clicks"); clicks != expected {
		f.t.Errorf("%s has %s clicks, expected %s", key, clicks, expected)
	}
}

func TestImportDryRunRejectsAndUpdate(t *testing.T) {
	const file = "createdAt,domain,shortCode,longUrl,title,tags,visits\n" +
		"2021-03-01T10:00:00+01:00,sho.example:443,party,https://example.com/a,\"🎉\tand\nmore\",x|y,12\n" +
		",,nowhere,,=1+1,,3\n" +
		",,zero,https://example.com/z,,,0\n" +
		",old.example,far,https://example.com/f,,,1\n" +
		",,docs.,https://example.com/d,,,1\n" +
		",,zero,https://example.com/other,,,0\n" +
		",,taken,https://example.com/mine,,,0\n"
	expectedErrors := []string{
		"line 4: there is no destination", "line 6: the domain old.example is not served",
		"terse domains add old.example", "--domain HOST",
		`line 7: the key "docs." cannot be served`, "line 8: line 5 already uses", `line 9: the key "taken" is taken`,
	}
	f := newNodeFixture(t)
	f.node.Shorten(map[string]any{"url": "https://example.com/theirs", "alias": "taken"})

	f.runImport(file, "--dry-run", 1, append(expectedErrors, "2 created, 5 failed")...)
	f.node.Visit("party").ExpectStatus(404)
	rejects := filepath.Join(t.TempDir(), "rejects.csv")
	f.runImport(file, "--rejects "+rejects, 1, append(expectedErrors, "2 created, 5 failed")...)
	f.runImport(file, "", 1, "0 created, 2 already there, 5 failed")
	f.runImport(file, "--verify", 1, "2 verified", "line 9: a visit is sent to https://example.com/theirs instead")
	f.expectClicks("party", "12")
	f.node.Visit("party").ExpectRedirect("https://example.com/a")
	f.node.Visit("taken").ExpectRedirect("https://example.com/theirs")
	f.node.Do("GET /v1/links?tag=y", nil).
		ExpectStatus(200, `"title":"🎉 and more"`, `"createdAt":"2021-03-01T09:00:00Z"`)

	rejected, _ := os.ReadFile(rejects)
	fixed := strings.NewReplacer(
		",nowhere,,'=", ",nowhere,https://example.com/n,'=",
		",docs.,", ",docs,",
		",zero,", ",one,",
		",taken,", ",mine,",
	).Replace(string(rejected))
	f.runImport(fixed, "--domain sho.example", 0, "5 created, 0 failed")
	f.node.Do("GET /v1/links/nowhere", nil).ExpectStatus(200, `"title":"=1+1"`)
	f.run("import", rejects, "--rejects", rejects).expectOutput(t, 1, "", "give it another name")

	const later = "keyword,url,clicks,timestamp\nparty,https://example.com/b,20,2020-01-01 09:00:00\n"
	f.runImport(later, "--update --owner ann", 1, "not of ann")
	f.runImport(later, "--update --dry-run", 0, "1 updated", "taken as UTC")
	f.runImport(later, "--update --timezone Asia/Tokyo", 0, "1 updated")
	f.runImport(later, "--update --timezone Asia/Tokyo", 0, "0 updated, 1 already there")
	f.expectClicks("party", "21")
	f.node.Visit("party").ExpectRedirect("https://example.com/b")
	f.node.Do("GET /v1/links?tag=y", nil).
		ExpectStatus(200, `"title":"🎉 and more"`, `"createdAt":"2020-01-01T00:00:00Z"`)

	f.node.Do("DELETE /v1/links/party", nil).ExpectStatus(204)
	f.runImport(later, "--update", 1, "deleted here")
}

func TestImportAcceptsLinksThatCreateRejects(t *testing.T) {
	f := newNodeFixture(t)
	file := "short code,long url,title,valid until,max visits,visits\n" +
		"first,https://sho.example/second,,,,\nsecond,https://sho.example/long,,,,\n" +
		"long,https://example.com," + strings.Repeat("é", 600) + ",,,\n" +
		"over,https://example.com,,2020-01-01,,\nonce,https://example.com,,,3,2\n"
	f.runImport(file, "", 0, "5 created", "cut to the limits: 1")
	f.runImport(file, "--verify", 0, "5 verified")
	f.node.Visit("first").ExpectRedirect("https://sho.example/second")
	f.node.Visit("over").ExpectStatus(410)
	f.node.Visit("once").ExpectRedirect("https://example.com")
	f.node.Visit("once").ExpectStatus(410)
	f.runImport(file, "--update", 0, "5 already there")
	f.runImport(file, "--verify", 0, "5 verified")
	f.runImport("key,url,maxClicks,uses\nonce,https://example.com/other,3,3\n", "--verify", 1,
		"sent to https://example.com instead")
	f.node.Do("PATCH /v1/links/once", `{"maxClicks": 5}`).ExpectStatus(200)
	f.runImport(file, "--verify", 1, "line 6: maxClicks is 5 here")
	f.runImport("key,url,maxClicks,uses\nonce,https://example.com,5,5\n", "--verify", 1,
		"only 3 of its clicks are used up")
	f.runImport("key,url\na,https://sho.example/b\nb,https://sho.example/a\n", "", 1, "0 created, 2 failed")
	f.runImport("key,url,date\na,https://example.com,01/02/2024\n", "", 1, `line 2: date: "01/02/2024"`, "--date-order")
	f.runImport("key,url,date\na,https://example.com,01/02/2024\n", "--date-order dmy", 0, "1 created")
}

func TestImportUpdatesAndVerifiesPasswords(t *testing.T) {
	f := newNodeFixture(t)
	const fromAPI = `{"key":"k","url":"https://example.com","password":"%s"}`
	f.runImport(fmt.Sprintf(fromAPI, "first"), "--update", 0, "1 created")
	f.runImport(fmt.Sprintf(fromAPI, "first"), "--update", 0, "0 updated, 1 already there")
	f.runImport(fmt.Sprintf(fromAPI, "second"), "--update", 0, "1 updated")
	f.node.Visit("k", "Terse-Password: second").ExpectRedirect("https://example.com")
	f.runImport("key,url\nk,https://example.com\n", "--verify", 0, "1 verified")
	f.runImport("key,url,passwordHash\nk,https://example.com,\n", "--verify", 1, "needs a password")
}

func TestImportBitlyCountsClicksOnce(t *testing.T) {
	f := newNodeFixture(t)
	const file = "Bitlink,Custom Bitlink,Long URL,Clicks,Status\n" +
		"bit.ly/3x,go.example/sale,https://example.com,9,Archived\n"
	f.runImport(file, "--domain sho.example", 0, "2 created")
	f.expectClicks("3x", "9")
	f.expectClicks("sale", "0")
	f.node.Visit("3x").ExpectRedirect("https://example.com")
	f.node.Visit("sale").ExpectRedirect("https://example.com")
}

func TestImportListOfURLs(t *testing.T) {
	f := newNodeFixture(t)
	const list = "https://example.com/a\nexample.com/b\nhttps://example.com/a\n"
	f.runImport(list, "--dry-run", 0).expectOutput(t, 0, "", "nothing was written")
	f.runImport(list, "--verify", 1, "line 2: there is no such link")
	first := f.runImport(list, "", 0, "2 created, 1 already there")
	f.runImport(list, "", 0).expectOutput(t, 0, first.stdout, "0 created, 3 already there")
	fields := strings.Fields(first.stdout)
	if len(fields) != 6 || fields[0] != fields[4] {
		t.Fatalf("printed %q, expected 3 lines with the same link first and last", first.stdout)
	}
	f.node.Visit(strings.TrimPrefix(fields[2], "https://sho.example/")).ExpectRedirect("https://example.com/b")
	f.runImport("url,password\nhttps://example.com/a,secret\n", "", 0, "1 created")
}

func TestImportFindsDistantDuplicatesWithoutWriting(t *testing.T) {
	var file strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&file, "k%d,https://example.com\n", i)
	}
	newNodeFixture(t).runImport("key,url\n"+file.String()+"k0,https://example.com/other\nk1,https://example.com\n",
		"--dry-run", 1,
		"line 40002: line 2 already uses", "40,000 created, 1 repeated in the file, 1 failed")
}

func TestImportRetriesThrottledAndLostResponses(t *testing.T) {
	f := newNodeFixture(t)
	target, _ := url.Parse(f.node.URL)
	reverseProxy := httputil.NewSingleHostReverseProxy(target)
	var requestCount atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requestCount.Add(1) {
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			reverseProxy.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusServiceUnavailable)
		case 4:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		default:
			reverseProxy.ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	f.variables["TERSE_SERVER"] = proxy.URL
	f.runImport("source,target,hits\n/a/,https://example.com,5\n/b/,https://example.com,6\n", "", 0,
		"Waiting to try again", "2 already there, 0 failed")
	f.expectClicks("a", "5")
}

func TestExportImportRoundTrip(t *testing.T) {
	from := newNodeFixture(t)
	from.node.Do("POST /v1/domains", map[string]any{"host": "go.example"}).ExpectStatus(201)
	from.node.AsOwner("ann").Shorten(map[string]any{
		"url":   "https://example.com/c%2B",
		"title": ` =HYPERLINK("x") `,
		"tags":  []string{"a|b", `c\`, "d, e"},
	})
	for _, options := range []map[string]any{
		{"alias": "007", "status": 301, "forwardQuery": true, "expiresIn": "7d"},
		{"alias": "1E5", "domain": "go.example", "visibility": "token", "disabled": true},
		{"alias": "secret", "password": "sesame"},
		{"alias": "地図/twice", "maxClicks": 2},
	} {
		options["url"] = "https://example.com"
		from.node.Shorten(options)
	}
	from.node.Visit("007").ExpectStatus(301)
	from.node.Visit(url.PathEscape("地図") + "/twice").ExpectStatus(302)
	export := func(f nodeFixture, flags ...string) []string {
		return slices.Sorted(strings.Lines(f.run(append([]string{"export", "--owner", "*"}, flags...)...).stdout))
	}
	expected := export(from, "--json")
	if len(expected) != 5 || len(export(from, "--tag", "a|b")) != 2 {
		t.Fatalf("exported %q, expected 5 links, one of them tagged a|b", expected)
	}

	for _, name := range []string{"links.csv", "links.jsonl"} {
		to := newNodeFixture(t)
		path := filepath.Join(t.TempDir(), name)
		to.node.Do("POST /v1/domains", map[string]any{"host": "go.example"}).ExpectStatus(201)
		from.run("export", "--owner", "*", "--output", path).expectOutput(t, 0, "", "Links exported: 5.")
		to.run("import", path).expectOutput(t, 0, "", "5 created")
		to.run("import", path, "--verify").expectOutput(t, 0, "", "5 verified")
		from.run("import", path, "--update").expectOutput(t, 0, "", "0 updated, 5 already there")
		if diff := cmp.Diff(expected, export(to, "--json")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		to.node.Visit("secret").ExpectStatus(401)
		to.node.Visit("secret", "Terse-Password: sesame").ExpectRedirect("https://example.com")
		to.node.Visit(url.PathEscape("地図") + "/twice").ExpectStatus(302)
		to.node.Visit(url.PathEscape("地図") + "/twice").ExpectStatus(410)

		before, _ := os.ReadFile(path)
		from.run("export", "--owner", "no one", "--output", path).expectOutput(t, 1, "", "owner must be")
		after, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 || !slices.Equal(before, after) {
			t.Errorf("a failed export left %v and %q", files, after)
		}
	}
}
