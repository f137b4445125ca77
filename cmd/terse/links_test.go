package main

import (
	"net/http"
	"strings"
	"testing"

	"terse/router/routertest"
)

// newLinksFixture returns a node with 1,203 links: 1,200 tagged "many", 2 to other.example, and "one", tagged "t".
func newLinksFixture(t *testing.T) (*routertest.Node, *shell) {
	n := routertest.Start(t, routertest.Options{})
	sh := newAdminShell(t, n)
	batch := strings.Repeat(`{"url":"https://old.example/many","tags":["many"]},`, 600)
	for range 2 {
		n.Do("POST /v1/links/batch", `{"links":[`+batch+`{"url":"https://other.example/"}]}`).
			ExpectStatus(http.StatusOK)
	}
	sh.runLine("shorten https://old.example:8443/a?b --alias one --tag t").expectOutput(t, 0, n.URL+"/one\n", "")
	return n, sh
}

func TestLinksListPaginates(t *testing.T) {
	_, sh := newLinksFixture(t)
	for flags, expectedLineCount := range map[string]int{
		"":             51,
		"--limit 1100": 1101,
		"--all":        1204,
		"--all --json": 2,
		"-q OTHER":     3,
		"--tag none":   1,
	} {
		result := sh.runLine("links list " + flags)
		if lineCount := strings.Count(result.stdout, "\n"); result.exitCode != 0 || lineCount != expectedLineCount {
			t.Errorf("links list %s: %d lines, expected %d: %s", flags, lineCount, expectedLineCount, result.stderr)
		}
	}
}

func TestLinksBulkCommands(t *testing.T) {
	n, sh := newLinksFixture(t)
	sh.runLine("links retarget --tag t --to-host new.example --dry-run").
		expectOutput(t, 0, n.URL+"/one https://new.example:8443/a?b\n", "Would change 1 link.")
	sh.runLine("links delete one --dry-run").expectOutput(t, 0, n.URL+"/one https://old.example:8443/a?b\n", "")
	sh.runLine("links delete").expectOutput(t, 1, "", "--all")
	sh.runLine("links delete --owner * --yes").expectOutput(t, 1, "", "--all")
	sh.runLine("links delete one --tag t").expectOutput(t, 1, "", "not both")
	sh.run("links", "delete", "", "--domain", "127.0.0.1", "--yes").expectOutput(t, 1, "", "give a link's key")
	sh.runLine("links delete --tag many").expectOutput(t, 1, "", "This will delete 1200 links.")
	sh.runLine("links retarget --tag t").expectOutput(t, 2, "", "--to")
	sh.runLine("links retarget --tag t --to javascript:1 --yes").expectOutput(t, 1, "", "could not retarget 1 link")
	n.Visit("one").ExpectRedirect("https://old.example:8443/a?b")

	sh.stdin = "y\n"
	sh.runLine("links retarget --destination-host old.example --to-host new.example").
		expectOutput(t, 0, "", "Changed 1201 links.")
	n.Visit("one").ExpectRedirect("https://new.example:8443/a?b")
	sh.runLine("links disable --tag t").expectOutput(t, 0, "", "Changed 1 link.")
	n.Visit("one").ExpectStatus(http.StatusGone)
	sh.runLine("links enable --all").expectOutput(t, 0, "", "Changed 1 link; 1202 needed no change.")
	sh.runLine("links delete --tag many").expectOutput(t, 0, "", "Deleted 1200 links.")
	sh.runLine("links delete --tag many").expectOutput(t, 0, "", "No link matches.")
	sh.runLine("links transfer --tag t --to ann").expectOutput(t, 0, "", "Changed 1 link.")
	n.AsOwner("ann").Do("GET /v1/links", nil).ExpectStatus(http.StatusOK, `"key":"one"`)
}

func TestLinksEditChangesAccessRules(t *testing.T) {
	n := routertest.Start(t, routertest.Options{})
	sh := newAdminShell(t, n)
	secret := writeTempFile(t, "open sesame\n")
	sh.run("shorten", "example.com", "--alias=locked", "--max-clicks=3", "--visibility=token", "--password-file",
		secret).expectOutput(t, 0, n.URL+"/locked\n", "")
	n.Do("GET /v1/links/locked", nil).
		ExpectStatus(http.StatusOK, `"hasPassword":true`, `"maxClicks":3`, `"visibility":"token"`)
	sh.runLine("links edit locked --no-password --max-clicks 0 --visibility public --owner bob")
	n.Visit("locked").ExpectRedirect("https://example.com")
	sh.runLine("links edit locked --taken-down")
	n.Do("GET /v1/links/locked", nil).ExpectStatus(http.StatusOK, `"takenDown":true`, `"owner":"bob"`)
}
