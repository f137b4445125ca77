//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terse/internal/testutil"
)

// createRepository commits a terse command that prints "committed", and then changes the working tree.
func createRepository(t *testing.T) (commandDir string) {
	t.Helper()
	root := t.TempDir()
	commandDir = filepath.Join(root, "cmd", "terse")
	mainFile := filepath.Join(commandDir, "main.go")
	source := "package main\n\nimport \"os\"\n\nfunc main() { os.Stdout.WriteString(\"committed\") }\n"
	testutil.RequireNoError(t, os.MkdirAll(commandDir, 0o700))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte("module example\n"), 0o600))
	testutil.RequireNoError(t, os.WriteFile(mainFile, []byte(source), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, command := range []string{
		"git init",
		"git add .",
		"git -c user.name=test -c user.email=test@example.com commit -m initial",
	} {
		_, err := runCommand(t.Context(), root, strings.Fields(command)...)
		testutil.RequireNoError(t, err)
	}
	testutil.RequireNoError(t, os.WriteFile(mainFile, []byte("uncommitted"), 0o600))
	return commandDir
}

func TestBuildCommitIgnoresWorkingTree(t *testing.T) {
	build, err := buildCommit(t.Context(), createRepository(t), "HEAD")
	testutil.RequireNoError(t, err)
	defer os.RemoveAll(build.dir)
	output, err := runCommand(t.Context(), build.dir, build.binary)
	if err != nil || output != "committed" {
		t.Errorf(`the binary returned %q, %v, expected "committed"`, output, err)
	}
}

func TestBuildCommitExplainsMissingCommit(t *testing.T) {
	for name, dir := range map[string]string{"other history": createRepository(t), "no repository": t.TempDir()} {
		_, err := buildCommit(t.Context(), dir, "no-such-revision")
		if err == nil || !strings.Contains(err.Error(), "--commit=none") {
			t.Errorf("%s: buildCommit returned %v, expected advice to use --commit=none", name, err)
		}
	}
}

func TestSelectScenariosAddsCommitCases(t *testing.T) {
	for _, c := range []struct {
		options  options
		expected []string
	}{
		{options{Commit: "HEAD"}, []string{"nginx", "embedded", "embedded-commit", "clustered", "clustered-commit"}},
		{options{Commit: noCommit}, []string{"nginx", "embedded", "clustered"}},
		{options{Commit: "HEAD", Only: []string{"embedded"}}, []string{"embedded"}},
	} {
		c.options.Scenarios = []string{"latency"}
		selected, err := c.options.selectScenarios()
		testutil.RequireNoError(t, err)
		var names []string
		for _, selectedCase := range selected[0].cases {
			names = append(names, selectedCase.getName())
		}
		if !slices.Equal(names, c.expected) {
			t.Errorf("cases for %+v = %q, expected %q", c.options, names, c.expected)
		}
	}
}
