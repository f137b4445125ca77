package main

import (
	"log/slog"
	"strings"
	"testing"

	"terse/internal/node"
	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestBlocklistLoadReportsPrivateSuffixes(t *testing.T) {
	var logs testutil.LogBuffer
	n := routertest.Start(t, routertest.Options{Node: node.Options{Log: slog.New(slog.NewTextHandler(&logs, nil))}})
	sh := newAdminShell(t, n)
	sh.stdin = "github.io\nbad.github.io\n"

	sh.expectSuccess("blocklist load feed", "feed  1",
		"Skipped 1 private suffixes, which unrelated sites share: github.io")
	n.Do("PUT /v1/blocklist/feed", sh.stdin).ExpectStatus(200, `"skippedSuffixes":["github.io"]`)
	sh.expectSuccess("shorten https://good.github.io/")
	sh.run("shorten", "https://bad.github.io/").expectOutput(t, exitFailure, "", "blocklist")
	if !strings.Contains(logs.String(), "list=feed count=1 suffixes=[github.io]") {
		t.Errorf("the log does not name the suffix: %s", &logs)
	}

	sh.expectSuccess("blocklist add github.io")
	sh.run("shorten", "https://good.github.io/").expectOutput(t, exitFailure, "", "blocklist")
}
