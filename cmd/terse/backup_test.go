package main

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestBackupAndRestore(t *testing.T) {
	original, target := routertest.Start(t, routertest.Options{}), routertest.Start(t, routertest.Options{})
	key := original.Shorten(`{"url":"https://example.com/"}`)
	path := filepath.Join(t.TempDir(), "terse.backup")
	saved := newAdminShell(t, original).run("backup", path)
	if info, err := os.Stat(path); saved.exitCode != 0 || err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("backup: %+v, %v, %v", saved, info, err)
	}
	file, _ := os.ReadFile(path)

	s := newAdminShell(t, target)
	s.stdin = string(file[:len(file)-1])
	s.run("restore", "-").expectOutput(t, 1, "", "truncated; nothing was changed")
	if checked := s.run("restore", "--check", path); checked.exitCode != 0 {
		t.Errorf("restore --check: %+v", checked)
	}
	target.Visit(key).ExpectStatus(http.StatusNotFound)
	if restored := s.run("restore", path); restored.exitCode != 0 {
		t.Errorf("restore: %+v", restored)
	}
	target.Visit(key).ExpectRedirect("https://example.com/")

	// The rejection is sent long before the server has read the file.
	original.Do("POST /pastes", string(generateRandomText(8<<20))).ExpectStatus(http.StatusCreated)
	s.stdin = newAdminShell(t, original).run("backup", "-").stdout
	s.run("restore", "-").expectOutput(t, 1, "", "not empty")
}

func generateRandomText(size int) []byte {
	text := make([]byte, size)
	for i := range text {
		text[i] = '0' + rand.N[byte](64)
	}
	return text
}

func TestFailedBackupKeepsExistingFile(t *testing.T) {
	s, directory := newShell(t), t.TempDir()
	path := filepath.Join(directory, "terse.backup")
	testutil.RequireNoError(t, os.WriteFile(path, []byte("old"), 0o600))
	s.startStubServer(http.StatusOK, "terse backup 1\n")
	s.run("backup", path).expectOutput(t, 1, "", "truncated")
	kept, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(directory); len(files) != 1 || string(kept) != "old" {
		t.Errorf("the directory has %v and the file %q, expected only the old file", files, kept)
	}
}

func TestImportAfterRestoreAddsLaterChanges(t *testing.T) {
	original, target := routertest.Start(t, routertest.Options{}), routertest.Start(t, routertest.Options{})
	from := newAdminShell(t, original)
	to := newAdminShell(t, target)
	edited := original.Shorten(`{"url":"https://example.com/old"}`)
	to.stdin = from.run("backup", "-").stdout
	later := original.Shorten(`{"url":"https://example.com/later"}`)
	original.Do("PATCH /v1/links/"+edited, `{"url":"https://example.com/new"}`).ExpectStatus(http.StatusOK)
	path := filepath.Join(t.TempDir(), "links.csv")
	restored := to.run("restore", "-")
	own := target.Shorten(`{"url":"https://example.com/own"}`)
	exported := from.run("export", "--owner", "*", "--output", path)
	imported := to.run("import", "--update", path)
	if restored.exitCode != 0 || exported.exitCode != 0 || imported.exitCode != 0 {
		t.Fatalf("restore: %+v, export: %+v, import: %+v; expected all to succeed", restored, exported, imported)
	}
	target.Visit(edited).ExpectRedirect("https://example.com/new")
	target.Visit(later).ExpectRedirect("https://example.com/later")
	target.Visit(own).ExpectRedirect("https://example.com/own")
}
