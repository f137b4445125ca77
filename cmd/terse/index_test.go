package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"terse/router/routertest"
)

func TestIndexRebuildPrintsCountsAndResumes(t *testing.T) {
	n := routertest.Start(t, routertest.Options{})
	batch := map[string]any{"links": slices.Repeat([]map[string]string{{"url": "https://example.com/"}}, 1000)}
	for range 2 {
		n.Do("POST /v1/links/batch", batch).ExpectStatus(http.StatusOK)
	}
	s := newAdminShell(t, n)
	complete := s.run("index", "rebuild")
	_, cursor, found := strings.Cut(strings.TrimSpace(complete.stderr), "--cursor=")
	if complete.exitCode != 0 || !strings.HasPrefix(complete.stdout, "Indexed 2000 links;") || !found {
		t.Fatalf("index rebuild returned %+v, expected 2000 links and a cursor", complete)
	}

	resumed := s.run("index", "rebuild", "--json", "--rate=0", "--cursor="+strings.Fields(cursor)[0])
	if resumed.exitCode != 0 || !strings.Contains(resumed.stdout, `"links":2000`) {
		t.Errorf("index rebuild --cursor returned %+v, expected 2000 links in total", resumed)
	}
	events := n.Do("GET /v1/audit?action=index.rebuild", nil).ExpectStatus(http.StatusOK).Body
	if startCount := strings.Count(string(events), "index.rebuild"); startCount != 1 {
		t.Errorf("%d rebuilds started, expected 1", startCount)
	}
	s.run("index", "rebuild", "--cursor=truncated").expectOutput(t, 1, "", "cursor must be")
}
