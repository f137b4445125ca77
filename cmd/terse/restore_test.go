package main

import (
	"strings"
	"testing"

	"terse/router/routertest"
)

func TestRestoreCommandReportsOmittedOneTimePastes(t *testing.T) {
	original := routertest.Start(t, routertest.Options{})
	pasteURL := strings.TrimSpace(string(original.Do("POST /pastes?burn", "secret").Body))
	file := newAdminShell(t, original).run("backup", "-").stdout

	operator := newAdminShell(t, routertest.Start(t, routertest.Options{}))
	operator.stdin = file
	if result := operator.run("restore", "-"); result.exitCode != 0 ||
		!strings.Contains(result.stderr, "left out: 1.") {
		t.Errorf("restore: %+v, expected a count of 1", result)
	}
	operator.run("pastes", "show", pasteURL, "--reveal").expectOutput(t, 1, "", "410")

	operator = newAdminShell(t, routertest.Start(t, routertest.Options{}))
	operator.stdin = file
	if result := operator.run("restore", "--one-time-pastes", "-"); result.exitCode != 0 || result.stderr != "" {
		t.Errorf("restore --one-time-pastes: %+v, expected success with no note", result)
	}
	operator.run("pastes", "show", pasteURL, "--reveal").expectOutput(t, 0, "secret", "")
}

func TestRestoreCommandReportsUsedUpOneTimeLinks(t *testing.T) {
	original := routertest.Start(t, routertest.Options{})
	key := original.Shorten(map[string]any{"url": "https://example.com/once", "maxClicks": 1})
	file := newAdminShell(t, original).run("backup", "-").stdout

	operator := newAdminShell(t, routertest.Start(t, routertest.Options{}))
	operator.stdin = file
	if result := operator.run("restore", "-"); result.exitCode != 0 || !strings.Contains(result.stderr, "used up: 1.") {
		t.Errorf("restore: %+v, expected a count of 1", result)
	}

	target := routertest.Start(t, routertest.Options{})
	operator = newAdminShell(t, target)
	operator.stdin = file
	if result := operator.run("restore", "--one-time-links", "-"); result.exitCode != 0 || result.stderr != "" {
		t.Errorf("restore --one-time-links: %+v, expected success with no note", result)
	}
	target.Visit(key).ExpectRedirect("https://example.com/once")
}
