package main

import (
	"maps"
	"os/exec"
	"path"
	"strings"
	"testing"

	"terse/internal/testutil"
)

func loadSource(t *testing.T) sourceTree {
	t.Helper()
	_, source, err := readSource(t.Context())
	testutil.RequireNoError(t, err)
	return source
}

func expectEditError(t *testing.T, source sourceTree, m mutation, fragment string) {
	t.Helper()
	if _, err := source.applyEdits(m); err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("applyEdits returned %v, expected an error containing %q", err, fragment)
	}
}

func TestMutationsApplyToCurrentSource(t *testing.T) {
	source := loadSource(t)
	for name, m := range mutations {
		edited, err := source.applyEdits(m)
		if err != nil || !strings.Contains(edited[m.file], m.replacement) {
			t.Errorf("mutation %q was not applied: %v", name, err)
		}
	}
}

func TestMutatedPackagesCompile(t *testing.T) {
	testutil.RequireSlowSuite(t)
	for name, m := range mutations {
		overlay, err := buildOverlay(t.Context(), m)
		testutil.RequireNoError(t, err)
		overlayFile, err := overlay.write(t.TempDir())
		testutil.RequireNoError(t, err)
		build := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlayFile, "terse/"+path.Dir(m.file))
		if output, err := build.CombinedOutput(); err != nil {
			t.Errorf("mutation %q does not compile: %v\n%s", name, err, output)
		}
	}
}

func TestApplyEditsRejectsStaleMutation(t *testing.T) {
	source := loadSource(t)
	m := mutation{file: "keygen/example.go", original: "a < b", replacement: "false"}
	expectEditError(t, source, m, "is not a source file")
	source[m.file] = "package keygen\n"
	expectEditError(t, source, m, "occurs 0 times")
	source[m.file] = "package keygen\nvar _, _ = a < b, a < b\n"
	expectEditError(t, source, m, "occurs 2 times")
}

func TestApplyEditsRejectsStaleInjection(t *testing.T) {
	source := loadSource(t)
	for _, injection := range injections {
		for _, dir := range injection.requiredDirs {
			expectedError := injection.name + " injection matches no source file in " + dir
			stale := maps.Clone(source)
			maps.DeleteFunc(stale, func(file, _ string) bool { return path.Dir(file) == dir })
			expectEditError(t, stale, mutation{}, expectedError)
			stale[dir+"/example.go"] = "package example\n"
			expectEditError(t, stale, mutation{}, expectedError)
		}
	}
}

func TestInternalErrorMessageIsInCurrentSource(t *testing.T) {
	for _, content := range loadSource(t) {
		if strings.Contains(content, internalErrorMessage) {
			return
		}
	}
	t.Errorf("no source file logs %s, so checkLogs cannot detect internal errors", internalErrorMessage)
}
