package main

import (
	"path"
	"strings"
	"testing"

	"terse/router/routertest"
)

func TestPasteCommands(t *testing.T) {
	n := routertest.Start(t, routertest.Options{Config: "[pastes]\nmax_size = \"2MiB\""})
	s := newAdminShell(t, n)
	createPaste := func(text string, flags ...string) string {
		t.Helper()
		s.stdin = text
		created := s.run(append([]string{"paste"}, flags...)...)
		if !strings.HasPrefix(created.stdout, n.URL+"/pastes/") {
			t.Fatalf("got %+v, expected a URL", created)
		}
		return strings.TrimSpace(created.stdout)
	}
	largeText := strings.Repeat("a", 2*maxBufferedTextSize)
	for _, text := range []string{"", "caf\xe9\x00\x1b[2J\r\n", `{"text":"as it is"}`, largeText} {
		s.run("pastes", "show", createPaste(text)).expectOutput(t, 0, text, "")
	}
	s.stdin = strings.Repeat("a", 2<<20+1)
	s.run("paste").expectOutput(t, 1, "", "pastes.max_size")

	file := writeTempFile(t, "hunter2\n")
	protectedURL := createPaste("", file, "--burn", "--private", "--password-file", file, "--title", "a&b",
		"--language", "c++", "--expires", "1h")
	if list := s.run("pastes", "list", "--limit", "1"); !strings.Contains(list.stdout, "private,password,burn") ||
		!strings.HasSuffix(list.stdout, "a&b\n") || !strings.Contains(list.stderr, "--cursor=") {
		t.Errorf("pastes list returned %+v, expected the protected paste and a cursor", list)
	}
	s.run("pastes", "show", protectedURL).expectOutput(t, 1, "", "--reveal")
	s.run("pastes", "show", protectedURL, "--password-file", file).expectOutput(t, 0, "hunter2\n", "")
	s.run("pastes", "show", protectedURL, "--reveal").expectOutput(t, 1, "", "410")

	id := path.Base(createPaste("text"))
	s.run("pastes", "delete", id).expectOutput(t, 0, "", "Deleted")
	s.run("pastes", "show", id).expectOutput(t, 1, "", "deleted")
	s.run("paste", file+".absent").expectOutput(t, 1, "", "no such file")
}

func TestEscapeControlsInLinesKeepsTabsAndNewlines(t *testing.T) {
	const expected = "a\tb\n\\u001b[2J\n"
	if result := escapeControlsInLines("a\tb\r\n\x1b[2J"); result != expected {
		t.Errorf("got %q, expected %q", result, expected)
	}
}
