package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestDomainCommands(t *testing.T) {
	f := newNodeFixture(t)
	f.expectSuccess("domains add go.example --owner ann --owner bob --root-url example.com", "ann,bob",
		"https://example.com")
	f.expectSuccess("domains edit go.example --no-owners --root-url= --json", `{"host":"go.example","owners":[]}`)
	f.expectSuccess("domains list", "sho.example (default)", "go.example")
	f.expectSuccess("audit --action domain.edit", "owners: [ann bob] -> []")
	f.run("domains", "edit", "go.example", "--owner", "ann", "--no-owners").expectOutput(t, 2, "", "together")
	f.run("domains", "add", "127.0.0.1").expectOutput(t, 1, "", "shut off the API")
	f.expectSuccess("domains remove go.example")
	f.run("shorten", "example.com", "--domain", "go.example").expectOutput(t, 1, "", "not served here")
}

func TestBlocklistCommands(t *testing.T) {
	f := newNodeFixture(t)
	f.stdin = "0.0.0.0 bad.example worse.example\nco.uk\n"
	f.expectSuccess("blocklist load feed", "feed  2", "Skipped 1")
	f.expectSuccess("blocklist add one.example", "manual  1")
	f.expectSuccess("audit --target manual", "add: none -> [one.example]; hosts: 0 -> 1\n")
	f.expectSuccess("blocklist remove bad.example", "bad.example is still blocked")
	result := f.run("blocklist", "remove", "bad.example", "--list", "feed")
	if result.exitCode != 0 || result.stderr != "" {
		t.Errorf("blocklist remove returned %+v, expected success with no warning", result)
	}
	f.run("blocklist", "show", "feed").expectOutput(t, 0, "worse.example\n", "")
	f.expectSuccess("blocklist drop feed")
	f.run("blocklist", "show", "feed").expectOutput(t, 1, "", "no such list")
	f.expectSuccess("blocklist list --json", `"name":"manual"`)
}

func TestAuditPrintsLargeNumbersWithoutExponent(t *testing.T) {
	s := newShell(t)
	s.startStubServer(http.StatusOK, `{"events":[{"before":{"pasteBytes":0.5},"after":{"pasteBytes":21474836480}}]}`)
	s.expectSuccess("audit", "pasteBytes: 0.5 -> 21474836480")
}

func TestAuditSearchesPastEmptyPages(t *testing.T) {
	pages := map[string]string{
		"2 ":  `{"events":[],"next":"c"}`,
		"2 c": `{"events":[{"actor":"ann"}],"next":"b"}`,
		"1 b": `{"events":[{"actor":"bob"}],"next":"a"}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, pages[r.FormValue("limit")+" "+r.FormValue("cursor")])
	}))
	defer server.Close()
	sh := newShell(t)
	sh.setServer(server.URL, "secret")
	sh.expectSuccess("audit --target sale --limit 2", "ann", "bob", "--cursor a")
	sh.expectSuccess("audit --target sale --limit 2 --json", `"ann"`, `"bob"`, `"next":"a"`)
}
